//! Hazards, and results that their PTX leaves open.

use archsweep_model::{
    Cause, GroupVerdict, Hazard, HazardKind, NoteKind, Openness, Outcome, SourceLine, Status,
    Verdict,
};
use archsweep_testkit::sketch::{Sketch, floats};

use super::{only_finding, outlines, sketch};

const EXACT: &[Openness] = &[];
const INEXACT: &[Openness] = &[Openness::Approximate];

fn reference<'a>(
    sketch: &'a mut Sketch,
    at: &str,
    open: &[Openness],
    repeats: &[f32],
) -> &'a mut Outcome {
    let repeats = Vec::from_iter(repeats.iter().map(|&it| floats(&[it])));
    let outcome = &mut sketch.ran(&format!("kind=reference {at}"), &repeats).outcome;
    outcome.kernel_mut().open = Some(open.to_vec());
    outcome
}

fn hazard(kind: HazardKind, line: u32) -> Hazard {
    let line = Some(SourceLine { file: "k.cu".into(), line });
    Hazard { line, count: 2, ..Hazard::new(kind, "thread 1 did it") }
}

fn verdict(sketch: &Sketch) -> Verdict {
    sketch.conclude().summary.verdict
}

#[test]
fn a_hazard_is_a_finding_or_a_note_though_all_cells_agree() {
    for &kind in HazardKind::ALL.iter() {
        let mut sketch = sketch(1, None, None);
        for at in ["cc=8.0", "cc=9.0"] {
            reference(&mut sketch, at, EXACT, &[1.0]).hazards.push(hazard(kind, 7));
        }
        let told = "k.cu:7: thread 1 did it (2 times)";
        if kind.is_finding() {
            let finding = only_finding(&sketch);
            assert_ne!(finding.cause, Cause::Unknown);
            assert_eq!((finding.line.unwrap().line, &finding.axes[..]), (7, &[][..]));
            assert_eq!(finding.groups[0].messages, [told.into()]);
        } else {
            let run = sketch.conclude();
            assert_eq!(run.summary.verdict, Verdict::Consistent);
            let notes = Vec::from_iter(run.notes.iter().map(|it| (it.kind, &*it.text)));
            let is_told = kind != HazardKind::FloatToInteger;
            assert_eq!(notes, Vec::from_iter(is_told.then_some((NoteKind::Hazard, told))));
        }
    }
}

#[test]
fn a_gpu_never_shows_that_a_hazard_is_absent() {
    let mut sketch = sketch(1, None, None);
    sketch.ran("toolkit=12.4", &[floats(&[1.0])]);
    reference(&mut sketch, "toolkit=12.4", EXACT, &[1.0]).hazards.push(hazard(HazardKind::Race, 1));
    assert_eq!(outlines(&sketch), ["hazard []: every cell that the reference executor ran"]);
    reference(&mut sketch, "toolkit=13.0", EXACT, &[1.0]);
    let finding = only_finding(&sketch);
    assert_eq!(Vec::from_iter(finding.groups.iter().map(|it| it.cells.clone())), [[1], [2]]);
}

#[test]
fn what_a_hazard_brings_about_is_no_second_finding() {
    let mut varying = sketch(1, None, None);
    reference(&mut varying, "", EXACT, &[1.0, 2.0])
        .hazards
        .push(hazard(HazardKind::Uninitialised, 1));
    assert_eq!(only_finding(&varying).cause, Cause::Uninitialised);

    let mut stuck = sketch(1, None, None);
    stuck.ended("kind=reference", Status::Timeout, "it waits for ever");
    stuck.results.cells[0].outcome.hazards.push(hazard(HazardKind::StuckBarrier, 1));
    assert_eq!(only_finding(&stuck).cause, Cause::UndefinedBehaviour);
}

#[test]
fn only_an_exact_result_is_held_against_a_gpu() {
    for (open, findings) in [(EXACT, 1), (INEXACT, 0)] {
        let mut sketch = sketch(1, None, None);
        for at in ["toolkit=12.4", "toolkit=13.0"] {
            sketch.ran(at, &[floats(&[1.0])]);
            reference(&mut sketch, at, open, &[2.0]);
        }
        let comparison = sketch.compare();
        assert_eq!(comparison.findings.len(), findings);
        assert_eq!(comparison.notes.iter().any(|it| it.kind == NoteKind::Inexact), findings == 0);
    }
}

#[test]
fn only_an_exact_result_is_held_against_the_expected_output() {
    let start = || sketch(1, None, Some(&floats(&[1.0])));
    let mut exact = start();
    reference(&mut exact, "", EXACT, &[2.0]);
    assert_eq!(only_finding(&exact).groups[0].verdict, GroupVerdict::Wrong);

    let mut inexact = start();
    reference(&mut inexact, "toolkit=11.8", INEXACT, &[2.0]);
    assert_eq!(verdict(&inexact), Verdict::Incomplete);
    reference(&mut inexact, "toolkit=12.4", INEXACT, &[2.0]);
    let run = inexact.conclude();
    assert!(run.findings.is_empty() && run.gaps[0].reason.contains("`expected` was not checked"));
    assert_eq!(run.summary.verdict, Verdict::Incomplete);

    reference(&mut inexact, "toolkit=13.0", INEXACT, &[1.0]);
    assert_eq!(outlines(&inexact), ["differs [toolkit]: toolkit 11.8 to 12.4 | toolkit 13.0"]);
    assert!(only_finding(&inexact).groups.iter().all(|it| it.verdict == GroupVerdict::Unknown));
}

#[test]
fn an_inexact_result_leaves_a_single_gpu_cell_uncompared() {
    let mut sketch = sketch(1, None, None);
    sketch.ran("", &[floats(&[1.0])]);
    for at in ["toolkit=12.4", "toolkit=13.0"] {
        reference(&mut sketch, at, INEXACT, &[1.0]);
        assert_eq!(verdict(&sketch), Verdict::Incomplete);
    }
    reference(&mut sketch, "toolkit=11.8", EXACT, &[1.0]);
    assert_eq!(verdict(&sketch), Verdict::Consistent);
}

#[test]
fn exact_results_that_disagree_are_told_once() {
    let mut sketch = sketch(1, None, None);
    sketch.ran("cc=9.0", &[floats(&[1.0])]);
    reference(&mut sketch, "cc=9.0", EXACT, &[1.0]);
    reference(&mut sketch, "cc=7.0", EXACT, &[2.0]);
    reference(&mut sketch, "cc=7.0 flags=debug", INEXACT, &[2.0]);
    assert_eq!(sketch.compare().findings.len(), 1);
    reference(&mut sketch, "cc=7.0 flags=fast-math", INEXACT, &[3.0]);
    assert!(outlines(&sketch)[1].contains("among reference cells"));
}
