use archsweep_judge::gate::merge;
use archsweep_model::{Body, ErrorCheck, GapKind, Invocation, Program, ProgramRun, Ran, Status};

use super::*;

const SPLIT: Cells = &[("cc=7.0 toolkit=12.4", &[1.0]), ("cc=8.0 toolkit=12.4", &[2.0])];

#[test]
fn one_cell_is_compared_with_its_baseline() {
    let before = sketch(&[("driver=550", &[1.0])]);
    assert_eq!(gist(&before.conclude()), "incomplete");
    assert_eq!(gist(&against(&before, sketch(&[("driver=580", &[1.0])]))), "consistent");
    let run = against(&before, sketch(&[("driver=580", &[3.0])]));
    assert_eq!(gist(&run), "differences; new differs baseline");
    assert_eq!(run.findings[0].groups[0].differences[0].max_abs, 2.0);
    assert_eq!(run.findings[0].evidence[0].observed, "driver 550 became 580");
}

#[test]
fn a_tolerance_applies_and_never_passes_without_its_array() {
    let before = sketch_with(loose, &[("", &[1.0])]);
    let now = |value| sketch_with(loose, &[("", &[value])]);
    assert_eq!(gist(&against(&before, now(1.25))), "consistent");
    assert_eq!(gist(&against(&before, now(2.0))), "differences; new differs baseline");
    let mut blind = with_baseline(&before, now(1.25));
    blind.arrays.retain(|digest, _| !before.arrays.contains_key(digest));
    assert_eq!(gist(&blind.conclude()), "differences; new unreadable baseline");
}

#[test]
fn a_known_finding_is_new_once_it_spreads_or_grows() {
    let before = sketch(SPLIT);
    let known = "consistent; known differs compute_capability";
    assert_eq!(gist(&against(&before, sketch(SPLIT))), known);
    let upgraded = sketch(&[("cc=7.0 toolkit=13.0", &[1.0]), ("cc=8.0 toolkit=13.0", &[2.0])]);
    assert_eq!(gist(&against(&before, upgraded)), known);

    let wider = against(&before, sketch(&[SPLIT[0], SPLIT[1], ("cc=9.0 toolkit=12.4", &[2.0])]));
    assert_eq!(gist(&wider), "differences; new differs compute_capability");
    assert!(wider.findings[0].new_because.as_ref().unwrap().contains("spread to GPU-9.0"));
    let larger = against(&before, sketch(&[SPLIT[0], (SPLIT[1].0, &[9.0])]));
    assert!(larger.findings[0].fails());
    assert!(larger.findings[0].new_because.as_ref().unwrap().contains("grown"));
}

#[test]
fn a_right_cell_that_turns_wrong_is_new_however_little_it_moved() {
    let cells = |second| sketch_with(checked, &[("cc=7.0", &[5.0]), ("cc=8.0", &[second])]);
    assert!(gist(&against(&cells(1.4), cells(0.6))).starts_with("consistent; known"));
    assert!(gist(&against(&cells(1.4), cells(1.6))).starts_with("differences; new unexpected"));
}

#[test]
fn a_finding_is_fixed_only_where_it_was_tested_again() {
    let before = sketch_with(checked, &[("cc=7.0", &[5.0]), ("cc=8.0", &[1.0])]);
    let outcome = |cells| {
        let run = against(&before, sketch_with(checked, cells));
        let told = run.judgement.baseline.as_ref().unwrap();
        let lost = run.gaps.iter().filter(|it| it.kind == GapKind::Lost).count();
        (gist(&run), told.fixed.len(), told.unchecked.len(), lost)
    };
    assert_eq!(outcome(&[("cc=7.0", &[1.0]), ("cc=8.0", &[1.0])]), ("consistent".into(), 1, 0, 0));
    assert_eq!(outcome(&[("cc=8.0", &[1.0])]), ("incomplete".into(), 0, 1, 1));
}

#[test]
fn known_variation_hides_noise_and_no_shift() {
    let before = sketch(&[("", &[1.0, 1.01, 1.02])]);
    let run = against(&before, sketch(&[("", &[1.015, 1.03, 0.99])]));
    assert_eq!(gist(&run), "consistent; known varies repeat");
    let run = against(&before, sketch(&[("", &[5.0, 5.01, 5.02])]));
    assert_eq!(gist(&run), "differences; new varies repeat; new differs baseline");
}

