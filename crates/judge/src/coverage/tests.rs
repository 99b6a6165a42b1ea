//! Each way for a run with no finding to be incomplete.

use std::sync::Arc;

use archsweep_model::{
    Case, CellResult, Comparison, Compiler, Digest, ElementType, Exclusion, FlagSet, GapKind,
    Header, Matrix, Observed, Openness, Outcome, PlannedCell, Results, Run, Status, Verdict,
};
use archsweep_suite::plan::Planner;
use archsweep_testkit::small_suites::*;

use crate::verdict::conclude;

/// Every cell that can run ends with `status`.
fn run(case: Case, toolkits: &str, capabilities: &str, status: Status) -> Run {
    let devices: Vec<_> = capabilities.split_whitespace().map(|it| device(it, it)).collect();
    let suite = suite(vec![case]);
    let plan = Planner::resume(Arc::clone(&suite), &nvrtc(toolkits), &devices).unwrap().into_plan();
    let result = |cell: &PlannedCell| CellResult {
        outcome: cell.settled().unwrap_or_else(|| Outcome::without_output(status, "it ended so")),
        device: None,
        same_as: None,
    };
    let cells = plan.cells.iter().map(result).collect();
    let builds = vec![None; plan.builds.len()];
    let results = Results { suite: (*suite).clone(), plan, devices, builds, cells };
    judge(results)
}

fn judge(results: Results) -> Run {
    let header = Header { id: "1".to_owned(), started_ms: 0, finished_ms: 0, stopped: None };
    let (comparison, experiments) = (Comparison::default(), Vec::new());
    conclude(Observed { header, results, comparison, experiments }, Default::default(), &NoArrays)
}

struct NoArrays;

impl archsweep_model::Arrays for NoArrays {
    fn open(&self, _: Digest) -> std::io::Result<Box<dyn std::io::Read + '_>> {
        Err(std::io::ErrorKind::NotFound.into())
    }
}

fn blocking(run: &Run) -> Vec<(GapKind, &str)> {
    let gaps: Vec<_> =
        run.gaps.iter().filter(|it| it.blocks).map(|it| (it.kind, &*it.reason)).collect();
    let verdict = if gaps.is_empty() { Verdict::Consistent } else { Verdict::Incomplete };
    assert_eq!(run.summary.verdict, verdict);
    gaps
}

fn kinds(run: &Run) -> Vec<GapKind> {
    blocking(run).into_iter().map(|(kind, _)| kind).collect()
}

fn plain() -> Case {
    case("k.cu", Matrix::default())
}

const BOTH: &str = "12.4.127 13.0.88";

#[test]
fn a_cell_that_did_not_run() {
    assert_eq!(blocking(&run(plain(), BOTH, "9.0", Status::Ok)), []);
    assert_eq!(
        blocking(&run(plain(), BOTH, "9.0", Status::NotRun)),
        [(GapKind::NotRun, "it ended so")]
    );
}

#[test]
fn one_cell_needs_an_expected_output() {
    assert_eq!(kinds(&run(plain(), "13.0.88", "9.0", Status::Ok)), [GapKind::NothingToCompare]);
    let mut judged = plain();
    judged.kernel_mut().unwrap().launch =
        Arc::new(launch(vec![output(ElementType::U8, Some(Digest::of(b"1")))]));
    assert_eq!(kinds(&run(judged, "13.0.88", "9.0", Status::Ok)), []);
}

#[test]
fn a_lost_device_hides_no_unchecked_output() {
    let mut swept = case("k.cu", Matrix { every_device: true, ..Matrix::default() });
    swept.kernel_mut().unwrap().launch =
        Arc::new(launch(vec![output(ElementType::U8, Some(Digest::of(b"1")))]));
    let mut results = run(swept, "13.0.88", "7.5 8.0 9.0", Status::Ok).results;
    results
        .cells
        .iter_mut()
        .for_each(|it| it.outcome.kernel_mut().open = Some(vec![Openness::Clock]));
    results.cells[0].outcome = Outcome::without_output(Status::NotRun, "its agent was lost");
    let gaps = judge(results).gaps;
    let gaps = Vec::from_iter(gaps.iter().map(|it| (it.kind, it.cells, it.blocks)));
    assert_eq!(gaps, [(GapKind::NotRun, 1, true), (GapKind::NothingToCompare, 2, true)]);
}

#[test]
fn something_named_is_missing() {
    let matrix = Matrix { toolkits: Some(list("12.4 12.6 13.0")), ..Matrix::default() };
    assert_eq!(kinds(&run(case("k.cu", matrix), BOTH, "9.0", Status::Ok)), [GapKind::NotRun]);
    let matrix = Matrix { compute_capabilities: Some(list("8.0 9.0")), ..Matrix::default() };
    assert_eq!(
        blocking(&run(case("k.cu", matrix), BOTH, "9.0", Status::Ok)),
        [(GapKind::Missing, "no device of compute capability 8.0 was on offer")]
    );
}

