//! The JSON report. Its names are a promise to scripts: add to them, never rename them.

use std::{
    collections::BTreeSet,
    io::{
        BufWriter, Write, {self},
    },
};

use archsweep_model::{
    AgainstBaseline, Arch, Capability, CellId, CellResult, Check, Compiler, Counts, Details,
    DeviceCode, DeviceKind, Digest, ErrorCheck, Figures, Finding, Gap, Hazard, Note, Openness,
    Overrun, PlannedCell, ProgramKernels, Release, Results, Run, Selection, Stamp, Status, Target,
    Timings, Upgrade, Verdict, WaiverUse, Work,
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, Serializer};

use crate::{
    experiments,
    forms::{Shown, shown},
    inspected::{Inspection, inspect},
    overview::{CaseCounts, Entry, Overview},
    reference,
    steps::Step,
    words,
};

pub(crate) const FORMAT: u32 = 1;

/// Writes the whole run, a cell at a time.
pub fn json(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let (results, judgement) = (&run.results, &run.judgement);
    let ran = !results.suite.is_inspection();
    let overview = Overview::of(run);
    let report = Report {
        format: FORMAT,
        run: Header::of(run),
        summary: Totals::of(&overview),
        cells: ran.then_some(Cells(results)),
        inspection: (!ran).then(|| inspect(results)),
        findings: overview.findings.iter().map(Found::of).collect(),
        experiments: ran.then(|| experiments::listed(run)),
        notes: ran.then(|| shown(&run.notes)),
        flag_notes: flag_notes(results),
        programs: shown(&run.programs),
        gaps: shown(&crate::told_gaps(run)),
        baseline: shown(&judgement.baseline),
        waivers: shown(&judgement.waivers),
        upgrades: shown(&judgement.upgrades),
    };
    let mut out = BufWriter::with_capacity(256 << 10, out);
    serde_json::to_writer_pretty(&mut out, &report)?;
    writeln!(out)?;
    out.flush()
}

/// The schema of what [`json`] writes. Its objects are open, because later releases add fields.
pub fn report_schema() -> serde_json::Value {
    let generator = SchemaSettings::draft07().for_serialize().into_generator();
    generator.into_root_schema_for::<Report>().to_value()
}

#[derive(Serialize, JsonSchema)]
#[schemars(title = "archsweep report")]
struct Report<'a> {
    #[schemars(extend("const" = FORMAT))]
    format: u32,
    run: Header<'a>,
    summary: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Vec<Cell<'a>>")]
    cells: Option<Cells<'a>>,
    /// In place of the cells, if nothing was run
    #[serde(skip_serializing_if = "Option::is_none")]
    inspection: Option<Inspection<'a>>,
    findings: Vec<Found<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    experiments: Option<Vec<experiments::Experiment<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<Shown<Vec<Note>>>,
    flag_notes: BTreeSet<&'a str>,
    /// The kernels inside each program that was recorded.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    programs: Shown<Vec<ProgramKernels>>,
    /// What was asked for and not covered
    gaps: Shown<Vec<Gap>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Shown<Option<AgainstBaseline>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    waivers: Shown<Vec<WaiverUse>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    upgrades: Shown<Vec<Upgrade>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Header<'a> {
    id: &'a str,
    suite: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    command: &'a str,
    verdict: Verdict,
    started: String,
    duration_ms: u64,
    stopped: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Shown<Option<Selection>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hunt: Option<crate::hunt::Search<'a>>,
    builds: Builds,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<&'a str>,
}

impl<'a> Header<'a> {
    pub fn of(run: &'a Run) -> Self {
        let summary = &run.summary;
        Self {
            id: &summary.id,
            suite: &run.results.suite.name,
            command: &run.results.suite.request.command,
            verdict: summary.verdict,
            started: words::moment(summary.started_ms),
            duration_ms: summary.finished_ms.saturating_sub(summary.started_ms),
            stopped: summary.stopped.as_deref(),
            selection: shown(&run.results.suite.selection()),
            hunt: run.results.suite.request.hunt.as_deref().map(crate::hunt::Search::of),
            builds: Builds::of(&run.results),
            reference: reference::limits(&run.results.plan),
        }
    }
}

