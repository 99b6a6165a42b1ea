use archsweep_model::{GapKind, Openness, Overrun, Status, Verdict, WaiverState};
use archsweep_suite::parse::parse_waivers;

use super::*;

const SPLIT: Cells =
    &[("toolkit=12.4", &[1.0]), ("toolkit=13.0", &[1.5]), ("toolkit=12.8", &[1.0])];

fn waived(mut sketch: Sketch, keys: &str) -> Sketch {
    let text = format!("[[waiver]]\ncase = 'k'\nreason = 'accepted'\n{keys}");
    sketch.results.suite.request.waivers = parse_waivers("w.toml", &text).unwrap();
    sketch
}

#[test]
fn a_waiver_covers_only_what_it_names_until_its_day_ends() {
    use WaiverState::{Applied, Expired, Unused};
    // A sketch's run is on 2027-01-15.
    for (cause, until, more, state) in [
        ("unknown", "2027-01-15", "", Applied),
        ("Unknown", "'2027-01-15'", "when = { toolkit = 13.0 }\nwithin = { abs = 0.5 }", Applied),
        ("unknown", "2027-01-14", "", Expired),
        ("contraction", "2030-01-01", "", Unused),
        ("unknown", "2030-01-01", "when = { toolkit = '12.4' }", Unused),
        ("unknown", "2030-01-01", "when = { toolkit = '13.0', flags = 'debug' }", Unused),
        ("unknown", "2030-01-01", "within = { abs = 0.4, rel = 0.3 }", Unused),
    ] {
        let run = waived(sketch(SPLIT), &format!("cause = '{cause}'\nuntil = {until}\n{more}"))
            .conclude();
        assert_eq!(run.judgement.waivers[0].state, state, "{cause} {until} {more}");
        assert_eq!(run.findings[0].waived, state == Applied);
        assert_eq!(run.summary.verdict == Verdict::Consistent, state == Applied);
    }
}

#[test]
fn a_bound_covers_no_nan_and_no_error_in_an_expected_zero() {
    let keys = "cause = 'unknown'\nuntil = 2030-01-01\nwithin = { rel = 0.1 }";
    let nan = sketch(&[SPLIT[0], ("", &[f32::NAN])]);
    let zero = |it: &mut Sketch| Output {
        expected: Some(it.store(&floats(&[0.0]))),
        tolerance: None,
        allow_nan: false,
    };
    for sketch in [nan, sketch_with(zero, &[("", &[100.0])])] {
        assert_eq!(waived(sketch, keys).conclude().summary.verdict, Verdict::Differences);
    }
}

#[test]
fn a_waiver_covers_no_failure_that_it_does_not_name() {
    let is_waived = |status, keys: &str| {
        let mut sketch = sketch(&SPLIT[..1]);
        sketch.ended("cc=7.0", status, "it ended so");
        let run =
            waived(sketch, &format!("cause = 'unknown'\nuntil = 2030-01-01\n{keys}")).conclude();
        run.judgement.waivers[0].miss.clone().map_or(Ok(run.findings[0].waived), Err)
    };
    for keys in ["", "symptom = 'differs'", "symptom = 'fails'", "status = 'timeout'"] {
        assert!(is_waived(Status::Fault, keys).unwrap_err().contains("`status = \"fault\"`"));
    }
    assert_eq!(is_waived(Status::Timeout, "status = 'timeout'"), Ok(true));
    let varying = |keys| {
        let keys = format!("cause = 'unknown'\nuntil = 2030-01-01\nsymptom = '{keys}'");
        waived(sketch(&[("", &[1.0, 2.0])]), &keys).conclude().findings[0].waived
    };
    assert_eq!([varying("varies"), varying("differs")], [true, false]);
}

#[test]
fn within_holds_between_every_two_results() {
    let groups: Cells = &[("cc=7.0", &[0.0]), ("cc=8.0", &[1.0]), ("cc=9.0", &[-1.0])];
    for cells in [groups, &[("cc=7.0", &[0.0, 1.0, -1.0]), ("cc=8.0", &[0.0, 1.0, -1.0])]] {
        let is_waived = |bound: f32| {
            let keys =
                format!("cause = 'unknown'\nuntil = 2030-01-01\nwithin = {{ abs = {bound} }}");
            waived(sketch(cells), &keys).conclude().findings[0].waived
        };
        assert_eq!([is_waived(1.5), is_waived(2.0)], [false, true]);
    }
}

