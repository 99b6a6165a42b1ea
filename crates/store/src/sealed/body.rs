//! All of a run but its summary, as it is stored.

use std::{borrow::Cow, sync::Arc};

use archsweep_model::{
    Capability,
    build::{BuildOutcome, CompilerId},
    compact::CompactSuite,
    experiment::TrialResult,
    finding::{Finding, Note},
    fleet::{Device, DeviceClass},
    gap::Gap,
    judgement::Judgement,
    plan::{Plan, PlannedBuild, PlannedCell},
    run::{CellResult, Results, Run, Summary},
    table::Table,
};
use serde::{Deserialize, Serialize};

use super::texts::{
    List, {self},
};

/// The lists that hold shared texts have one type for writing and another for reading.
#[derive(Serialize, Deserialize)]
pub struct Body<'a, PlannedCells, Builds, Cells, Findings> {
    suite: CompactSuite,
    texts: Vec<Arc<str>>,
    compilers: Cow<'a, [CompilerId]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    targeted: Cow<'a, [Vec<Capability>]>,
    classes: Cow<'a, [DeviceClass]>,
    planned_builds: Cow<'a, [PlannedBuild]>,
    planned_cells: List<PlannedCells>,
    devices: Cow<'a, [Device]>,
    builds: List<Builds>,
    cells: List<Cells>,
    findings: List<Findings>,
    notes: Cow<'a, [Note]>,
    gaps: Cow<'a, [Gap]>,
    #[serde(default)]
    experiments: Cow<'a, [TrialResult]>,
    #[serde(default)]
    judgement: Cow<'a, Judgement>,
}

type ReadBody =
    Body<'static, Vec<PlannedCell>, Vec<Option<BuildOutcome>>, Vec<CellResult>, Vec<Finding>>;

pub fn store(run: &Run) -> impl Serialize {
    let Results { suite, plan, devices, builds, cells } = &run.results;
    let mut table = Table::default();
    Body {
        suite: CompactSuite::new(suite),
        compilers: Cow::from(&plan.compilers),
        targeted: Cow::from(&plan.targeted),
        classes: Cow::from(&plan.classes),
        planned_builds: Cow::from(&plan.builds),
        planned_cells: texts::store(&plan.cells, &mut table),
        devices: Cow::from(devices),
        builds: texts::store(builds, &mut table),
        cells: texts::store(cells, &mut table),
        findings: texts::store(&run.findings, &mut table),
        texts: table.values,
        notes: Cow::from(&run.notes),
        gaps: Cow::from(&run.gaps),
        experiments: Cow::from(&run.experiments),
        judgement: Cow::Borrowed(&run.judgement),
    }
}

pub fn restore(summary: Summary, body: ReadBody) -> Result<Run, String> {
    let results = Results {
        suite: body.suite.restore()?,
        plan: Plan {
            compilers: body.compilers.into_owned(),
            targeted: body.targeted.into_owned(),
            classes: body.classes.into_owned(),
            builds: body.planned_builds.into_owned(),
            cells: body.planned_cells.restore(&body.texts)?,
        },
        devices: body.devices.into_owned(),
        builds: body.builds.restore(&body.texts)?,
        cells: body.cells.restore(&body.texts)?,
    };
    Ok(Run {
        summary,
        results,
        findings: body.findings.restore(&body.texts)?,
        notes: body.notes.into_owned(),
        gaps: body.gaps.into_owned(),
        experiments: body.experiments.into_owned(),
        judgement: body.judgement.into_owned(),
    })
}