/// What the other formats say first.
#[derive(Serialize, JsonSchema)]
struct Totals {
    headline: String,
    #[serde(flatten)]
    counts: Shown<Counts>,
    cases: CaseCounts,
}

impl Totals {
    fn of(overview: &Overview) -> Self {
        Self {
            headline: overview.headline(),
            counts: shown(&overview.counts),
            cases: overview.case_counts,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Found<'a> {
    #[serde(flatten)]
    finding: Shown<Finding>,
    /// What to do about it
    steps: &'a [Step],
}

impl<'a> Found<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        Self { finding: shown(entry.finding), steps: &entry.steps }
    }
}

/// Builds that are neither compiled nor cached are prebuilt images, or were never tried.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Builds {
    total: usize,
    pub compiled: usize,
    pub cached: usize,
}

impl Builds {
    pub fn of(results: &Results) -> Self {
        let builds = results.plan.builds.iter().zip(&results.builds);
        let done = builds.filter(|it| it.0.compiler.is_some()).filter_map(|it| it.1.as_ref());
        let tried = done.clone().filter(|build| match &build.result {
            Ok(_) => true,
            Err(failure) => failure.status == Status::BuildFailed,
        });
        Self {
            total: results.plan.builds.len(),
            compiled: tried.filter(|build| !build.cached).count(),
            cached: done.filter(|build| build.cached).count(),
        }
    }
}

/// What was said of flags that did not reach the compiler as written.
pub(crate) fn flag_notes(results: &Results) -> BTreeSet<&str> {
    let artifacts = results.builds.iter().flatten().filter_map(|build| build.result.as_ref().ok());
    artifacts.flat_map(|artifact| &artifact.log().flag_notes).map(String::as_str).collect()
}

#[derive(Serialize, JsonSchema)]
struct Cell<'a> {
    id: CellId,
    case: &'a str,
    toolkit: Option<Release>,
    toolkit_version: Option<&'a str>,
    compiler: Option<Compiler>,
    flags: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_compiler: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<&'a str>,
    target: Target,
    built_for: Option<Arch>,
    device: CellDevice<'a>,
    status: Status,
    reason: Option<&'a str>,
    /// For each output, the BLAKE3 of each distinct array of the repeats
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "std::collections::BTreeMap<String, Vec<Digest>>")]
    outputs: Vec<(&'a str, &'a [Digest])>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    overruns: Shown<Vec<Overrun>>,
    resources: Shown<Option<Figures>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    device_debug: bool,
    same_as: Option<CellId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<OfProgram<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hazard_check: Shown<Option<Check>>,
    #[serde(flatten)]
    reference: Option<OnReference<'a>>,
}

/// What a program's build really made, and what its run loaded.
#[derive(Serialize, JsonSchema)]
struct OfProgram<'a> {
    compiled_by: Shown<Vec<Stamp>>,
    code: Shown<Vec<DeviceCode>>,
    libraries: &'a [String],
    /// In an environment, the version of the driver and of each CUDA library that was loaded
    #[serde(skip_serializing_if = "Option::is_none")]
    versions: Option<&'a std::collections::BTreeMap<String, String>>,
    error_check: Option<ErrorCheck>,
    timings: Shown<Vec<Timings>>,
}

/// What only the cells of reference devices have.
#[derive(Serialize, JsonSchema)]
struct OnReference<'a> {
    exact: bool,
    open: &'a [Openness],
    hazards: Shown<Vec<Hazard>>,
}

#[derive(Serialize, JsonSchema)]
struct CellDevice<'a> {
    kind: DeviceKind,
    name: &'a str,
    compute_capability: Capability,
    driver: &'a str,
    uuid: Option<&'a str>,
    host: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Shown<Option<Details>>,
}