#[test]
fn an_edit_is_judged_by_the_baseline_and_another_launch_is_not() {
    let before = sketch(SPLIT);
    let edited = |cells| {
        let mut sketch = sketch(cells);
        sketch.results.suite.cases[0].kernel_mut().unwrap().options.push("-DTILE=8".into());
        sketch
    };
    assert_eq!(
        gist(&against(&before, edited(SPLIT))),
        "consistent; known differs compute_capability"
    );
    let moved: Cells = &[(SPLIT[0].0, &[4.0]), (SPLIT[1].0, &[4.0])];
    assert_eq!(gist(&against(&before, edited(moved))), "differences; new differs baseline");

    let mut relaunched = sketch(moved);
    Arc::make_mut(&mut relaunched.results.suite.cases[0].kernel_mut().unwrap().launch).grid[0] = 2;
    let mut older = with_baseline(&before, edited(moved));
    let stored = Arc::make_mut(older.results.suite.request.baseline.as_mut().unwrap());
    stored.cases.get_mut("k").unwrap().launch = None;
    for run in [against(&before, relaunched), older.conclude()] {
        assert_eq!((&*gist(&run), run.gaps[0].kind), ("incomplete", GapKind::Stale));
        assert_eq!(run.judgement.baseline.unwrap().stale, ["k"]);
    }
}

#[test]
fn saving_keeps_what_the_run_could_not_speak_for() {
    let devices = |now: Sketch| {
        let run = now.conclude();
        let mut baseline = archsweep_judge::gate::baseline_of(&run).0;
        let reduced = archsweep_judge::gate::inherit(&mut baseline, saved(&sketch(SPLIT)), &run);
        (baseline.cases["k"].cells.len(), reduced.len())
    };
    let part = || sketch(&SPLIT[..1]);
    assert_eq!(devices(part()), (1, 1));
    let (mut interrupted, mut narrowed) = (part(), part());
    interrupted.ended(SPLIT[1].0, Status::NotRun, "its agent was lost");
    narrowed.results.suite.request.scope.pools.push("old".into());
    assert_eq!([devices(interrupted), devices(narrowed)], [(2, 0); 2]);
}

#[test]
fn nothing_untested_turns_green() {
    let ended = |status| {
        let mut sketch = sketch(&[]);
        sketch.ended("", status, "error: no");
        sketch
    };
    let good = sketch(&[("", &[1.0])]);
    assert_eq!(gist(&against(&good, ended(Status::NotRun))), "incomplete");
    let broken = || ended(Status::BuildFailed);
    assert_eq!(gist(&against(&broken(), broken())), "incomplete; known fails");
    assert_eq!(gist(&against(&broken(), sketch(&[("", &[1.0])]))), "incomplete");
    assert_eq!(gist(&against(&broken(), ended(Status::Fault))), "differences; new fails");

    let inexact = |rules: fn(&mut Sketch) -> Output| {
        let mut sketch = sketch_with(rules, &[]);
        sketch.ran("kind=reference", &[floats(&[1.0])]).outcome.kernel_mut().open =
            Some(vec![archsweep_model::Openness::Fusable]);
        sketch
    };
    assert_eq!(gist(&against(&inexact(loose), sketch(&[("", &[1.0])]))), "incomplete");
    assert_eq!(gist(&against(&inexact(loose), inexact(loose))), "consistent");
    assert_eq!(gist(&against(&inexact(checked), inexact(checked))), "incomplete");
}

#[test]
fn a_device_that_an_upgrade_loses_is_a_finding() {
    let mut now = sketch(&[("cc=8.0 toolkit=13.0", &[2.0])]);
    now.ended("cc=7.0 toolkit=13.0", Status::Unsupported, "toolkit 13.0 cannot build for sm_70");
    let run = against(&sketch(SPLIT), now);
    assert_eq!(gist(&run), "differences; new fails baseline");
    assert_eq!(run.findings[0].cause.as_str(), "unsupported");
}

