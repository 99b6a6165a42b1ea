use archsweep_model::{Goal, Status};

use super::*;

fn verdict(run: &Run) -> String {
    let upgrade = &run.judgement.upgrades[0];
    let changes =
        upgrade.changes.iter().map(|it| format!("; {} on {}", it.kind, it.devices.join(" ")));
    format!("{}{}", upgrade.verdict, String::from_iter(changes))
}

#[test]
fn two_toolkits_and_a_baseline_tell_the_same_story() {
    type Rules = fn(&mut Sketch) -> Output;
    let rows: [(Rules, f32, f32, &str); 6] = [
        (checked, 1.0, 1.0, "safe"),
        (checked, 1.0, 5.0, "blocked; newly_wrong on GPU-9.0 (9.0)"),
        (checked, 5.0, 1.0, "safe; fixed on GPU-9.0 (9.0)"),
        (checked, 0.6, 1.4, "safe; within_tolerance on GPU-9.0 (9.0)"),
        (loose, 1.0, 1.25, "safe; within_tolerance on GPU-9.0 (9.0)"),
        (loose, 1.0, 5.0, "blocked; changed on GPU-9.0 (9.0)"),
    ];
    for (rules, old, new, wanted) in rows {
        let cells: Cells = &[("toolkit=12.4", &[old]), ("toolkit=13.0", &[new])];
        assert_eq!(verdict(&sketch_with(rules, cells).conclude()), wanted);
        let [before, now] = [&cells[..1], &cells[1..]].map(|it| sketch_with(rules, it));
        assert_eq!(verdict(&against(&before, now)), wanted);
    }
}

#[test]
fn what_no_longer_runs_blocks_and_what_did_not_run_leaves_it_open() {
    let both: Cells =
        &[("toolkit=12.4", &[1.0]), ("toolkit=13.0", &[1.0]), ("toolkit=12.4 cc=7.0", &[1.0])];
    assert_eq!(verdict(&sketch(both).conclude()), "incomplete");
    for (status, wanted) in [
        (Status::BuildFailed, "blocked; broken on GPU-7.0 (7.0)"),
        (Status::Unsupported, "blocked; lost on GPU-7.0 (7.0)"),
        (Status::NotRun, "incomplete"),
    ] {
        let mut sketch = sketch(both);
        sketch.ended("toolkit=13.0 cc=7.0", status, "no");
        assert_eq!(verdict(&sketch.conclude()), wanted);
        sketch.results.suite.request.goal = Goal::Upgrade;
        assert_eq!(sketch.conclude().findings.len(), usize::from(status != Status::NotRun));
    }
}

#[test]
fn a_gpu_that_the_old_toolkit_still_runs_blocks_the_upgrade_and_is_no_finding() {
    let old: Cells = &[("toolkit=12.4", &[1.0]), ("toolkit=12.4 cc=7.0", &[1.0])];
    let both = |dropped: &str, judges_upgrade| {
        let mut now = sketch(&[old[0], old[1], ("toolkit=13.0", &[1.0])]);
        now.ended(&format!("toolkit=13.0 cc=7.0 {dropped}"), Status::Unsupported, "no");
        now.results.suite.request.goal = if judges_upgrade { Goal::Upgrade } else { Goal::Sweep };
        against(&sketch(old), now)
    };
    let mut run = both("", false);
    assert_eq!(gist(&run), "consistent");
    assert_eq!(verdict(&run), "blocked; lost on GPU-7.0 (7.0)");
    run.judgement.upgrades.remove(0);
    assert_eq!(run.judgement.upgrades[0].to, "toolkit 13.0");
    assert_eq!(verdict(&run), "blocked; lost on GPU-7.0 (7.0)");

    assert_eq!(gist(&both("", true)), "differences; new fails toolkit");
    assert_eq!(gist(&both("driver=470", false)), "differences; new fails baseline");
}
