//! All of a run but its summary, as it is stored.

use std::sync::Arc;

use archsweep_formats::{As, Table};
use archsweep_model::{
    BuildOutcome, Capability, CellResult, CompilerId, Device, DeviceClass, Finding, Gap, Judgement,
    Note, Plan, PlannedBuild, PlannedCell, ProgramKernels, Results, Run, Suite, Summary,
    TrialResult,
};
use serde::{Deserialize, Serialize};

use super::texts::{
    List, Read, {self},
};

/// The lists that hold shared texts have one type for writing and another for reading.
#[derive(Serialize, Deserialize)]
pub struct Body<S, PlannedCells, Builds, Cells, Findings> {
    suite: S,
    texts: Vec<Arc<str>>,
    compilers: As<Vec<CompilerId>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    targeted: Vec<Vec<Capability>>,
    classes: As<Vec<DeviceClass>>,
    planned_builds: As<Vec<PlannedBuild>>,
    planned_cells: List<PlannedCells>,
    devices: As<Vec<Device>>,
    builds: List<Builds>,
    cells: List<Cells>,
    findings: List<Findings>,
    notes: As<Vec<Note>>,
    gaps: As<Vec<Gap>>,
    #[serde(default)]
    experiments: As<Vec<TrialResult>>,
    #[serde(default)]
    judgement: As<Judgement>,
    #[serde(default)]
    programs: As<Vec<ProgramKernels>>,
}

type ReadBody =
    Body<As<Suite>, Read<PlannedCell>, Read<Option<BuildOutcome>>, Read<CellResult>, Read<Finding>>;

pub fn store(run: &Run) -> impl Serialize {
    let Results { suite, plan, devices, builds, cells } = &run.results;
    let mut table = Table::default();
    Body {
        suite: As(suite),
        compilers: As(plan.compilers.clone()),
        targeted: plan.targeted.clone(),
        classes: As(plan.classes.clone()),
        planned_builds: As(plan.builds.clone()),
        planned_cells: texts::store(&plan.cells, &mut table),
        devices: As(devices.clone()),
        builds: texts::store(builds, &mut table),
        cells: texts::store(cells, &mut table),
        findings: texts::store(&run.findings, &mut table),
        texts: table.values,
        notes: As(run.notes.clone()),
        gaps: As(run.gaps.clone()),
        experiments: As(run.experiments.clone()),
        judgement: As(run.judgement.clone()),
        programs: As(run.programs.clone()),
    }
}

pub fn restore(summary: Summary, body: ReadBody) -> Result<Run, String> {
    let results = Results {
        suite: body.suite.0,
        plan: Plan {
            compilers: body.compilers.0,
            targeted: body.targeted,
            classes: body.classes.0,
            builds: body.planned_builds.0,
            cells: body.planned_cells.restore(&body.texts)?,
        },
        devices: body.devices.0,
        builds: body.builds.restore(&body.texts)?,
        cells: body.cells.restore(&body.texts)?,
    };
    Ok(Run {
        summary,
        results,
        findings: body.findings.restore(&body.texts)?,
        notes: body.notes.0,
        gaps: body.gaps.0,
        experiments: body.experiments.0,
        judgement: body.judgement.0,
        programs: body.programs.0,
    })
}
