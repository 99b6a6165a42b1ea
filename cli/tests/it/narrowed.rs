//! Runs of a part of a suite or of a fleet, and fleets that have lost a part.

use archsweep_testkit::wait_until;
use serde_json::{Value, json};

use crate::{
    case,
    scripted_fleet::{AGREEING, ScriptedFleet},
    site, write_suite,
};

#[test]
fn every_format_says_that_cases_were_left_out() {
    let site = site();
    write_suite(&site, "", &["a1", "a2", "b"].map(|name| case(name, "fill.cu")).concat());
    let run = "run suite.toml --reference 9.0 --toolkit 12.4,13.0 --compiler nvrtc";
    let swept = site.sweep(&format!("{run} --case a* --html r.html --junit r.xml --markdown r.md"));
    let said = "narrowed to 2 of 3 cases";
    let swept = swept.expect(0, &format!("CONSISTENT: no finding in 2 cases; {said} (a*)"));
    let swept = swept.expect(0, &format!("to toolkit 13.0: SAFE; {said}"));
    let cases = json!({ "named": ["a*"], "chosen": 2, "total": 3 });
    assert_eq!(swept.report["run"]["selection"], json!({ "cases": cases, "left_out": ["b"] }));
    for (name, verdict) in [("r.html", "<h1>"), ("r.xml", "<skipped"), ("r.md", "## CONSISTENT")] {
        let text = std::fs::read_to_string(site.path(name)).unwrap();
        assert!(text.lines().any(|it| it.contains(verdict) && it.contains(said)), "{name}");
    }
    site.run("runs").expect(0, said);

    let whole = site.sweep(&format!("{run} --case *")).expect(0, "SAFE; with no GPU");
    assert_eq!(whole.report["run"].get("selection"), None);
}

#[test]
fn each_pool_that_is_named_runs_cells_of_its_own() {
    let site = site();
    write_suite(&site, "toolkits = ['12.4', '13.0']", &case("fill", "fill.cu"));
    let (_coordinator, url) = site.coordinator("wait_for_agents = '0s'");
    let agent = |pool| site.agent(pool, &url, &format!("--reference 9.0 --pool {pool}"), "");
    let _agents = ["left", "right", "spare"].map(agent);
    let site = site.set("ARCHSWEEP_COORDINATOR", &url);
    wait_until("the agents join", || site.run("fleet").stdout.matches("REF-").count() == 3);

    let run = "run suite.toml --compiler nvrtc --pool left";
    let swept = site.sweep(&format!("{run} --pool right"));
    let swept = swept.expect(0, "narrowed to 2 of 3 pools (left and right)");
    let cells = swept.of_case("cells", "fill").into_iter();
    let mut pools = Vec::from_iter(cells.map(|it| it["device"]["details"]["pool"].as_str()));
    pools.sort();
    assert_eq!(pools, ["left", "left", "right", "right"].map(Some));
    site.run(&format!("{run} --pool gone")).expect(3, "no device in pool gone was on offer");
}

#[test]
fn a_class_that_connected_once_is_missed_until_it_is_forgotten() {
    let mut fleet = ScriptedFleet::start("8.0 9.0", AGREEING);
    let listed = fleet.site.run("inventory --json").stdout;
    let listed: Value = serde_json::from_str(&listed).unwrap();
    assert_eq!(listed["devices"]["GPU-8.0"]["tested_ms"], Value::Null);
    fleet.replace_devices("9.0", AGREEING);

    let (toolkits, fill) = ("toolkits = ['12.4', '13.0']", case("fill", "fill.cu"));
    fleet
        .sweep(toolkits, &fill)
        .expect(3, "Scripted 8.0 (8.0, driver 580.1) on node was not tested");
    for keys in ["compute_capabilities = ['9.0']", "exclude = [{ compute_capability = '8.0' }]"] {
        fleet.sweep(&format!("{toolkits}\n{keys}"), &fill).expect(0, "");
    }
    fleet.site.run("inventory --forget GPU-8.0").expect(0, "GPU-9.0");
    fleet.sweep(toolkits, &fill).expect(0, "");
}
