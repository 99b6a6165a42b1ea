//! The page in Chromium, and the metrics through `promtool`.

use std::{fs::File, process::Command};

use archsweep_testkit::{Site, python, succeed};

use super::{MARKUP, busy_fleet, get, new_token, seal};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn browse(site: &Site, scene: &str, url: &str) {
    let script = format!("{ROOT}/cli/tests/it/monitoring/overview.py");
    let mut command = python();
    command.args(["-B", &script, scene, url, MARKUP, crate::BINARY]);
    command.env("PYTHONPATH", format!("{ROOT}/crates/report/tests/it"));
    command.env("ARCHSWEEP_HOME", site.path("home")).env_remove("ARCHSWEEP_TOKEN");
    succeed(command.env("READ_TOKEN", new_token(site, "read")));
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn an_operator_signs_in_and_follows_a_run() {
    let (fleet, _) = busy_fleet();
    (1..30).for_each(|number| seal(&fleet.site, number, "older"));
    browse(&fleet.site, "following", &fleet.url);
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn the_page_is_served_over_tls() {
    let site = Site::new(crate::BINARY);
    site.run("certificates localhost --folder tls").expect(0, "");
    let (_coordinator, url) =
        site.coordinator("certificate = 'tls/coordinator.pem'\nkey = 'tls/coordinator.key'");
    browse(&site, "encrypted", &url);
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
    let texts = [alerts, format!("{ROOT}/docs/monitoring.md")].map(std::fs::read_to_string);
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
