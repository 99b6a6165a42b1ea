//! How two runs of a program drift apart, for a plot. No verdict rests on it.

use std::collections::HashMap;

use archsweep_model::{Arrays, Case, CellId, Digest, RANK_STEP, Results, Traced};

use crate::{
    program::Reading,
    records::{AFTER, Records, are_equal},
};

/// At least one of its points is above zero.
pub struct Growth {
    /// `None` for memory.
    pub output: Option<String>,
    pub cells: [CellId; 2],
    /// Launches or lines, in rising order and counted from 1, each with a measure from 0 up.
    pub points: Vec<(u64, f64)>,
}

/// After each launch of the first rank, the share of the bytes in its reach that lie in buffers
/// whose digests differ. It is between the first cell and the one that parts from it soonest.
pub fn in_memory(results: &Results, cells: &[CellId], arrays: &dyn Arrays) -> Option<Growth> {
    let Records { sides, kernels } = Records::of(results, cells, arrays)?;
    let against = |other: usize| {
        let mut points = Vec::new();
        for paired in &kernels {
            let launches = |side: usize| {
                let own = paired.members.iter().filter(move |it| it.0 == side);
                own.flat_map(|&(side, kernel)| sides[side].launches(kernel))
            };
            let theirs = HashMap::<_, _>::from_iter(launches(other).map(|it| (it.occurrence, it)));
            points.extend(launches(0).filter(|it| it.occurrence < RANK_STEP).filter_map(|ours| {
                Some((ours.number, share(ours, theirs.get(&ours.occurrence)?)?))
            }));
        }
        points.sort_by_key(|it| it.0);
        let parting = points.iter().find(|it| it.1 > 0.0)?.0;
        Some((parting, Growth { output: None, cells: [sides[0].cell, sides[other].cell], points }))
    };
    (1..sides.len()).filter_map(against).min_by_key(|it| it.0).map(|it| it.1)
}

/// `None` where the two reach other buffers.
fn share(ours: &Traced, theirs: &Traced) -> Option<f64> {
    if are_equal(ours, theirs, AFTER) {
        return Some(0.0);
    }
    let pairs = || ours.ranges.iter().zip(&theirs.ranges);
    let is_alike = ours.ranges.len() == theirs.ranges.len() && pairs().all(|(a, b)| a[0] == b[0]);
    let differing: f64 =
        pairs().filter(|(a, b)| a[AFTER] != b[AFTER]).map(|it| it.0[0] as f64).sum();
    let all: f64 = ours.ranges.iter().map(|it| it[0] as f64).sum();
    (is_alike && all > 0.0).then(|| differing / all)
}

/// For each text, the largest relative difference in each line that has numbers. It is between the
/// first cell and the next that prints the same words around other numbers.
pub fn in_text(
    results: &Results,
    case: &Case,
    cells: &[CellId],
    arrays: &dyn Arrays,
) -> Vec<Growth> {
    let outputs = case.program().into_iter().flat_map(|it| &it.invocation.outputs).enumerate();
    let outcome = |cell: CellId| &results.cells[cell as usize].outcome;
    let of_output = |(index, output)| {
        let reading = Reading::new(output, index, cells.iter().map(|&it| outcome(it)), arrays);
        let mut values = cells.iter().filter_map(|&it| Some((it, reading.of(outcome(it)).next()?)));
        let (first, ours) = values.next()?;
        let mut others =
            values.filter(|it| it.1 != ours && reading.form(it.1) == reading.form(ours));
        others.find_map(|(other, theirs)| {
            let points = reading.relative_by_line(ours.0, theirs.0)?;
            let is_telling = points.len() > 1 && points.iter().any(|it| it.1 > 0.0);
            let (output, cells) = (Some(reading.output.name.clone()), [first, other]);
            is_telling.then_some(Growth { output, cells, points })
        })
    };
    outputs.filter(|it| case.prints(&it.1.name)).filter_map(of_output).collect()
}

/// What the two read.
pub fn blobs(results: &Results, case: &Case, cells: &[CellId]) -> Vec<Digest> {
    let is_text = Vec::from_iter(case.outputs().iter().map(|it| case.prints(&it.0)));
    let of_cell = |&cell: &CellId| {
        let outcome = &results.cells[cell as usize].outcome;
        let texts = outcome.outputs.iter().zip(&is_text).filter(|it| *it.1);
        let trace = outcome.recording().and_then(|it| it.trace);
        texts.flat_map(|it| it.0.digests.iter().copied()).chain(trace)
    };
    cells.iter().flat_map(of_cell).collect()
}

#[test]
fn a_share_counts_the_bytes_of_buffers_that_differ_after_the_launch() {
    let launch = |ranges: &[[u64; 3]]| Traced {
        kernel: 0,
        occurrence: 0,
        number: 1,
        parameters: 0,
        ranges: ranges.to_vec(),
    };
    let ours = launch(&[[30, 1, 1], [10, 2, 3]]);
    assert_eq!(share(&ours, &launch(&[[30, 9, 1], [10, 2, 3]])), Some(0.0));
    assert_eq!(share(&ours, &launch(&[[30, 1, 1], [10, 2, 4]])), Some(0.25));
    assert_eq!(share(&ours, &launch(&[[30, 1, 1], [20, 2, 4]])), None);
}
