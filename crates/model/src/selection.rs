//! What `--case`, `--host` and `--pool` chose, and out of how much.

use std::{collections::BTreeSet, fmt};

use crate::{
    Suite,
    words::{count, list},
};

const MOST_NAMED: usize = 4;

/// A run has one only if the command line narrowed it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub cases: Option<Choice>,
    pub hosts: Option<Choice>,
    pub pools: Option<Choice>,
    /// The suite's cases that `--case` did not choose.
    pub left_out: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choice {
    /// The names and patterns, as they were given.
    pub named: Vec<String>,
    /// Hosts and pools are counted by the coordinator, when the run ends.
    pub chosen: u64,
    pub total: u64,
}

impl Choice {
    /// `None` if nothing is named.
    fn uncounted(named: &[String]) -> Option<Self> {
        (!named.is_empty()).then(|| Self { named: named.to_vec(), ..Self::default() })
    }
}

impl Selection {
    /// Whether the run kept to some of the fleet's devices.
    pub fn narrows_fleet(&self) -> bool {
        self.hosts.is_some() || self.pools.is_some()
    }

    /// What runs that are reported as one leave out between them. `cases` are those that they have.
    pub fn of_several<'a>(
        parts: impl Iterator<Item = Option<&'a Self>>,
        cases: &BTreeSet<&str>,
    ) -> Option<Self> {
        let parts = Vec::from_iter(parts);
        let narrowed = || parts.iter().flatten();
        let left_out = narrowed().flat_map(|it| &it.left_out).filter(|it| !cases.contains(&***it));
        let left_out = BTreeSet::from_iter(left_out.cloned());
        // The runs may be of several sites, so one that is whole does not make up for the others.
        let joined = |of: fn(&Self) -> &Option<Choice>| {
            let choices = || narrowed().flat_map(|it| of(it));
            let named = BTreeSet::from_iter(choices().flat_map(|it| it.named.clone()));
            Choice::uncounted(&Vec::from_iter(named))
        };
        let (chosen, total) = (cases.len() as u64, (cases.len() + left_out.len()) as u64);
        let cases = joined(|it| &it.cases).filter(|_| chosen < total);
        let all = Self {
            cases: cases.map(|it| Choice { chosen, total, ..it }),
            hosts: joined(|it| &it.hosts),
            pools: joined(|it| &it.pools),
            left_out,
        };
        (all != Self::default()).then_some(all)
    }
}

/// Such as `2 of 9 cases (fft*) and 1 of 3 pools (a100)`.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [("case", &self.cases), ("host", &self.hosts), ("pool", &self.pools)];
        let parts = parts.into_iter().filter_map(|(noun, choice)| {
            let Choice { named, chosen, total } = choice.as_ref()?;
            let names = list(named, MOST_NAMED);
            Some(match total {
                0 => format!("{noun} {names}"),
                _ => format!("{chosen} of {} ({names})", count(total, noun)),
            })
        });
        f.write_str(&list(parts, 3))
    }
}

impl Suite {
    pub fn selection(&self) -> Option<&Selection> {
        self.request.selection.as_ref()
    }

    /// Adds the hosts and pools of its scope to its selection.
    pub fn select_scope(&mut self) {
        let scope = self.scope();
        if scope.is_narrow() {
            let named = (Choice::uncounted(&scope.hosts), Choice::uncounted(&scope.pools));
            let selection = self.request.selection.get_or_insert_default();
            (selection.hosts, selection.pools) = named;
        }
    }

    /// Whether the suite has this case, and `--case` did not choose it.
    pub fn leaves_out(&self, case: &str) -> bool {
        self.selection().is_some_and(|it| it.left_out.contains(case))
    }
}

#[test]
fn runs_that_share_a_suite_out_between_them_are_whole() {
    let part = |chosen: &str, others: [&str; 2]| Selection {
        cases: Some(Choice { named: vec![chosen.to_owned()], chosen: 1, total: 3 }),
        left_out: others.map(str::to_owned).into(),
        ..Selection::default()
    };
    let parts = [part("a", ["b", "c"]), part("b", ["a", "c"]), part("c", ["a", "b"])];
    assert_eq!(parts[0].to_string(), "1 of 3 cases (a)");
    let two = Selection::of_several(parts[..2].iter().map(Some), &["a", "b"].into());
    assert_eq!(two.unwrap().to_string(), "2 of 3 cases (a and b)");
    assert_eq!(Selection::of_several(parts.iter().map(Some), &["a", "b", "c"].into()), None);
}
