//! Knowing less, or knowing of more trouble, never makes a run pass.

use archsweep_judge::{
    gate::combine,
    verdict::{FleetCoverage, conclude},
};
use archsweep_model::{Cause, Finding, Openness, Outcome, Reason, Status, UpgradeVerdict, Verdict};
use archsweep_suite::parse::parse_waivers;
use fastrand::Rng;

use super::*;

/// Mostly sound cells, so that a fair share of the runs pass or fail by one cell.
fn fleet(seed: u64, drift: u64) -> Sketch {
    let (mut shape, mut results) = (Rng::with_seed(seed), Rng::with_seed(seed ^ drift << 32));
    let rules = [|_: &mut Sketch| Output::default(), loose, checked];
    let mut sketch = sketch_with(rules[shape.usize(..3)], &[]);
    for place in
        ["cc=7.0 toolkit=12.4", "cc=7.0", "cc=8.0 toolkit=12.4", "cc=8.0", "kind=reference"]
    {
        if shape.bool() && place != "cc=8.0" {
            continue;
        }
        let failures = [Status::Fault, Status::BuildFailed, Status::Timeout, Status::Unsupported];
        let repeats: &[f32] = match results.usize(..24) {
            which @ 0..4 => {
                sketch.ended(place, failures[which], "it ended so");
                continue;
            }
            4 | 5 => &[3.0],
            6 => &[1.25],
            7 => &[1.0, 2.0],
            8 => &[f32::NAN],
            _ => &[1.0],
        };
        let cell = sketch.ran(place, &Vec::from_iter(repeats.iter().map(|&it| floats(&[it]))));
        if place == "kind=reference" {
            cell.outcome.kernel_mut().open =
                Some(Vec::from_iter(shape.bool().then_some(Openness::Fusable)));
        }
    }
    sketch
}

fn with_policy(seed: u64) -> Sketch {
    let mut random = Rng::with_seed(!seed);
    let mut sketch = match random.u64(..3) {
        2 => fleet(seed, 0),
        drift => with_baseline(&fleet(seed, drift), fleet(seed, 0)),
    };
    let keys = ["", "status = 'fault'", "within = { abs = 1.5 }", "when = { toolkit = '13.0' }"];
    if let Some(keys) = keys.get(random.usize(..8)) {
        let text = format!(
            "[[waiver]]\ncase = 'k'\ncause = 'unknown'\nreason = 'r'\nuntil = 2030-01-01\n{keys}"
        );
        sketch.results.suite.request.waivers = parse_waivers("w", &text).unwrap();
    }
    sketch
}

fn passes(run: &Run) -> bool {
    run.summary.verdict == Verdict::Consistent
}

fn is_safe(run: &Run) -> bool {
    run.judgement.upgrades.iter().any(|it| it.verdict == UpgradeVerdict::Safe)
}

const SEEDS: u64 = 250;

#[test]
fn the_runs_tried_here_end_in_every_way() {
    let verdicts = Vec::from_iter((0..SEEDS).map(|it| with_policy(it).conclude().summary.verdict));
    for verdict in Verdict::ALL {
        assert!(verdicts.iter().filter(|it| *it == verdict).count() > 15, "{verdict}");
    }
}

#[test]
fn losing_a_result_or_an_array_never_makes_a_run_pass() {
    for seed in 0..SEEDS {
        let whole = with_policy(seed);
        for cell in 0..whole.results.cells.len() {
            let mut sketch = with_policy(seed);
            sketch.results.cells[cell].outcome = Outcome::without_output(Status::NotRun, "lost");
            let run = sketch.conclude();
            assert!(!passes(&run) && !is_safe(&run), "seed {seed}, cell {cell}");
        }
        for digest in whole.arrays.keys().filter(|_| !passes(&whole.conclude())) {
            let mut sketch = with_policy(seed);
            sketch.arrays.remove(digest);
            assert!(!passes(&sketch.conclude()), "seed {seed}, array {digest}");
        }
    }
}

#[test]
fn no_run_passes_with_a_blocking_gap_or_a_finding_that_nobody_accepted() {
    let stranger = sketch(&[("cc=7.0", &[1.0]), ("cc=8.0", &[2.0])]).compare().findings.remove(0);
    for seed in 0..SEEDS {
        let sketch = with_policy(seed);
        let mut fleet = FleetCoverage::default();
        fleet.gaps.add_to_run(Reason::UntestedPool("old".to_owned()), true);
        let run = conclude(sketch.observe(), fleet, &sketch);
        assert!(!passes(&run) && !is_safe(&run), "seed {seed}");

        let mut stopped = sketch.observe();
        stopped.header.stopped = Some("interrupted".to_owned());
        assert!(!passes(&conclude(stopped, FleetCoverage::default(), &sketch)), "seed {seed}");

        let mut observed = sketch.observe();
        let mut groups = stranger.groups[..1].to_vec();
        groups[0].cells = Vec::from_iter((0..sketch.results.cells.len() as u32).take(1));
        let (symptom, cause) = ("hazard".parse().unwrap(), Cause::Race);
        observed.comparison.findings.push(Finding { symptom, cause, groups, ..stranger.clone() });
        let run = conclude(observed, FleetCoverage::default(), &sketch);
        assert_eq!(run.summary.verdict, Verdict::Differences, "seed {seed}");
    }
}

#[test]
fn a_later_run_with_no_waiver_or_baseline_never_hides_a_finding() {
    for seed in 0..SEEDS {
        let (mut early, late) = (with_policy(seed), fleet(seed + SEEDS, 0));
        let (red, mut other) = (early.conclude(), late.conclude());
        other.summary.id = "r2".to_owned();
        early.arrays.extend(late.arrays);
        if red.summary.verdict == Verdict::Differences {
            let whole = combine(vec![red, other], &early).unwrap();
            assert_eq!(whole.summary.verdict, Verdict::Differences, "seed {seed}");
        }
    }
}
