//! A slowdown is reported only once reruns show it.

use archsweep_explain::{Step, step};
use archsweep_judge::verdict::conclude;
use archsweep_model::{
    ElementType, Figure, Limit, Observed, Outcome, Output, Resources, Run, TrialResources,
    TrialResult, Verdict,
};
use archsweep_testkit::sketch::Sketch;

const TWENTY_PERCENT: Limit = Limit::Relative(2_000);

/// `swept` are the microseconds without and with `-G`. `rerun` gives a trial's, from whether it has
/// `-G` and from its position.
fn run(limit: Limit, swept: [u64; 2], budget_us: u64, rerun: fn(bool, usize) -> u64) -> Run {
    let mut sketch = Sketch::new("timed");
    sketch.case(
        "k",
        &[(
            "out",
            ElementType::U8,
            1,
            Output { tolerance: None, expected: None, allow_nan: false },
        )],
    );
    sketch.results.suite.cases[0].kernel_mut().unwrap().limits.insert(Figure::Time, limit);
    for (at, us) in ["flags=default", "flags=debug"].into_iter().zip(swept) {
        let outcome = &mut sketch.ran(at, &[[1]]).outcome;
        outcome.kernel_mut().resources = Some(Resources::default());
        outcome.usage_mut().time_ns = Some(us * 1000);
    }
    let resources = TrialResources {
        devices: sketch.results.devices.clone(),
        budget_us,
        ..TrialResources::default()
    };
    let mut trials = Vec::new();
    let comparison = loop {
        let round = match step(&sketch.results, &sketch.compare(), &trials, &resources, &sketch) {
            Step::More(round) => round,
            Step::Done(comparison) => break comparison,
        };
        for trial in round {
            let mut outcome = Outcome::ok(Vec::new());
            outcome.usage_mut().time_ns =
                Some(1000 * rerun(!trial.build.flags.is_empty(), trials.len()));
            trials.push(TrialResult {
                trial,
                artifact: None,
                outcome,
                listing: None,
                device: None,
            });
        }
        assert!(trials.len() < 20);
    };
    conclude(
        Observed { comparison, experiments: trials, ..sketch.observe() },
        Default::default(),
        &sketch,
    )
}

fn slow(is_debug: bool, _: usize) -> u64 {
    if is_debug { 500 } else { 100 }
}

#[test]
fn a_real_slowdown_is_confirmed_in_turns_even_if_its_basis_was_held_up() {
    for swept in [[100, 500], [900, 500]] {
        let run = run(TWENTY_PERCENT, swept, 1000, slow);
        let order = run.experiments[1..].iter().map(|it| it.trial.build.flags.len());
        assert_eq!(Vec::from_iter(order), [0, 1].repeat(5));
        let [finding] = &run.findings[..] else { panic!("{run:#?}") };
        assert_eq!(finding.groups[0].cells, [1]);
        assert!(finding.evidence[0].observed.starts_with("500.0us against 100.0us"));
    }
    assert_eq!(run(Limit::Absolute(200_000), [100, 500], 1000, slow).findings.len(), 1);
}

#[test]
fn noise_is_no_finding() {
    let verdict = |swept, rerun| run(TWENTY_PERCENT, swept, 1000, rerun).summary.verdict;
    assert_eq!(verdict([100, 500], |_, _| 100), Verdict::Consistent);
    assert_eq!(
        verdict([100, 500], |it, at| if it && at != 6 { 500 } else { 100 }),
        Verdict::Consistent
    );
    assert_eq!(verdict([3, 5], |it, _| if it { 5 } else { 3 }), Verdict::Consistent);
    assert_eq!(
        verdict([100, 500], |it, at| if it || at > 3 { 500 } else { 100 }),
        Verdict::Incomplete
    );
}

#[test]
fn without_reruns_a_limit_is_neither_crossed_nor_kept() {
    for swept in [[100, 500], [100, 100]] {
        assert_eq!(run(TWENTY_PERCENT, swept, 0, slow).summary.verdict, Verdict::Incomplete);
    }
}

#[test]
fn a_figure_may_reach_its_limit_and_occupancy_has_a_floor() {
    let crossed =
        |limit: Limit, figure, values: [u64; 2]| values.map(|it| limit.is_crossed(figure, it, 40));
    assert_eq!(crossed(TWENTY_PERCENT, Figure::Registers, [48, 49]), [false, true]);
    assert_eq!(crossed(TWENTY_PERCENT, Figure::Occupancy, [32, 31]), [false, true]);
    assert_eq!(crossed(Limit::Absolute(0), Figure::Spills, [0, 1]), [false, true]);
    assert_eq!(crossed(Limit::Absolute(50), Figure::Occupancy, [50, 49]), [false, true]);
}
