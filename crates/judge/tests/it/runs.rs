use archsweep_judge::gate::{History, combine};
use archsweep_model::{Gap, GapKind, UpgradeVerdict};

use super::*;

fn named(id: &str, sketch: &Sketch) -> Run {
    let mut run = sketch.conclude();
    run.summary.id = id.to_owned();
    run
}

fn combined(mut a: Sketch, b: Sketch) -> Result<Run, String> {
    a.arrays.extend(b.arrays.clone());
    combine(vec![named("a", &a), named("b", &b)], &a)
}

#[test]
fn runs_are_compared_as_one_fleet() {
    let outcome = |at, value| {
        gist(&combined(sketch(&[("cc=7.0", &[1.0])]), sketch(&[(at, &[value])])).unwrap())
    };
    assert_eq!(outcome("cc=8.0", 1.0), "consistent");
    assert_eq!(outcome("cc=8.0", 2.0), "differences; - differs compute_capability");
    assert_eq!(outcome("cc=7.0", 2.0), "differences; - differs device");

    let alone = sketch(&[("", &[1.0])]);
    assert_eq!(gist(&combine(vec![alone.conclude(); 2], &alone).unwrap()), "incomplete");
    let mut edited = sketch(&[("", &[1.0])]);
    edited.results.suite.cases[0].kernel_mut().unwrap().entry.push('2');
    assert!(combined(alone, edited).unwrap_err().contains("other sources or inputs"));
}

#[test]
fn what_a_run_found_by_its_own_baseline_or_tolerance_stays() {
    let moved = with_baseline(&sketch(&[("cc=7.0", &[1.0])]), sketch(&[("cc=7.0", &[2.0])]));
    let whole = combined(moved, sketch(&[("cc=8.0", &[2.0])])).unwrap();
    assert_eq!(gist(&whole), "differences; new differs baseline");

    let strict = sketch(&[("cc=7.0", &[1.0]), ("cc=7.5", &[1.25])]);
    let whole = combined(strict, sketch_with(loose, &[("cc=8.0", &[1.0])])).unwrap();
    assert_eq!(gist(&whole), "differences; - differs compute_capability");
}

fn reasons(run: &Run) -> Vec<(&str, bool)> {
    run.gaps.iter().map(|it| (&*it.reason, it.blocks)).collect()
}

#[test]
fn what_a_fleet_lacked_stays_a_gap_of_the_whole() {
    let one: Cells = &[("toolkit=13.0", &[1.0])];
    for cells in [one, &[one[0], ("toolkit=12.4", &[1.0])]] {
        for (blocks, verdict) in [(true, "incomplete"), (false, "consistent")] {
            let sketch = sketch(cells);
            let mut runs = vec![named("a", &sketch), named("b", &sketch)];
            let reason = "Slurm pool old gave no device".to_owned();
            runs[0].gaps.push(Gap {
                kind: GapKind::Missing,
                reason,
                cases: vec![],
                cells: 0,
                blocks,
            });
            let whole = combine(runs, &sketch).unwrap();
            assert_eq!(gist(&whole), verdict);
            assert_eq!(reasons(&whole), [("in run a: Slurm pool old gave no device", blocks)]);
            let safe =
                whole.judgement.upgrades.iter().filter(|it| it.verdict == UpgradeVerdict::Safe);
            assert_eq!(safe.count(), usize::from(cells.len() == 2 && !blocks));
        }
    }
}

