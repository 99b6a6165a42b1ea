//! What the reports of real runs tell a reader, and that the text they offer to paste works.

mod tolerances;
mod tooled;

use archsweep_testkit::{Site, Swept};

use crate::{BINARY, fixtures, site};

const RUN: &str = "run cases/suite.toml --reference 7.5,9.0 --toolkit 11.8 --case oob_write";

/// Runs from an H200, with their ids: a whole canary, a part of it and a hunt, without their arrays,
/// and `check` of `testdata/programs/inside` under two flag sets.
const RECORDED: [(&str, &str); 4] = [
    ("canary", "20261231-224626-dta067y"),
    ("part", "20261231-224633-5r1g76z"),
    ("hunt", "20261231-233028-a3k81qp"),
    ("application", "20261231-224626-0vq7x2t"),
];

fn with_recorded_runs() -> Site {
    let site = Site::new(BINARY);
    site.copy(&fixtures("pages"), "");
    site.run("import application.archive").expect(0, "");
    site
}

/// The text to paste that starts so, among the steps of the first finding.
fn paste<'a>(swept: &'a Swept, start: &str) -> &'a str {
    let steps = swept.report["findings"][0]["steps"].as_array().unwrap().iter();
    let mut pastes = steps.filter_map(|it| it["paste"].as_str());
    pastes.find(|it| it.starts_with(start)).unwrap_or_else(|| panic!("{}", swept.report))
}

/// The first finding's waiver, with a reason filled in.
fn signed_waiver(swept: &Swept) -> String {
    paste(swept, "[[waiver]]").replace(r#"reason = """#, r#"reason = "Accepted""#)
}

fn run_pasted(site: &Site, command: &str) {
    site.run(command.strip_prefix("archsweep ").unwrap()).expect(0, "");
}

/// Follows a finding's steps, and then runs against a baseline with the finding waived.
fn waive_as_told(site: &Site, more: &str) -> Swept {
    site.copy_cases();
    let found = site.sweep(RUN).expect(1, "Next: Write a reproducer");
    run_pasted(site, paste(&found, "archsweep repro"));
    assert!(site.path("repro/repro.sh").exists());
    site.write("waivers.toml", paste(&found, "[[waiver]]"));
    site.run(&format!("{RUN} --waivers waivers.toml"))
        .expect(2, "waivers.toml:6: `reason` is empty");
    site.write("waivers.toml", signed_waiver(&found));
    site.run(&format!("{RUN} --waivers waivers.toml")).expect(0, "(1 waived)");
    site.run("baseline save latest base.toml").expect(0, "");
    site.sweep(&format!("{RUN} --waivers waivers.toml --baseline base.toml {more}"))
}

#[test]
fn a_finding_is_waived_as_its_steps_say_and_then_counted_apart() {
    let site = site();
    let swept = waive_as_told(&site, "--markdown r.md").expect(0, "Waived or known (1 case)");
    assert!(!swept.ran.stdout.contains("Newly wrong"), "{}", swept.ran.stdout);
    let text = std::fs::read_to_string(site.path("r.md")).unwrap();
    assert!(text.contains("0 new findings, 0 known, 1 waived"), "{text}");
    let command = swept.report["run"]["command"].as_str().unwrap();
    assert!(command.starts_with(&format!("archsweep {RUN} --waivers")), "{command}");
    site.run("runs").expect(0, "0 new findings (1 waived)");
}

#[test]
fn a_waived_failure_to_build_is_not_called_unsupported() {
    let site = site();
    site.write("typo.cu", "__global__ void fill(int* out) { out[0] = x; }");
    crate::write_suite(&site, "toolkits = '12.4'", &crate::case("fill", "typo.cu"));
    let found = site.sweep("run suite.toml --reference 9.0").expect(1, "does not build");
    site.write("waivers.toml", signed_waiver(&found));
    let swept = site.sweep("run suite.toml --reference 9.0 --waivers waivers.toml");
    swept
        .ran
        .expect(3, "no cell gave a result")
        .expect(3, "failed, in a way that is known or waived");
    let told = format!("{}{}", swept.ran.stdout, swept.report["gaps"]);
    assert!(!told.contains("is unsupported") && !told.contains("cannot exist"), "{told}");
    site.run("runs").expect(0, "0 of 1 cell gave a result");
}

#[test]
fn a_pasted_waiver_accepts_no_larger_difference() {
    let site = site();
    let text = site.path("text");
    let case = format!("[[program]]\nname = 'app'\ngpu = false\nrun = 'cat {}'", text.display());
    crate::write_suite(&site, "", &case);
    let against = |printed: &str, more: &str| {
        site.write("text", printed);
        site.sweep(&format!("run suite.toml --reference 9.0 {more}"))
    };
    against("converged at 1.0000001\n", "");
    site.run("baseline save latest base.toml").expect(0, "");
    let found = against("converged at 1.0000002\n", "--baseline base.toml").expect(1, "");
    site.write("waivers.toml", signed_waiver(&found));
    let waived = "--baseline base.toml --waivers waivers.toml";
    against("converged at 1.0000002\n", waived).expect(0, "1 waived");
    against("converged at 9.0000002\n", waived).expect(1, "");
    against("diverged at 1.0000002\n", waived).expect(1, "");
}

#[test]
fn a_text_that_left_its_baseline_is_shown_as_text() {
    let site = site();
    let text = site.path("text");
    let case = format!("[[program]]\nname = 'app'\ngpu = false\nrun = 'cat {}'", text.display());
    crate::write_suite(&site, "", &case);
    let run = "run suite.toml --reference 9.0";
    site.write("text", "E = 1.0000000\nconverged\n");
    site.run(run).expect(3, "");
    site.run("baseline save latest base.toml").expect(0, "");
    let against = |text: &str| {
        site.write("text", text);
        site.sweep(&format!("{run} --baseline base.toml")).expect(1, "against the baseline (-)")
    };

    let moved = against("E = 1.0000001\nconverged\n").expect(1, "+ line 1: E = 1.0000001");
    assert!(!moved.ran.stdout.contains("ULP"), "{}", moved.ran.stdout);
    let reworded = against("E = 2.5\ndiverged\n").expect(1, "1 more line differs");
    reworded.ran.expect(1, "- line 2: converged\n       + line 2: diverged");
    assert!(!reworded.ran.stdout.contains("digest"), "{}", reworded.ran.stdout);

    run_pasted(&site, paste(&reworded, "archsweep baseline save"));
    site.run(&format!("{run} --baseline base.toml")).expect(0, "");
}

#[test]
fn a_page_of_a_fleets_run_has_its_source_and_plots() {
    let (site, [.., (_, application)]) = (with_recorded_runs(), RECORDED);
    let (_coordinator, url) = site.coordinator("");
    let laptop = Site::new(BINARY).set("ARCHSWEEP_TOKEN", site.token());
    site.run(&format!("report {application} --html a.html")).expect(1, "");
    laptop.run(&format!("report {application} --html a.html --coordinator {url}")).expect(1, "");
    let [near, far] = [site, laptop].map(|it| std::fs::read_to_string(it.path("a.html")).unwrap());
    assert!(far.contains("// miscompile") && far.contains(r#""points":[[1,0."#));
    assert!(near == far);
}