#[test]
fn saving_a_baseline_does_not_outlast_a_waiver() {
    let before = waived(sketch(SPLIT), "cause = 'unknown'\nuntil = 2030-01-01");
    assert_eq!(gist(&against(&before, sketch(SPLIT))), "differences; new differs toolkit");
}

#[test]
fn a_waived_difference_hides_no_move_of_every_cell() {
    let now = sketch(&[("toolkit=12.4", &[7.0]), ("toolkit=13.0", &[7.5])]);
    let now = waived(now, "cause = 'unknown'\nuntil = 2030-01-01\nwithin = { abs = 0.5 }");
    let run = against(&sketch(SPLIT), now);
    assert_eq!(Vec::from_iter(run.findings.iter().map(|it| it.waived)), [true, false]);
}

#[test]
fn a_waived_fault_leaves_the_other_cells_to_be_enough() {
    let beside_a_fault = |mut sketch: Sketch| {
        sketch.ended("cc=7.0", Status::Fault, "it trapped");
        let run =
            waived(sketch, "cause = 'unknown'\nstatus = 'fault'\nuntil = 2030-01-01").conclude();
        assert!(run.findings.iter().all(|it| it.waived));
        (run.summary.verdict, Vec::from_iter(run.gaps.iter().map(|it| (it.kind, it.cells))))
    };
    let lacking = |cells| (Verdict::Incomplete, vec![(GapKind::NothingToCompare, cells)]);
    let two: Cells = &[("cc=8.0", &[1.0]), ("cc=9.0", &[1.0])];
    assert_eq!(beside_a_fault(sketch(two)), (Verdict::Consistent, vec![]));
    assert_eq!(beside_a_fault(sketch_with(checked, &two[..1])), (Verdict::Consistent, vec![]));
    assert_eq!(beside_a_fault(sketch(&two[..1])), lacking(1));

    let mut inexact = sketch_with(checked, &[]);
    for at in ["kind=reference cc=8.0", "kind=reference cc=9.0"] {
        inexact.ran(at, &[floats(&[1.0])]).outcome.kernel_mut().open =
            Some(vec![Openness::Fusable]);
    }
    assert_eq!(beside_a_fault(inexact), lacking(2));
}

#[test]
fn the_outputs_of_an_accepted_overrun_need_something_to_compare_with() {
    let overrun = || {
        let mut sketch = sketch(&[]);
        let outcome = &mut sketch.ran("", &[floats(&[1.0])]).outcome;
        (outcome.status, outcome.reason) = (Status::Fault, Some("it wrote too far".into()));
        outcome.kernel_mut().overruns =
            vec![Overrun { buffer: "out".to_owned(), offset: 4, bytes: 4 }];
        sketch
    };
    let run = waived(overrun(), "cause = 'out_of_bounds'\nuntil = 2030-01-01").conclude();
    assert_eq!(gist(&run), "incomplete; - overruns");
    assert_eq!(gist(&against(&overrun(), overrun())), "consistent; known overruns");
}

#[test]
fn mistakes_name_their_line() {
    let start = "[[waiver]]\ncase = 'k'\ncause = 'race'\n";
    for (rest, words) in [
        ("reason = 'r'", "w:1: `until` is missing"),
        ("reason = ' '\nuntil = 2030-01-01", "w:4: `reason` is empty"),
        ("reason = 'r'\nuntil = '01/02/2030'", "w:5: `until` must be a day"),
        ("reason = 'r'\nuntil = '2030-02-30'", "w:5: `until` must be a day"),
        ("reason = 'r'\nuntill = 2030-01-01", "did you mean `until`?"),
        ("reason = 'r'\nuntil = 2030-01-01\nwhen = {}", "w:6: `when` is empty"),
        ("reason = 'r'\nuntil = 2030-01-01\nwithin = { abs = inf }", "w:6: the bounds"),
    ] {
        let error = parse_waivers("w", &format!("{start}{rest}")).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
