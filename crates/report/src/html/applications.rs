//! What the page of an application shows: its kernels, and how its runs drift apart.

use std::collections::{BTreeSet, HashMap};

use archsweep_compare::growth::{self, Growth};
use archsweep_model::{
    Accuracy, Arrays, Case, Cause, CellId, Digest, JudgedKernel, KernelVerdict, Run, list_lines,
    words::short_name,
};
use serde::Serialize;

use super::source::{self, Excerpt};
use crate::{findings, programs};

const MOST_POINTS: usize = 240;
const MOST_LINES: usize = 12;

#[derive(Serialize)]
pub(super) struct Application<'a> {
    case: &'a str,
    lead: String,
    first_launch: Option<u64>,
    /// The launches whose findings fail the run, each with its kernel, in their order.
    failing_launches: Vec<(u64, String)>,
    /// The gravest first.
    kernels: Vec<Kernel<'a>>,
    plots: Vec<Plot>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: String,
    signature: &'a str,
    launches: u64,
    compared: u64,
    verdict: KernelVerdict,
    cause: Option<Cause>,
    detail: Option<&'a str>,
    at: String,
    source: Vec<Excerpt>,
    /// For each side its condition, and its largest and its mean error in ULP.
    accuracy: Vec<[String; 3]>,
}

#[derive(Serialize)]
struct Plot {
    /// `None` for the plot of memory.
    output: Option<String>,
    cells: [CellId; 2],
    points: Vec<(u64, f64)>,
}

pub(super) fn of<'a>(
    run: &'a Run,
    blobs: &dyn Arrays,
    reader: &mut source::Reader,
) -> Vec<Application<'a>> {
    let recorded = run.programs.iter().filter(|it| !it.kernels.is_empty());
    let recorded = HashMap::<_, _>::from_iter(recorded.map(|it| (&it.case, it)));
    let cases = run.results.suite.cases.iter().zip(run.results.cells_by_case());
    let application = |(case, cells): (&'a Case, Vec<CellId>)| {
        let program = recorded.get(&case.name).copied();
        // Digests also differ by chance, so memory is plotted only once a difference has been shown.
        let first_launch = program.and_then(|it| Some(it.first_difference.as_ref()?.launch));
        let in_memory = first_launch.and_then(|_| growth::in_memory(&run.results, &cells, blobs));
        let in_text = growth::in_text(&run.results, case, &cells, blobs);
        let plots = Vec::from_iter(in_memory.into_iter().chain(in_text).map(plot));
        if program.is_none() && plots.is_empty() {
            return None;
        }
        let mut kernels = Vec::from_iter(program.iter().flat_map(|it| &it.kernels));
        kernels.sort_by_key(|it| std::cmp::Reverse(it.verdict));
        Some(Application {
            case: &case.name,
            lead: program.map_or("No kernel of it was recorded.".to_owned(), programs::lead),
            first_launch,
            failing_launches: failing_launches(run, case),
            kernels: kernels.into_iter().map(|it| kernel(run, case, it, reader)).collect(),
            plots,
        })
    };
    cases.filter(|it| it.0.program().is_some()).filter_map(application).collect()
}

fn failing_launches(run: &Run, case: &Case) -> Vec<(u64, String)> {
    let own = run.findings.iter().filter(|it| it.case == case.name && it.fails());
    let launches =
        own.filter_map(|it| Some((it.replayed.as_ref()?.number, short_name(it.kernel.as_ref()?))));
    BTreeSet::from_iter(launches).into_iter().collect()
}

fn kernel<'a>(
    run: &Run,
    case: &Case,
    judged: &'a JudgedKernel,
    reader: &mut source::Reader,
) -> Kernel<'a> {
    let own = run.findings.iter().filter(|it| {
        judged.verdict == KernelVerdict::Differs
            && it.case == case.name
            && it.own_kernel() == Some(&judged.name)
    });
    let mut lines = Vec::from_iter(own.flat_map(source::lines_of).chain(&judged.lines).cloned());
    lines.sort();
    lines.dedup();
    let side = |(when, it): &(String, Accuracy)| {
        [when.clone(), findings::ulp(it.max_ulp), findings::ulp(it.rms_ulp)]
    };
    Kernel {
        name: short_name(&judged.name),
        signature: &judged.signature,
        launches: judged.launches,
        compared: judged.compared,
        verdict: judged.verdict,
        cause: judged.cause,
        detail: judged.detail.as_deref(),
        at: list_lines(&lines, MOST_LINES),
        source: reader.around(case, &lines),
        accuracy: judged.accuracy.iter().map(side).collect(),
    }
}

/// Of each stretch of points, the first that is highest.
fn plot(Growth { output, cells, points }: Growth) -> Plot {
    let stretches = points.chunks(points.len().div_ceil(MOST_POINTS).max(1));
    let highest =
        |it: &[(u64, f64)]| it.iter().copied().reduce(|a, b| if b.1 > a.1 { b } else { a });
    Plot { output, cells, points: stretches.filter_map(highest).collect() }
}

pub(super) fn blobs(run: &Run) -> impl Iterator<Item = Digest> {
    let cases = run.results.suite.cases.iter().zip(run.results.cells_by_case());
    cases.flat_map(|(case, cells)| growth::blobs(&run.results, case, &cells))
}
