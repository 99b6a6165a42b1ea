//! Baselines, waivers, archives and webhooks, as a nightly job uses them.

use std::fs;

use archsweep_testkit::{Site, Swept};
use serde_json::Value;

const OLD: &str = "run suite.toml --reference 7.5,8.0 --toolkit 12.4";
const NEW: &str = "run suite.toml --reference 7.5,8.0 --toolkit 13.0 --baseline accepted.toml";

/// Has a suite, and a baseline and an archive of format 1, both from toolkit 12.4 on 7.5.
fn site() -> Site {
    let site = crate::site();
    site.copy(&crate::fixtures("gate"), "");
    site
}

fn standings(swept: &Swept) -> Vec<String> {
    let findings = swept.report["findings"].as_array().unwrap().iter();
    let word = |it: &Value| it.as_str().unwrap().to_owned();
    findings.map(|it| format!("{} {}", word(&it["case"]), word(&it["standing"]))).collect()
}

fn waiver(until: &str) -> String {
    format!(
        "[[waiver]]\ncase = 'by_toolkit'\ncause = 'unknown'\nreason = 'meant'\nuntil = {until}\n"
    )
}

#[test]
fn only_what_is_new_and_not_waived_fails() {
    let site = site();
    site.run(OLD).expect(1, "by_arch: `out` differs by compute capability");
    site.run("baseline save latest suite.toml").expect(2, "not a baseline");
    site.run("baseline save latest accepted.toml").expect(0, "cases: 4, cells: 8");
    site.run(&format!("{OLD} --baseline accepted.toml"))
        .expect(0, "no new finding in 4 cases (1 known)");
    site.run("baseline save latest again.toml").expect(0, "newly accepted findings: 0");
    let text = fs::read_to_string(site.path("accepted.toml")).unwrap();
    assert_eq!(fs::read_to_string(site.path("again.toml")).unwrap(), text);

    // As git on Windows would check it out, into a home that has none of its arrays.
    site.write("accepted.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    fs::remove_dir_all(site.path("home/blobs")).unwrap();
    let upgraded = site.sweep(NEW).expect(1, "DIFFERENCES: 1 new finding");
    assert_eq!(standings(&upgraded), ["by_arch known", "by_toolkit new"]);
    assert_eq!(upgraded.axes("by_toolkit"), "baseline");
    upgraded
        .ran
        .expect(1, "(toolkit 13.0): BLOCKED")
        .expect(1, "Changed within tolerance (1 case)");
    site.run("runs").expect(0, "fleet     toolkit 13.0 came").expect(0, "appeared  by_toolkit");

    let suite = fs::read_to_string(site.path("suite.toml")).unwrap();
    site.write("suite.toml", format!("{suite}{}", waiver("2999-01-01")));
    let waived = site.sweep(NEW).expect(0, "(1 known and 1 waived)").expect(0, "Reason: meant");
    site.write("suite.toml", suite);
    site.write("waivers.toml", waiver("2020-01-01"));
    site.run(&format!("{NEW} --waivers waivers.toml")).expect(1, "expired after 2020-01-01");
    site.write("waivers.toml", waiver("2999-01-01").replace("by_toolkit", "by_tolkit"));
    site.run(&format!("{NEW} --waivers waivers.toml")).expect(1, "no case of that name");

    fs::remove_file(site.path("accepted.toml")).unwrap();
    let again = site.sweep(&format!("report {}", waived.report["run"]["id"].as_str().unwrap()));
    assert_eq!((again.ran.code, &again.ran.stdout), (Some(0), &waived.ran.stdout));
    assert_eq!(again.report, waived.report);
}

#[test]
fn a_stored_baseline_judges_single_cells_and_tells_what_it_cannot() {
    let site = site();
    let run = |words: &str| site.run(&format!("run suite.toml --baseline baseline-1.toml {words}"));
    run("--reference 7.5 --toolkit 12.4").expect(0, "4 cells compared");
    run("--reference 7.5 --toolkit 13.0 --case loose").expect(0, "SAFE");
    run("--reference 8.0 --toolkit 12.4 --case by_arch")
        .expect(1, "differs from the baseline")
        .expect(1, "the baseline covers reference 7.5, and this run does not");
    site.run("baseline save latest other.toml").expect(0, "cells: 1");
    site.run("baseline merge baseline-1.toml other.toml -o other.toml").expect(0, "cells: 5");

    let source = fs::read_to_string(site.path("kernels.cu")).unwrap();
    site.write("kernels.cu", source.replace("7 +", "8 +"));
    run("--reference 7.5 --toolkit 12.4 --case same").expect(3, "Stale");
    for array in fs::read_dir(site.path("baseline-1.toml.arrays")).unwrap() {
        fs::write(array.unwrap().path(), "damaged").unwrap();
    }
    run("--reference 7.5").expect(2, "this array is damaged");
}

#[test]
fn a_finding_that_only_a_baseline_shows_has_no_reproducer() {
    let site = site();
    let run = "run suite.toml --reference 7.0,7.5 --case same --case by_toolkit --toolkit";
    site.run(&format!("{run} 12.4")).expect(0, "CONSISTENT");
    site.run("baseline save latest old.toml").expect(0, "cells: 4");
    site.run(&format!("{run} 13.0 --baseline old.toml")).expect(1, "3 new findings");
    site.run("repro latest same bug").expect(2, "is no longer supported");
    site.run("repro latest by_toolkit bug").expect(2, "differs only from the baseline");
    assert!(!site.path("bug").exists());
}

#[test]
fn a_detached_run_on_a_fleet_is_judged_and_exported() {
    let site = site();
    let (_coordinator, url) = site.coordinator("");
    let _agent = site.agent("node", &url, "--reference 7.5", "");
    let token = site.token();
    let laptop = self::site().set("ARCHSWEEP_TOKEN", token).set("ARCHSWEEP_COORDINATOR", url);
    archsweep_testkit::wait_until("the agent is there", || {
        laptop.run("fleet").stdout.contains("7.5")
    });
    let run =
        "run suite.toml --reference 7.5 --toolkit 13.0 --case loose --baseline baseline-1.toml";
    laptop.run(&format!("{run} --detach")).expect(0, "-");
    archsweep_testkit::wait_until("the run ends", || {
        laptop.run("runs").stdout.contains("gave a result")
    });
    laptop.run("report latest").expect(0, "Changed within tolerance");
    laptop.run("export latest out.archive").expect(0, "exported");
    let imported = laptop.run("import run-1.archive").stdout;
    laptop.run(&format!("report latest {imported}")).expect(3, "From toolkit 12.4 to toolkit 13.0");
}

#[test]
fn two_sites_together_show_what_neither_shows_alone() {
    let hub = site();
    let ids = ["7.5", "8.0"].map(|capability| {
        let site = site();
        let words =
            format!("--reference {capability} --toolkit 12.4,13.0 --case same --case by_arch");
        site.run(&format!("run suite.toml {words}")).expect(0, "CONSISTENT");
        site.run("export latest run.archive").expect(0, "exported");
        fs::copy(site.path("run.archive"), hub.path("run.archive")).unwrap();
        let id = hub.run("import run.archive").expect(0, "-").stdout.clone();
        hub.run("import run.archive").expect(0, &id);
        hub.run(&format!("report {id}")).expect(0, "CONSISTENT");
        id
    });
    let together =
        hub.sweep(&format!("report {}", ids.join(" "))).expect(1, "1 finding in 1 of 2 cases");
    assert_eq!(together.axes("by_arch"), "compute_capability");
}

#[test]
fn a_damaged_or_hostile_archive_is_refused_whole() {
    let site = site();
    let sound = fs::read(site.path("run-1.archive")).unwrap();
    let refuse = |bytes: &[u8], words: &str| {
        site.write("bad", bytes);
        site.run("import bad").expect(2, "nothing was imported").expect(2, words);
    };
    let (line, frame) = sound.split_at(sound.iter().position(|&it| it == b'\n').unwrap() + 1);
    refuse(b"", "not a file that");
    refuse(&[b"archsweep archive 2\n", frame].concat(), "has format 2");
    refuse(&sound[..sound.len() - 1], "");
    refuse(&[&sound[..], b"x"].concat(), "follows its end");

    // Each of these has a sound checksum.
    let contents = zstd::decode_all(frame).unwrap();
    let forge = |at: usize, bytes: &[u8], words: &str| {
        let mut forged = contents.clone();
        forged[at..][..bytes.len()].copy_from_slice(bytes);
        refuse(&[line, &zstd::encode_all(&forged[..], 1).unwrap()].concat(), words);
    };
    let first_blob = 24 + u64::from_le_bytes(contents[..8].try_into().unwrap()) as usize;
    forge(0, &[0xff; 8], "its run is past the limit");
    forge(8, &[0xff; 8], "blobs; the limit is");
    forge(16, &[0xff; 8], "--max-size");
    forge(first_blob, &[0; 32], "not those of its run");
    forge(first_blob + 32, &[0xff; 8], "more than it declares");
    forge(contents.len() - 1, &[0xee], "is damaged");
    site.run("import run-1.archive --max-size 10B").expect(2, "--max-size allows 10");
    assert!(!site.path("home/blobs").exists());
    site.run("runs").expect(0, "No runs yet");

    site.run("import run-1.archive").expect(0, "-");
    site.run("report latest --outputs arrays").expect(3, "4 ok");
}

#[test]
fn a_webhook_gets_new_findings_only() {
    let (site, server) = (site().set("no_proxy", "*"), crate::webhook::Server::start());
    site.run(OLD).expect(1, "by_arch");
    site.run("baseline save latest accepted.toml").expect(0, "saved");
    let (ran, message) = server.post(&site, NEW, "");
    ran.expect(1, "1 known");
    assert!(message["count"] == 1 && message["findings"][0]["case"] == "by_toolkit", "{message}");
    assert!(!message.to_string().contains("by_arch"));
    let words = format!("{OLD} --baseline accepted.toml --webhook {}", server.url());
    server.serve(&site, &words, &[]).0.expect(0, "1 known");
}
