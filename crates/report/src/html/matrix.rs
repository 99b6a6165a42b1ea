//! The cells of a run in a few bytes each: what many of them share stands once.

use std::{collections::BTreeMap, io};

use archsweep_model::{
    Capability, DeviceKind, GapKind, Outcome, PlannedCell, Release, Results, Status, Target,
};
use serde::Serialize;

use crate::{
    overview::{CaseAccount, CaseState, Overview},
    words,
};

#[derive(Serialize)]
pub(super) struct Matrix<'a> {
    /// The rejected ones come last.
    cases: Vec<Row<'a>>,
    /// In the order in which they are shown.
    columns: Vec<Column<'a>>,
    endings: Vec<Ending>,
    /// For each cell, its positions in those three lists.
    cells: Vec<[usize; 3]>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    state: CaseState,
    is_covered: bool,
    /// Whether its results had nothing to be compared with.
    is_alone: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Column<'a> {
    capability: Capability,
    reference: bool,
    device: String,
    /// Keeps the suite's order.
    #[serde(skip)]
    environment_index: Option<u32>,
    environment: Option<&'a str>,
    toolkit: Option<Release>,
    /// Puts the usual flag set first.
    #[serde(skip)]
    has_flags: bool,
    flags: &'a str,
    target: Target,
    host_compiler: Option<&'a str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Ending {
    status: Status,
    inexact: bool,
    detail: String,
}

pub(super) fn of<'a>(overview: &Overview<'a>) -> io::Result<Matrix<'a>> {
    let results = &overview.run.results;
    let (mut columns, mut endings) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    let mut cells = Vec::new();
    for (id, (planned, result)) in results.plan.cells.iter().zip(&results.cells).enumerate() {
        let damaged = || io::Error::other(format!("the run's record of cell {id} is damaged"));
        columns.entry(column(results, planned).ok_or_else(damaged)?).or_default().push(id);
        endings.entry(ending(&result.outcome)).or_default().push(id);
        cells.push([planned.case as usize, 0, 0]);
    }
    for (position, ids) in columns.values().enumerate() {
        ids.iter().for_each(|&id| cells[id][1] = position);
    }
    for (position, ids) in endings.values().enumerate() {
        ids.iter().for_each(|&id| cells[id][2] = position);
    }
    let row = |CaseAccount { name, state, is_covered, gaps, .. }: &CaseAccount<'a>| Row {
        name,
        state: *state,
        is_covered: *is_covered,
        is_alone: gaps.iter().any(|it| it.blocks && it.kind == GapKind::NothingToCompare),
    };
    Ok(Matrix {
        cases: overview.cases.iter().map(row).collect(),
        columns: columns.into_keys().collect(),
        endings: endings.into_keys().collect(),
        cells,
    })
}

fn column<'a>(results: &'a Results, planned: &PlannedCell) -> Option<Column<'a>> {
    let matrix = &results.suite.cases.get(planned.case as usize)?.matrix;
    let class = results.plan.classes.get(planned.class as usize)?;
    let set = matrix.flags.get(planned.flags as usize)?;
    let reference = class.kind == DeviceKind::Reference;
    let device = match &planned.pinned {
        Some(part) if reference && planned.within.is_some() => format!("reference (CPU), {part}"),
        _ if reference => "reference (CPU)".to_owned(),
        Some(uuid) => format!("{}, driver {}, {uuid}", class.name, class.driver),
        None => format!("{}, driver {}", class.name, class.driver),
    };
    Some(Column {
        capability: class.compute_capability,
        reference,
        device,
        environment_index: planned.environment,
        environment: matrix.environment(planned.environment).map(|it| &*it.name),
        toolkit: planned.toolkit,
        has_flags: !set.flags.is_empty(),
        flags: &set.name,
        target: planned.target,
        host_compiler: planned
            .host_compiler
            .and_then(|it| Some(matrix.host_compilers.get(it as usize)?.as_str())),
    })
}

fn ending(outcome: &Outcome) -> Ending {
    let open = outcome.kernel().open.as_deref().unwrap_or_default();
    let detail = match &outcome.reason {
        Some(reason) => words::gist(reason).to_owned(),
        None if open.is_empty() => String::new(),
        None => format!("inexact: {}", words::list(open.iter().map(words::spaced), usize::MAX)),
    };
    Ending { status: outcome.status, inexact: outcome.exact() == Some(false), detail }
}