#[test]
fn a_program_that_skips_itself_is_told_from_one_that_is_lost() {
    // Each cell has the same reason. The driver runs CUDA up to 13.0.
    let program = |skip_exit, status, cells: &[(&str, bool)]| {
        let mut sketch = sketch(&[]);
        let case = &mut sketch.results.suite.cases[0];
        let invocation = Invocation { gpu: true, skip_exit, ..Invocation::default() }.into();
        let sources = case.sources().clone();
        case.body = Body::Program(Program { sources, recipe: Arc::default(), invocation });
        for &(at, is_started) in cells {
            sketch.ended(at, status, "its `skip_exit`");
            let run = ProgramRun {
                software: None,
                libraries: vec![],
                error_check: ErrorCheck::Driver,
                layouts: vec![],
                timings: vec![],
                repeats_ms: 0,
                recording: None,
            };
            if is_started {
                sketch.results.cells.last_mut().unwrap().outcome.ran = Ran::Program(run.into());
            }
        }
        sketch
    };
    let summaries = |skip_exit| {
        let cells = [("cc=7.0", false), ("cc=8.0", true), ("cc=9.0 toolkit=13.1", true)];
        let [before, now] =
            [Status::Ok, Status::Unsupported].map(|it| program(skip_exit, it, &cells));
        Vec::from_iter(
            against(&before, now).findings.into_iter().map(|it| it.explanation.unwrap().summary),
        )
    };
    assert_eq!(
        summaries(Some(77)),
        [
            "It ran on GPU-7.0 (7.0) before the upgrade, and cannot after it.",
            "It ran on GPU-8.0 (8.0) before, and now exits with its `skip_exit`.",
            "It ran on GPU-9.0 (9.0) before, and now skips itself or has PTX that the driver refuses.",
        ]
    );
    let [all] = &summaries(None)[..] else { panic!() };
    assert!(all.ends_with("GPU-9.0 (9.0) before the upgrade, and cannot after it."), "{all}");
}

#[test]
fn merging_is_the_same_in_any_order_and_refuses_a_conflict() {
    let [a, b] = [0, 1].map(|it| saved(&sketch(&SPLIT[it..=it])));
    let merged = merge(a.clone(), b.clone()).unwrap();
    assert_eq!(merged.cases["k"].cells.len(), 2);
    assert_eq!(
        archsweep_formats::baseline_file::to_text(
            &merge(merge(b, a.clone()).unwrap(), a.clone()).unwrap()
        ),
        archsweep_formats::baseline_file::to_text(&merged)
    );
    let other = saved(&sketch(&[(SPLIT[0].0, &[7.0])]));
    assert!(merge(a, other).unwrap_err().contains("other results for `k` on GPU-7.0"));
}

#[test]
fn any_names_survive_the_text_and_no_damage_to_it_panics() {
    let mut sketch = sketch(SPLIT);
    sketch.results.suite.cases[0].name = "a.\"b\" 'é' \\ [x]".into();
    let text = archsweep_formats::baseline_file::to_text(&saved(&sketch));
    assert_eq!(text.lines().filter(|it| it.starts_with("  {")).count(), 2);
    assert_eq!(
        archsweep_formats::baseline_file::from_text("b", &text.replace('\n', "\r\n")),
        Ok(saved(&sketch))
    );
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut bytes = text.clone().into_bytes();
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        let damaged = String::from_utf8_lossy(&bytes);
        match archsweep_formats::baseline_file::from_text("b", &damaged) {
            Ok(_) => assert!(damaged.parse::<toml::Table>().is_ok(), "{damaged}"),
            Err(error) => assert!(error.starts_with("b:"), "{error}"),
        }
    }
    // A formatter may give each cell a table of its own.
    let tables = toml::to_string_pretty(&text.parse::<toml::Table>().unwrap()).unwrap();
    assert!(tables.contains("cells]]"));
    assert_eq!(archsweep_formats::baseline_file::from_text("b", &tables), Ok(saved(&sketch)));
    let newer =
        archsweep_formats::baseline_file::from_text("b", "format = 2\nother = 1").unwrap_err();
    assert!(newer.contains("has format 2"), "{newer}");
}
