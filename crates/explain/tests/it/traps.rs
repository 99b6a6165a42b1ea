//! What looks like one cause and is another, and what cannot be known.

use archsweep_model::{Cause, GroupVerdict, HazardKind, Openness, Place, TrialStep};
use archsweep_testkit::sketch::floats;

use super::world::{Does, Kernel, Where, World, causes, gives, sizes, words};

fn debug_world() -> World {
    World::new("a/9.0/580", "13.0").flags("-G")
}

/// Wrong only where it is optimised, and with contraction on.
fn touchy(at: &Where) -> Does {
    gives(if at.is_optimised() && !at.has("-fmad=false") { 7.0 } else { 1.0 })
}

#[test]
fn what_contraction_hides_is_not_contraction() {
    assert_eq!(causes(&debug_world().explain(&touchy)), [Cause::Miscompile]);
    let racy = |at: &Where| Does { hazard: Some(HazardKind::Race), ..touchy(at) };
    assert_eq!(causes(&debug_world().explain(&racy)), [Cause::Race]);
    let inexact = |at: &Where| Does { open: Some(Openness::Fusable), ..touchy(at) };
    assert_eq!(causes(&debug_world().explain(&inexact)), [Cause::Unknown]);
}

#[test]
fn a_large_difference_is_contraction_if_other_rounding_makes_one_as_large() {
    let findings = debug_world().explain(&|at| Does {
        open: Some(Openness::Fusable),
        ..if at.has("mul.rz.f32") { gives(-3.0) } else { touchy(at) }
    });
    assert_eq!(causes(&findings), [Cause::Contraction]);
}

#[test]
fn exact_runs_that_disagree_make_neither_group_right() {
    let findings = debug_world().explain(&|at| gives(if at.has("-G") { 1.0 } else { 7.0 }));
    assert_eq!(causes(&findings), [Cause::FrontEnd]);
    assert_eq!(sizes(&findings[0], GroupVerdict::Unknown), [1, 1]);
}

#[test]
fn a_macro_is_not_blamed_on_the_front_end() {
    let mut world = World::new("a/9.0/580", "13.0").flags("-lineinfo -DTILE=8 -maxrregcount=32");
    let findings = world.explain(&|at| gives(if at.has("-DTILE=8") { 1.0 } else { 7.0 }));
    assert_eq!(causes(&findings), [Cause::OtherSource]);
    assert!(words(&findings[0]).starts_with("-DTILE=8 selects other source"));
}

#[test]
fn a_macro_is_not_blamed_for_the_fault_that_it_brings_out() {
    let explain =
        |kernel: &Kernel| causes(&World::new("a/9.0/580", "13.0").flags("-DA").explain(kernel));
    let wrong = |at: &Where| gives(if at.has("-DA") && at.is_optimised() { 7.0 } else { 1.0 });
    assert_eq!(explain(&wrong), [Cause::Miscompile]);
    assert_eq!(
        explain(&move |at| Does { open: Some(Openness::Fusable), ..wrong(at) }),
        [Cause::Unknown]
    );
    let racy =
        move |at: &Where| Does { hazard: at.has("-DA").then_some(HazardKind::Race), ..wrong(at) };
    assert_eq!(explain(&racy), [Cause::Race]);
}

#[test]
fn a_hazard_that_reaches_no_output_stands_beside_the_true_cause() {
    let beside = |kind, does| Does { hazard: Some(kind), is_harmless: true, ..does };
    let findings = debug_world().explain(&move |at| beside(HazardKind::Race, touchy(at)));
    assert_eq!(causes(&findings), [Cause::Race, Cause::Miscompile]);
    let findings = debug_world().explain(&move |at| beside(HazardKind::WideShift, touchy(at)));
    assert_eq!(causes(&findings), [Cause::Miscompile]);

    let varying =
        || Does { values: vec![1.0, 7.0], open: Some(Openness::Clock), ..Does::default() };
    let findings = debug_world().explain(&move |at| {
        beside(
            HazardKind::Race,
            if at.has("reference") { Does { values: vec![1.0], ..varying() } } else { varying() },
        )
    });
    assert_eq!(causes(&findings), [Cause::Race, Cause::Nondeterministic]);
}

#[test]
fn a_sanitizers_warning_is_no_cause_where_an_experiment_points_another_way() {
    let mut world = World::new("a/9.0/580", "13.0").flags("-ftz=true");
    world.resources.sanitizer_on.push("a".to_owned());
    let findings = world.explain(&|at| match at.has("reference") {
        true => Does::default(),
        false => Does {
            hazard: at.has("racecheck").then_some(HazardKind::Race),
            ..gives(if at.has("-ftz=true") { 0.0 } else { 1.0 })
        },
    });
    assert_eq!(causes(&findings), [Cause::FastMath, Cause::Race]);
}

