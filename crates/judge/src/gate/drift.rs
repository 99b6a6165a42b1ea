//! How far a cell's outputs have moved from an earlier cell's.

use std::{collections::HashMap, rc::Rc};

use archsweep_compare::{
    likeness,
    noise::{
        Noise, {self},
    },
};
use archsweep_model::{Arrays, BaselineCell, Basis, Buffer, Case, Difference, Digest};

use super::{
    numbers::{self, Numbers},
    survey::Cell,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Degree {
    /// Only elements that varied between repeats have moved, and they still lie about there.
    Noise,
    WithinTolerance,
    /// It varies between repeats now, by enough to account for the distance.
    NewNoise,
    Beyond,
}

/// Of one output that is not what it was.
pub(super) struct Drift {
    pub output: String,
    pub degree: Degree,
    pub before: Vec<Digest>,
    /// The widest. `None` where digests are all there is to go by.
    pub difference: Option<Difference>,
    /// Whether its tolerance could not be applied, for want of an array.
    pub is_unreadable: bool,
    pub reshaped: Option<Reshaped>,
    /// Of a text that can be read on both sides: the lines that changed.
    pub lines: Option<String>,
}

/// The layouts of a program's array, which has a type or shape that it did not have.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reshaped {
    pub before: Vec<String>,
    now: Vec<String>,
}

impl Reshaped {
    fn between(name: &str, before: &BaselineCell, now: &BaselineCell) -> Option<Self> {
        let (before, now) = (before.layouts.get(name)?, now.layouts.get(name)?);
        let is_new = now.iter().any(|it| !before.contains(it));
        is_new.then(|| Self { before: before.clone(), now: now.clone() })
    }
}

type Key = (String, Vec<Digest>, Vec<Digest>, Option<Reshaped>);

/// Measures the cells of one case, each distinct pair of results once.
pub(super) struct DriftMeasurer<'a> {
    case: &'a Case,
    arrays: &'a dyn Arrays,
    measured: HashMap<Key, Option<Rc<Drift>>>,
}

impl<'a> DriftMeasurer<'a> {
    pub fn new(case: &'a Case, arrays: &'a dyn Arrays) -> Self {
        Self { case, arrays, measured: HashMap::new() }
    }

    pub fn drifts(&mut self, before: &BaselineCell, cell: &Cell) -> Vec<Rc<Drift>> {
        let mut drifts = Vec::new();
        if before.outputs.is_empty() {
            return drifts;
        }
        for (name, now) in &cell.entry.outputs {
            let was = before.outputs.get(name).map_or(&[][..], Vec::as_slice);
            let reshaped = Reshaped::between(name, before, &cell.entry);
            if reshaped.is_none() && now.iter().all(|it| was.contains(it)) {
                continue;
            }
            let key = (name.clone(), was.to_vec(), now.clone(), reshaped.clone());
            let (case, arrays) = (self.case, self.arrays);
            let measure = || match reshaped {
                Some(_) => Some(Drift {
                    output: name.clone(),
                    degree: Degree::Beyond,
                    before: was.to_vec(),
                    difference: None,
                    is_unreadable: false,
                    reshaped,
                    lines: None,
                }),
                None => {
                    let all = [was, now].concat();
                    let numbers = Numbers::of((case, name), cell.outcome, &all, arrays);
                    let reworded =
                        || numbers::reworded((case, name), cell.outcome, [was, now], arrays);
                    let drift = measure(numbers.as_ref(), name, was, now)?;
                    let lines = match numbers.zip(drift.difference.as_ref()) {
                        Some((numbers, difference)) => numbers.lines(difference),
                        None => reworded(),
                    };
                    Some(Drift { lines, ..drift })
                }
            };
            let measure = || measure().map(Rc::new);
            drifts.extend(self.measured.entry(key).or_insert_with(measure).clone());
        }
        drifts
    }
}

pub(super) fn has_tolerance(case: &Case, name: &str) -> bool {
    let mut of_program = case.program().into_iter().flat_map(|it| &it.invocation.outputs);
    let is_loose = |buffer: &Buffer| buffer.output.is_some_and(|it| it.tolerance.is_some());
    of_program.any(|it| it.name == name && it.tolerance.is_some())
        || case.output_buffers().iter().any(|it| it.0 == name && is_loose(&it.1))
}

/// `None` where only the bits of NaNs differ.
fn measure(
    numbers: Option<&Numbers>,
    name: &str,
    before: &[Digest],
    now: &[Digest],
) -> Option<Drift> {
    let mut drift = Drift {
        output: name.to_owned(),
        degree: Degree::Beyond,
        before: before.to_vec(),
        difference: None,
        is_unreadable: false,
        reshaped: None,
        lines: None,
    };
    let Some(numbers) = numbers else { return Some(drift) };
    let (arrays, buffer) = (numbers.arrays(), numbers.buffer);
    let fresh = now.iter().filter(|it| !before.contains(it));
    let distance =
        |&it| likeness::distance(arrays, (name, buffer), (it, *before.first()?), Basis::Baseline);
    let rank = |it: &Difference| (it.beyond_tolerance > 0, reach(it).to_bits(), it.differing);
    let all: Option<Vec<_>> = fresh.map(distance).collect();
    let Some(mut widest) = all.and_then(|it| it.into_iter().max_by_key(rank)) else {
        drift.is_unreadable = buffer.output.is_some_and(|it| it.tolerance.is_some());
        return Some(drift);
    };
    if widest.differing == 0 {
        return None;
    }
    let noise =
        |of: &[Digest], other| (of.len() > 1).then(|| noise::judge(arrays, buffer, of, other))?;
    drift.degree = match (widest.beyond_tolerance > 0).then(|| noise(before, now)) {
        None => Degree::WithinTolerance,
        Some(Some(Noise::Accounts)) => Degree::Noise,
        Some(left) => {
            if let Some(Noise::Leaves(index)) = left {
                let pair = (widest.digest, widest.basis_digest);
                widest = noise::distance_at(arrays, (name, buffer), pair, index).unwrap_or(widest);
            }
            if noise(now, before) == Some(Noise::Accounts) {
                Degree::NewNoise
            } else {
                Degree::Beyond
            }
        }
    };
    Some(Drift { difference: Some(widest), ..drift })
}

fn reach(difference: &Difference) -> f64 {
    if difference.nan + difference.infinity > 0 { f64::INFINITY } else { difference.max_abs }
}

impl Drift {
    pub fn describe(&self) -> String {
        let output = &self.output;
        if let Some(Reshaped { before, now }) = &self.reshaped {
            return format!(
                "`{output}` was {}, and is now {}",
                before.join(" or "),
                now.join(" or ")
            );
        }
        let is_text = self.lines.is_some();
        let Some(it) = &self.difference else {
            return format!(
                "`{output}` has {}",
                if is_text { "other text" } else { "another digest" }
            );
        };
        let size = match it.max_ulp {
            _ if it.nan + it.infinity > 0 => ", with NaNs or infinities".to_owned(),
            0 => ", in the sign of zero".to_owned(),
            _ if is_text => format!(", by up to {:.1e}", it.max_abs),
            ulp if it.element.is_float() => format!(", by up to {ulp} ULP"),
            steps => format!(", by up to {steps}"),
        };
        let noun = if is_text { "numbers" } else { "elements" };
        format!("`{output}`: {} of {} {noun}{size}", it.differing, it.elements)
    }
}
