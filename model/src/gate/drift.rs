//! How far a cell's outputs have moved from an earlier cell's.

use std::{collections::HashMap, rc::Rc};

use super::{Entry, survey::Cell};
use crate::{
    Digest,
    compare::program::Reading,
    compare::{Arrays, likeness},
    finding::{Basis, Difference},
    program::Format,
    suite::{Buffer, Case, Init, Output},
};

/// A few repeats understate how far an output varies, so this many times their spread is noise.
const NOISE: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Degree {
    /// It varied between repeats before, and still lies about there.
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
}

/// The layouts of a program's array, which has a type or shape that it did not have.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reshaped {
    pub before: Vec<String>,
    now: Vec<String>,
}

impl Reshaped {
    fn between(name: &str, before: &Entry, now: &Entry) -> Option<Self> {
        let (before, now) = (before.layouts.get(name)?, now.layouts.get(name)?);
        let is_new = now.iter().any(|it| !before.contains(it));
        is_new.then(|| Self { before: before.clone(), now: now.clone() })
    }
}

type Key = (String, Vec<Digest>, Vec<Digest>, Option<Reshaped>);

/// Measures the cells of one case, each distinct pair of results once.
pub(super) struct Ruler<'a> {
    case: &'a Case,
    arrays: &'a dyn Arrays,
    measured: HashMap<Key, Option<Rc<Drift>>>,
}

impl<'a> Ruler<'a> {
    pub fn new(case: &'a Case, arrays: &'a dyn Arrays) -> Self {
        Self { case, arrays, measured: HashMap::new() }
    }

    pub fn drifts(&mut self, before: &Entry, cell: &Cell) -> Vec<Rc<Drift>> {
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
            let measure = || match text(case, name, &[was, now].concat(), arrays) {
                _ if reshaped.is_some() => Some(Drift {
                    output: name.clone(),
                    degree: Degree::Beyond,
                    before: was.to_vec(),
                    difference: None,
                    is_unreadable: false,
                    reshaped,
                }),
                Some((numbers, buffer)) => measure(&numbers, name, Some(buffer), was, now),
                None => measure(arrays, name, buffer(case, name, cell), was, now),
            };
            let measure = || measure().map(Rc::new);
            drifts.extend(self.measured.entry(key).or_insert_with(measure).clone());
        }
        drifts
    }
}

/// A program's texts as arrays of their numbers, if all have the same words.
fn text<'a>(
    case: &'a Case,
    name: &str,
    digests: &[Digest],
    arrays: &'a dyn Arrays,
) -> Option<(Reading<'a>, Buffer)> {
    let mut outputs = case.program()?.invocation.outputs.iter();
    let declared = outputs.find(|it| it.name == name && matches!(it.format, Format::Text(_)))?;
    let (reading, first) =
        (Reading::of_texts(declared, digests, arrays), (*digests.first()?, None));
    let is_alike = digests.iter().all(|&it| reading.form((it, None)) == reading.form(first));
    let buffer = reading.buffer(first);
    is_alike.then_some((reading, buffer))
}

/// `None` for a program's text.
fn buffer(case: &Case, name: &str, cell: &Cell) -> Option<Buffer> {
    let Some(program) = case.program() else {
        return case.output_buffers().into_iter().find(|it| it.0 == name).map(|it| it.1);
    };
    let mut outputs = program.invocation.outputs.iter().enumerate();
    let (index, declared) = outputs.find(|it| it.1.name == name)?;
    let layout = cell.outcome.program.as_ref()?.layouts.get(index)?.first()?;
    let output = Some(Output { tolerance: declared.tolerance, expected: None });
    Some(Buffer { element: layout.element, count: layout.count(), init: Init::Poison, output })
}

pub(super) fn has_tolerance(case: &Case, name: &str) -> bool {
    let mut of_program = case.program().into_iter().flat_map(|it| &it.invocation.outputs);
    let is_loose = |buffer: &Buffer| buffer.output.is_some_and(|it| it.tolerance.is_some());
    of_program.any(|it| it.name == name && it.tolerance.is_some())
        || case.output_buffers().iter().any(|it| it.0 == name && is_loose(&it.1))
}

/// `None` where only the bits of NaNs differ.
fn measure(
    arrays: &dyn Arrays,
    name: &str,
    buffer: Option<Buffer>,
    before: &[Digest],
    now: &[Digest],
) -> Option<Drift> {
    let widest = |digests: &[Digest], from: Option<&Digest>| {
        let (buffer, from) = buffer.zip(from.copied())?;
        let distance =
            |&it| likeness::distance(arrays, (name, buffer), (it, from), Basis::Baseline);
        let all: Vec<Difference> = digests.iter().map(distance).collect::<Option<_>>()?;
        let rank = |it: &Difference| (it.beyond_tolerance > 0, reach(it).to_bits(), it.differing);
        all.into_iter().max_by_key(rank)
    };
    let fresh = Vec::from_iter(now.iter().copied().filter(|it| !before.contains(it)));
    let difference = widest(&fresh, before.first());
    let is_noise_of = |repeats: &[Digest], difference: &Difference| {
        let spread = widest(repeats, repeats.first()).filter(|it| it.beyond_tolerance > 0);
        spread.is_some_and(|spread| reach(difference) <= NOISE * reach(&spread))
    };
    let degree = match &difference {
        Some(it) if it.differing == 0 => return None,
        Some(it) if it.beyond_tolerance == 0 => Degree::WithinTolerance,
        Some(it) if is_noise_of(before, it) => Degree::Noise,
        Some(it) if is_noise_of(now, it) => Degree::NewNoise,
        _ => Degree::Beyond,
    };
    let is_loose = buffer.and_then(|it| it.output?.tolerance).is_some();
    Some(Drift {
        output: name.to_owned(),
        degree,
        before: before.to_vec(),
        is_unreadable: is_loose && difference.is_none(),
        difference,
        reshaped: None,
    })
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
        let Some(it) = &self.difference else { return format!("`{output}` has another digest") };
        let size = match it.max_ulp {
            _ if it.nan + it.infinity > 0 => ", with NaNs or infinities".to_owned(),
            0 => ", in the sign of zero".to_owned(),
            ulp if it.element.is_float() => format!(", by up to {ulp} ULP"),
            steps => format!(", by up to {steps}"),
        };
        format!("`{output}`: {} of {} elements{size}", it.differing, it.elements)
    }
}