#[test]
fn a_tolerance_is_advised_only_for_the_last_bits() {
    for (fast, is_advised) in [(1.0_f32.next_up(), true), (7.0, false)] {
        let mut world = World::new("a/9.0/580", "13.0").flags("-prec-div=false");
        let findings =
            world.explain(&move |at| gives(if at.has("-prec-div=false") { fast } else { 1.0 }));
        assert_eq!(causes(&findings), [Cause::FastMath]);
        assert_eq!(words(&findings[0]).contains("tolerance"), is_advised);
    }
}

#[test]
fn where_the_reference_executor_cannot_go_a_sanitizer_decides_or_is_asked_for() {
    let kernel = |at: &Where| match at.has("reference") {
        true => Does::default(),
        false => Does { hazard: at.has("racecheck").then_some(HazardKind::Race), ..touchy(at) },
    };
    let findings = debug_world().explain(&kernel);
    assert_eq!(causes(&findings), [Cause::Unknown]);
    assert!(words(&findings[0]).contains("compute-sanitizer"));

    let mut world = debug_world();
    world.resources.sanitizer_on.push("a".to_owned());
    assert_eq!(causes(&world.explain(&kernel)), [Cause::Race]);
}

#[test]
fn cells_that_all_miss_the_expected_output_are_explained_too() {
    let expecting = || {
        let mut world = World::new("a/9.0/580", "12.4 13.0");
        world.output.expected = Some(world.sketch.store(&floats(&[1.0])));
        world
    };
    let findings = expecting().explain(&touchy);
    assert_eq!(causes(&findings), [Cause::Miscompile]);
    let on_cpu = findings[0].evidence.iter().filter(|it| it.experiment.ends_with("on the CPU"));
    assert_eq!(
        Vec::from_iter(on_cpu.map(|it| &it.observed)),
        ["exact, no hazard; against the GPU, `out` differs in 1 of 1 elements"]
    );
    let fused = |at: &Where| gives(if at.has("-fmad=false") { 1.0 } else { 1.0_f32.next_up() });
    assert_eq!(causes(&expecting().explain(&fused)), [Cause::Contraction]);
    assert_eq!(causes(&expecting().explain(&|_| gives(7.0))), [Cause::Unknown]);
}

#[test]
fn no_budget_is_overspent_or_gives_a_wrong_cause() {
    for budget_us in (0..12).map(|it| it * 700) {
        let mut world = debug_world();
        world.resources.budget_us = budget_us;
        let findings = world.explain(&touchy);
        let on_gpus = world.trials.iter().filter(|it| {
            !matches!(it.trial.task, TrialStep::Execute { place: Place::Reference, .. })
        });
        assert!(on_gpus.map(|it| it.outcome.device_us).sum::<u64>() <= budget_us);
        if budget_us < 2000 {
            assert_eq!(causes(&findings), [Cause::Unknown]);
            assert!(words(&findings[0]).contains("budget"));
        } else {
            assert_eq!(causes(&findings), [Cause::Miscompile], "{budget_us}");
        }
    }
}

/// Whatever a fleet answers, the planner ends, and no finding is lost.
#[test]
fn arbitrary_results_never_make_a_finding_vanish() {
    for seed in 0..60_u64 {
        let mut world = World::new("a/7.5/535 b/9.0/580 c/9.0/580", "12.0 13.0")
            .flags("-G")
            .flags("--use_fast_math -DA");
        let random = std::cell::RefCell::new(fastrand::Rng::with_seed(seed));
        let findings = world.explain(&move |_| {
            let random = &mut *random.borrow_mut();
            let values = [1.0, 1.0_f32.next_up(), 7.0, f32::NAN];
            let count = [1, 1, 1, 1, 1, 1, 1, 1, 0, 2][random.usize(..8 + seed as usize % 3)];
            Does {
                values: random.choose_multiple(values, count),
                hazard: random.choice(HazardKind::ALL).copied().filter(|_| random.u8(..8) == 0),
                open: random.choice(Openness::ALL).copied().filter(|_| random.bool()),
                is_harmless: random.bool(),
            }
        });
        assert!(!findings.is_empty() && findings.iter().all(|it| !it.groups.is_empty()), "{seed}");
    }
}
