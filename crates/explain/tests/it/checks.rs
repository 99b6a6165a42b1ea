//! Hazards that the checks beside the GPUs saw, in cases that have experiments too.

use archsweep_explain::{Step, step};
use archsweep_model::{Cause, Check, Finding, Hazard, HazardKind, Openness, Symptom};

use super::world::{Does, Kernel, Where, World, gives};

/// The findings without checks, and with checks that see this kind in every cell.
fn explained(kernel: &Kernel, kind: HazardKind) -> [Vec<Finding>; 2] {
    let mut world = World::new("a/9.0/580", "13.0").flags("-fmad=false");
    let plain = world.explain(kernel);
    let hazards = vec![Hazard::new(kind, "the check saw it")];
    for cell in &mut world.sketch.results.cells {
        cell.outcome.kernel_mut().check =
            Some(Check { hazards: hazards.clone(), ..Check::default() }.into());
    }
    let World { sketch, trials, resources, .. } = &world;
    match step(&sketch.results, &sketch.compare(), trials, resources, sketch) {
        Step::Done(comparison) => [plain, comparison.findings],
        Step::More(round) => panic!("a check's hazard needs no experiment: {round:?}"),
    }
}

#[test]
fn a_hazard_elsewhere_is_a_finding_of_its_own() {
    let fused = |at: &Where| Does {
        open: Some(Openness::Fusable),
        ..gives(if at.has("-fmad=false") { 1.0 } else { 1.0 + f32::EPSILON })
    };
    let [plain, checked] = explained(&fused, HazardKind::OutOfBounds);
    let [difference, hazard] = &checked[..] else { panic!("{checked:?}") };
    assert_eq!((difference, difference.cause), (&plain[0], Cause::Contraction));
    assert_eq!((hazard.symptom, hazard.cause), (Symptom::Hazard, Cause::OutOfBounds));
    assert!(hazard.explanation.is_some());
}

#[test]
fn a_difference_of_the_same_cause_keeps_its_groups_and_tells_of_the_hazard() {
    let racy = |at: &Where| Does {
        hazard: Some(HazardKind::Race),
        ..gives(if at.has("-fmad=false") { 1.0 } else { 7.0 })
    };
    let [plain, checked] = explained(&racy, HazardKind::Race);
    let [finding] = &checked[..] else { panic!("{checked:?}") };
    assert_eq!((finding.symptom, &finding.groups), (Symptom::Differs, &plain[0].groups));
    assert!(finding.evidence.iter().any(|it| it.observed == "the check saw it"));
}