#[test]
fn a_missing_device_is_made_up_for_only_with_the_same_case_and_matrix() {
    let site = |case: &str, capability: &str, toolkit: &str| {
        let mut sketch =
            sketch_with(checked, &[(&format!("cc={capability} toolkit={toolkit}"), &[1.0])]);
        let own = &mut sketch.results.suite.cases[0];
        own.name = case.to_owned();
        let matrix = Arc::make_mut(&mut own.matrix);
        matrix.toolkits = Some(vec![toolkit.parse().unwrap()]);
        matrix.compute_capabilities =
            Some(vec!["8.0".parse().unwrap(), capability.parse().unwrap()]);
        sketch
    };
    let lacking = "no device of compute capability 8.0 was on offer";
    let of_run = format!("in run a: {lacking}");
    for (other, wanted) in [
        (site("k", "8.0", "13.0"), None),
        (site("k", "8.0", "12.4"), Some(&*of_run)),
        (site("other", "8.0", "13.0"), Some(&*of_run)),
        (site("k", "9.0", "13.0"), Some(lacking)),
    ] {
        let whole = combined(site("k", "9.0", "13.0"), other).unwrap();
        assert_eq!(reasons(&whole), Vec::from_iter(wanted.map(|it| (it, true))));
        assert_eq!(gist(&whole), if wanted.is_some() { "incomplete" } else { "consistent" });
    }
}

#[test]
fn history_tells_when_a_finding_came_and_what_changed_with_it() {
    let mut history = History::default();
    for (id, driver, value) in
        [("a", 1, 1.0), ("b", 2, 5.0), ("c", 2, 5.0), ("d", 2, 1.0), ("e", 2, 5.0)]
    {
        history.add(&named(id, &sketch_with(checked, &[(&format!("driver={driver}"), &[value])])));
    }
    let counts = history.nights.iter().map(|it| [it.fleet.len(), it.appeared.len(), it.gone.len()]);
    assert_eq!(Vec::from_iter(counts), [[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]]);
    assert_eq!(history.nights[1].fleet, ["device GPU-9.0 (9.0): driver 1 became driver 2"]);
    assert_eq!(history.nights[4].appeared[0].first_run, "b");
}

#[test]
fn an_open_finding_has_all_that_changed_since_its_case_last_ran_without_it() {
    let mut history = History::default();
    let mut night = |id, driver: u32, value| {
        let mut run = named(id, &sketch_with(checked, &[(&format!("driver={driver}"), &[value])]));
        if id == "cut" {
            run.results.cells[0].outcome.status = archsweep_model::Status::NotRun;
        }
        history.add(&run);
        let open = history.open_findings().map(|it| {
            let changes = it.came_in.map(|all| all.iter().map(|it| it.fleet.len()).sum::<usize>());
            format!("{} to {}, {changes:?}", it.since.id, it.last.id)
        });
        String::from_iter(open)
    };
    assert_eq!(night("a", 1, 5.0), "a to a, None");
    assert_eq!(night("b", 1, 1.0), "");
    assert_eq!(night("cut", 2, 1.0), "");
    assert_eq!(night("c", 2, 5.0), "c to c, Some(1)");
    assert_eq!(night("d", 3, 5.0), "c to d, Some(1)");
    assert_eq!(night("cut", 3, 1.0), "c to d, Some(1)");
}

#[test]
fn a_finding_is_not_gone_while_its_gpu_is() {
    let mut history = History::default();
    let nights: [Cells; 3] =
        [&[("cc=8.0", &[5.0]), ("cc=9.0", &[1.0])], &[("cc=9.0", &[1.0])], &[("cc=8.0", &[1.0])]];
    let open = nights.map(|cells| {
        history.add(&sketch_with(checked, cells).conclude());
        history.open_findings().count()
    });
    assert_eq!(open, [1, 1, 0]);
}

#[test]
fn a_run_with_no_cells_changes_nothing_in_the_fleet() {
    let mut history = History::default();
    let [old, new]: [Cells; 2] = [&[("toolkit=12.4", &[1.0])], &[("toolkit=13.0", &[1.0])]];
    for cells in [&[], old, &[], old, &[], new] {
        history.add(&sketch(cells).conclude());
    }
    let changes = Vec::from_iter(history.nights.iter().map(|it| it.fleet.join("; ")));
    assert_eq!(
        changes,
        ["", "", "", "", "", "toolkit 12.4 went; toolkit 13.0 came, with nvrtc 13.0.1"]
    );
}
