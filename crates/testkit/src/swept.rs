//! A run's JSON report, read as a user's script would read it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Ran;

#[derive(Debug)]
pub struct Swept {
    pub ran: Ran,
    pub report: Value,
}

impl Swept {
    /// See `Ran::expect`.
    #[track_caller]
    pub fn expect(self, code: i32, text: &str) -> Self {
        self.ran.expect(code, text);
        self
    }

    /// The entries of a top-level list, such as `cells`, that belong to a case.
    pub fn of_case(&self, list: &str, case: &str) -> Vec<&Value> {
        self.report[list].as_array().unwrap().iter().filter(|it| it["case"] == case).collect()
    }

    /// The distinct words under `key` in those entries, sorted and joined by spaces.
    pub fn words(&self, list: &str, case: &str, key: &str) -> String {
        let values = self.of_case(list, case).into_iter().flat_map(|entry| match &entry[key] {
            Value::Array(values) => values.iter().collect(),
            value => vec![value],
        });
        let words: BTreeSet<_> = values.filter_map(Value::as_str).collect();
        words.into_iter().collect::<Vec<_>>().join(" ")
    }

    pub fn statuses(&self, case: &str) -> String {
        self.words("cells", case, "status")
    }

    pub fn axes(&self, case: &str) -> String {
        self.words("findings", case, "axes")
    }

    pub fn causes(&self, case: &str) -> String {
        self.words("findings", case, "cause")
    }

    /// How many builds a compiler ran for.
    pub fn compiled(&self) -> u64 {
        self.report["run"]["builds"]["compiled"].as_u64().unwrap()
    }
}
