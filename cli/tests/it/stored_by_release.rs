//! What release fae3c2b stored for a kernel and a program opens whole, and its report keeps its fields.

use std::fs;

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

/// Where `now` lacks a field of `then`, or has a value that `is_same` refuses.
fn losses(
    at: &str,
    then: &Value,
    now: Option<&Value>,
    is_same: fn(&Value, &Value) -> bool,
) -> Vec<String> {
    match (then, now) {
        (Value::Object(fields), Some(now)) => fields
            .iter()
            .flat_map(|(key, it)| losses(&format!("{at}/{key}"), it, now.get(key), is_same))
            .collect(),
        (Value::Array(items), Some(now)) => {
            let items = items.iter().enumerate();
            items
                .flat_map(|(key, it)| losses(&format!("{at}/{key}"), it, now.get(key), is_same))
                .collect()
        }
        (_, Some(now)) if is_same(then, now) => Vec::new(),
        _ => vec![format!("{at}: {then} is now {now:?}")],
    }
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
        assert_eq!(losses("", &then, Some(&now.report), Value::eq), [""; 0]);
        assert_eq!(now.statuses("energy"), "ok");
        assert_eq!(fs::read_dir(site.path("arrays")).unwrap().count(), 3);
    }
}

#[test]
fn its_suite_gives_the_same_fields_and_matches_its_baseline() {
    let (site, then) = stored();
    let now = site.sweep("run suite.toml --reference 8.0").expect(1, "`out` differs by flags");
    let is_same_kind =
        |a: &Value, b: &Value| std::mem::discriminant(a) == std::mem::discriminant(b);
    assert_eq!(losses("", &then, Some(&now.report), is_same_kind), [""; 0]);
    site.run("run suite.toml --reference 8.0 --baseline baseline.toml")
        .expect(0, "3 cells compared");
}
