//! What release fae3c2b stored for a kernel and a program opens whole, and its report keeps its fields.

use std::{collections::BTreeSet, fs};

use archsweep_testkit::Site;
use serde_json::Value;

use crate::{fixtures, site};

/// The site has that release's home, archive and baseline. The report is that release's too.
fn stored() -> (Site, Value) {
    let site = site();
    site.copy(&fixtures("release"), "");
    let report = serde_json::from_slice(&fs::read(site.path("report.json")).unwrap()).unwrap();
    (site, report)
}

/// Where `now` lacks a value of `then`.
fn losses(at: &str, then: &Value, now: &Value) -> Vec<String> {
    match then {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, it)| losses(&format!("{at}/{key}"), it, &now[key]))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(key, it)| losses(&format!("{at}/{key}"), it, &now[key]))
            .collect(),
        _ => Vec::from_iter((then != now).then(|| format!("{at}: {then} is now {now}"))),
    }
}

/// The path of every field, with the items of a list taken together.
fn fields(at: String, value: &Value, found: &mut BTreeSet<String>) {
    value.as_array().into_iter().flatten().for_each(|it| fields(at.clone(), it, found));
    for (key, it) in value.as_object().into_iter().flatten() {
        fields(format!("{at}/{key}"), it, found);
    }
    found.insert(at);
}

#[test]
fn its_home_and_its_archive_give_its_report_and_every_array() {
    for is_imported in [false, true] {
        let (site, then) = stored();
        if is_imported {
            fs::remove_dir_all(site.path("home")).unwrap();
            site.run("import run.archive").expect(0, "-");
        }
        let now = site.sweep("report latest --outputs arrays").expect(1, "`out` differs by flags");
        assert_eq!(losses("", &then, &now.report), [""; 0]);
        assert_eq!(now.statuses("energy"), "ok");
        assert_eq!(fs::read_dir(site.path("arrays")).unwrap().count(), 3);
    }
}

#[test]
fn its_suite_gives_the_same_fields_and_matches_its_baseline() {
    let (site, then) = stored();
    let now = site.sweep("run suite.toml --reference 8.0").expect(1, "`out` differs by flags");
    let (mut old, mut new) = Default::default();
    fields(String::new(), &then, &mut old);
    fields(String::new(), &now.report, &mut new);
    assert_eq!(Vec::from_iter(old.difference(&new)), [""; 0]);
    site.run("run suite.toml --reference 8.0 --baseline baseline.toml")
        .expect(0, "3 cells compared");
}