fn as_map<S: Serializer>(pairs: &[(&str, &[Digest])], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

#[derive(Serialize)]
struct Cells<'a>(#[serde(serialize_with = "cells")] &'a Results);

fn cells<S: Serializer>(results: &Results, serializer: S) -> Result<S::Ok, S::Error> {
    use serde::ser::{Error, SerializeSeq};

    let output_names: Vec<Vec<String>> = (results.suite.cases.iter())
        .map(|case| case.outputs().into_iter().map(|(name, _)| name).collect())
        .collect();
    let mut sequence = serializer.serialize_seq(None)?;
    for (id, (planned, result)) in (0..).zip(results.plan.cells.iter().zip(&results.cells)) {
        let cell = cell(results, &output_names, id, planned, result)
            .ok_or_else(|| S::Error::custom(format!("the run's record of cell {id} is damaged")))?;
        sequence.serialize_element(&cell)?;
    }
    sequence.end()
}

fn cell<'a>(
    results: &'a Results,
    output_names: &'a [Vec<String>],
    id: CellId,
    planned: &'a PlannedCell,
    result: &'a CellResult,
) -> Option<Cell<'a>> {
    let (plan, outcome) = (&results.plan, &result.outcome);
    let case = results.suite.cases.get(planned.case as usize)?;
    let class = plan.classes.get(planned.class as usize)?;
    let device = result.device.and_then(|index| results.devices.get(index as usize));
    let build = match planned.work {
        Work::Build(build) => Some(build as usize),
        Work::Impossible { .. } => None,
    };
    let compiler = build.and_then(|it| plan.compilers.get(plan.builds.get(it)?.compiler? as usize));
    let package = results.artifact(id).and_then(|it| it.package());
    let outputs = output_names[planned.case as usize].iter().zip(&outcome.outputs);
    Some(Cell {
        id,
        case: &case.name,
        toolkit: planned.toolkit,
        toolkit_version: compiler.map(|it| &*it.version),
        compiler: compiler.map(|it| it.compiler),
        flags: &case.matrix.flags.get(planned.flags as usize)?.name,
        host_compiler: planned
            .host_compiler
            .and_then(|it| Some(&**case.matrix.host_compilers.get(it as usize)?)),
        environment: case.matrix.environment(planned.environment).map(|it| &*it.name),
        target: planned.target,
        built_for: planned.built_for,
        device: CellDevice {
            kind: class.kind,
            name: &class.name,
            compute_capability: class.compute_capability,
            driver: &class.driver,
            details: shown(&device.map(|it| &*it.details).filter(|it| **it != Details::default())),
            uuid: device.map(|it| &*it.uuid).or(planned.uuid()),
            host: device.map(|it| &*it.host),
        },
        status: outcome.status,
        // The compiler's whole text stands once, in the finding.
        reason: outcome.reason.as_deref().map(|reason| match outcome.status {
            Status::BuildFailed => words::gist(reason),
            _ => reason,
        }),
        outputs: outputs.map(|(name, output)| (&**name, &*output.digests)).collect(),
        overruns: shown(&outcome.kernel().overruns),
        resources: shown(&Figures::of(results, id)),
        device_debug: results.artifact(id).is_some_and(|it| it.is_device_debug()),
        same_as: result.same_as,
        hazard_check: shown(&outcome.kernel().check),
        program: package.map(|package| OfProgram {
            compiled_by: shown(&package.stamps),
            code: shown(&package.code),
            libraries: outcome.program().map_or(&[], |it| &it.libraries),
            versions: outcome.program().and_then(|it| Some(&it.software.as_ref()?.versions)),
            error_check: outcome.program().map(|it| it.error_check),
            timings: outcome.program().map_or(Vec::new(), |it| shown(&it.timings)),
        }),
        reference: (class.kind == DeviceKind::Reference && case.kernel().is_some()).then(|| {
            OnReference {
                exact: outcome.exact() == Some(true),
                open: outcome.kernel().open.as_deref().unwrap_or_default(),
                hazards: shown(&outcome.hazards),
            }
        }),
    })
}
