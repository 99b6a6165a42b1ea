//! The page in Chromium, and the metrics through `promtool`.

use std::{fs::File, process::Command, sync::Arc};

use archsweep_judge::gate::baseline_of;
use archsweep_model::{ElementType, Output, Run};
use archsweep_store::Home;
use archsweep_testkit::{
    Site,
    sketch::{Sketch, floats},
    succeed, wait_until,
};

use super::{MARKUP, busy_fleet, get, new_token, seal};
use crate::scripted_fleet::AGREEING;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn browse(site: &Site, scene: &str, urls: &[&str]) {
    let mut command = crate::browser_script("monitoring/overview.py");
    command.args([scene, MARKUP, crate::BINARY]).args(urls).current_dir(site.path(""));
    command.env("ARCHSWEEP_HOME", site.path("home")).env_remove("ARCHSWEEP_TOKEN");
    succeed(command.env("READ_TOKEN", new_token(site, "read")));
}

/// Three nights against the baseline of the first. On the second a new driver breaks `drift`, and
/// on the third a GPU is gone.
fn seal_nights(site: &Site) {
    let mut first: Option<Run> = None;
    for (night, driver) in [(1, 570), (2, 580), (3, 580)] {
        let mut sketch = Sketch::new("nightly");
        for (case, is_odd) in [("drift", night > 1), ("old", true)] {
            sketch.case(case, &[("out", ElementType::F32, 1, Output::default())]);
            for (at, is_odd) in [("toolkit=12.4", false), ("toolkit=13.0", is_odd)] {
                let value = if is_odd { 2.0 } else { 1.0 };
                sketch.ran(&format!("{at} driver={driver}"), &[floats(&[value])]);
            }
            if night < 3 {
                sketch.ran("cc=8.0 toolkit=12.4", &[floats(&[1.0])]);
            }
        }
        sketch.results.suite.request.baseline =
            first.as_ref().map(|it| Arc::new(baseline_of(it).0));
        let mut run = sketch.conclude();
        run.summary.id = format!("night-{night}");
        (run.summary.started_ms, run.summary.finished_ms) =
            (night * 86_400_000, night * 86_400_000);
        Home::at(site.path("home")).runs().unwrap().seal(&run).unwrap();
        first.get_or_insert(run);
    }
}

#[test]
#[ignore = "needs Chromium, Selenium and axe-core; .ci/run installs them"]
fn an_operator_signs_in_and_follows_a_run() {
    let (fleet, _) = busy_fleet();
    (1..30).for_each(|number| seal(&fleet.site, number, &"long".repeat(40)));
    browse(&fleet.site, "following", &[&fleet.url]);
}

#[test]
#[ignore = "needs Chromium, Selenium and axe-core; .ci/run installs them"]
fn an_operator_sees_what_changed_and_who_is_missing() {
    let mut fleet = crate::scripted_fleet::ScriptedFleet::start("8.0 9.0", AGREEING);
    fleet.replace_devices("9.0", AGREEING);
    seal_nights(&fleet.site);
    wait_until("a GPU is missed", || {
        get(&fleet.url, "/state", &fleet.site.token()).body.contains("missing")
    });
    browse(&fleet.site, "morning", &[&fleet.url]);
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn a_passing_run_of_other_cases_does_not_make_a_failing_suite_green() {
    let site = Site::new(crate::BINARY);
    seal_nights(&site);
    let mut sketch = Sketch::new("nightly");
    sketch.case("sound", &[("out", ElementType::F32, 1, Output::default())]);
    ["toolkit=12.4", "toolkit=13.0"].iter().for_each(|at| _ = sketch.ran(at, &[floats(&[1.0])]));
    Home::at(site.path("home")).runs().unwrap().seal(&sketch.conclude()).unwrap();
    let (_coordinator, url) = site.coordinator("");
    browse(&site, "part", &[&url]);
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn no_page_outlasts_its_session() {
    let [site, other] = [(); 2].map(|()| Site::new(crate::BINARY));
    site.run("certificates localhost --folder tls").expect(0, "");
    site.write("readers", "a-token-of-the-site");
    seal(&site, 1, "secret suite");
    let (_coordinator, url) = site.coordinator(
        "certificate = 'tls/coordinator.pem'\nkey = 'tls/coordinator.key'\n\
         [token_files]\nread = 'readers'",
    );
    let (_other, other_url) = other.coordinator("");
    site.write("other-token", other.token());
    browse(&site, "sessions", &[&url, &other_url]);
}

#[test]
#[ignore = "needs promtool; .ci/run installs it"]
fn promtool_accepts_the_metrics_and_the_alerts() {
    let (fleet, _) = busy_fleet();
    let metrics = get(&fleet.url, "/metrics", &fleet.site.token()).body;
    fleet.site.write("metrics", &metrics);
    let scraped = File::open(fleet.site.path("metrics")).unwrap();
    succeed(Command::new("promtool").args(["check", "metrics"]).stdin(scraped));

    let alerts = format!("{ROOT}/deploy/prometheus/alerts.yml");
    succeed(Command::new("promtool").args(["check", "rules", &alerts]));
    let scrape = format!("{ROOT}/deploy/prometheus/prometheus.yml");
    succeed(Command::new("promtool").args(["check", "config", "--syntax-only", &scrape]));
    let texts = [alerts, format!("{ROOT}/docs/fleet/monitoring.md")].map(std::fs::read_to_string);
    let [alerts, manual] = texts.map(Result::unwrap);
    let served = metrics.lines().filter_map(|it| it.strip_prefix("# TYPE ")?.split(' ').next());
    let served = Vec::from_iter(served);
    let words = alerts.split(|it: char| !it.is_alphanumeric() && it != '_');
    for name in words.filter(|word| word.starts_with("archsweep_")) {
        assert!(served.contains(&name), "an alert uses {name}, which is not served");
    }
    for name in served.iter().map(|name| name.trim_start_matches("archsweep_")) {
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}