#[test]
fn a_case_with_no_cell_is_told_why() {
    let changed = |mut case: Case, change: &dyn Fn(&mut Case)| {
        change(&mut case);
        case
    };
    let excluding = |source| {
        let rule = Exclusion { flags: Some("default".to_owned()), ..Exclusion::default() };
        case(source, Matrix { exclude: vec![rule], ..Matrix::default() })
    };
    let old = case("k.cu", Matrix { compute_capabilities: Some(list("7.5")), ..Matrix::default() });
    let large = |it: &mut Case| it.requires.memory_bytes = Some(32 << 30);
    let new = |it: &mut Case| it.requires.compute_capability = "9.0".parse().ok();
    let by_nvcc = |it: &mut Case| it.kernel_mut().unwrap().compiler = Some(Compiler::Nvcc);
    for (case, toolkits, capabilities, reason) in [
        (plain(), BOTH, "", "no device was on offer"),
        (plain(), "", "9.0", "no toolkit was on offer"),
        (changed(plain(), &by_nvcc), BOTH, "9.0", "no toolkit with nvcc"),
        (changed(plain(), &new), BOTH, "7.5", "compute capability 9.0 or above"),
        (changed(old, &new), BOTH, "7.5 9.0", "both the matrix and `requires`"),
        (changed(plain(), &large), BOTH, "9.0", "has the 32.0 GiB"),
        (excluding("k.cu"), BOTH, "9.0", "`exclude` leaves no cell"),
        (excluding("k.cubin"), "", "9.0", "`exclude` leaves no cell"),
        (changed(excluding("k.cu"), &large), BOTH, "9.0", "`exclude`, and the 32.0 GiB"),
    ] {
        let run = run(case, toolkits, capabilities, Status::Ok);
        let [(GapKind::Missing, said)] = blocking(&run)[..] else { panic!("{:?}", run.gaps) };
        assert!(said.contains(reason), "{said}");
        assert_eq!(super::unplanned(&run.results.suite, &run.results.plan).into_list(), run.gaps);
    }
}

#[test]
fn an_uncovered_slice_blocks_unless_allowed() {
    let target = Matrix { targets: list("native sm_80"), ..Matrix::default() };
    let toolkit = Matrix { toolkits: Some(list("12.4 13.0")), ..Matrix::default() };
    for (matrix, capabilities, reason) in [
        (target, "9.0", "nothing could run for target sm_80"),
        (Matrix::default(), "3.5 9.0", "nothing could run on compute capability 3.5"),
        (toolkit, "7.0 9.0", "toolkit 13.0 was not tested on compute capability 7.0"),
    ] {
        let strict = run(case("k.cu", matrix.clone()), BOTH, capabilities, Status::Ok);
        assert_eq!(blocking(&strict), [(GapKind::Uncovered, reason)]);
        let allowing = case("k.cu", Matrix { allow_unsupported: true, ..matrix });
        let lenient = run(allowing, BOTH, capabilities, Status::Ok);
        assert_eq!(blocking(&lenient), []);
        assert_eq!(lenient.gaps.len(), strict.gaps.len(), "it is still reported");
    }
}

#[test]
fn a_flag_set_that_ran_nowhere_is_a_gap_unless_it_is_a_control() {
    let sets = ["default", "odd"].map(|it| FlagSet { name: it.to_owned(), flags: Vec::new() });
    let gaps = |matrix: Matrix| {
        let case = case("k.cu", Matrix { flags: sets.to_vec(), ..matrix });
        let mut results = run(case, BOTH, "9.0", Status::Ok).results;
        for (planned, result) in results.plan.cells.iter().zip(&mut results.cells) {
            if results.suite.cases[0].matrix.coordinates(planned).flags == "odd" {
                result.outcome = Outcome::without_output(Status::Unsupported, "no such flag");
            }
        }
        Vec::from_iter(blocking(&judge(results)).into_iter().map(|it| it.1.to_owned()))
    };
    assert_eq!(gaps(Matrix::default()), ["nothing could run with the flag set `odd`"]);
    assert_eq!(gaps(Matrix { allow_unsupported: true, ..Matrix::default() }), [""; 0]);
    let controls = vec![Exclusion { flags: Some("odd".to_owned()), ..Exclusion::default() }];
    assert_eq!(gaps(Matrix { controls, ..Matrix::default() }), [""; 0]);
}

#[test]
fn an_unnamed_toolkit_need_not_cover_every_capability() {
    assert_eq!(blocking(&run(plain(), BOTH, "7.0 9.0", Status::Ok)), []);
}

#[test]
fn allowing_unsupported_cells_never_passes_a_case_that_ran_nowhere() {
    let allowing = case("k.cu", Matrix { allow_unsupported: true, ..Matrix::default() });
    assert_eq!(kinds(&run(allowing, BOTH, "3.5", Status::Ok)), [GapKind::NothingToCompare]);
}
