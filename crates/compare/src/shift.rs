//! Finds the differences between cells that variation between repeats cannot account for.

use std::collections::HashMap;

use crate::{
    chance,
    lockstep::{Lockstep, Unreadable, Window},
    measure::Subject,
    number::{Range, Scale},
    scope::Scope,
    variant::Variant,
};

/// The bounds of the margin over the output's widest variation. Real noise is not normal, so even
/// many repeats leave some; and with few, a plain shift should still be told.
const OUTPUT_MARGIN: (f64, f64) = (2.0, 4.0);
/// The least margin over an element's own variation, which is a smaller sample.
const ELEMENT_MARGIN: f64 = 4.0;

/// Variants set apart, element by element.
pub(super) struct Shift {
    /// For each variant. Equal where no element sets them apart.
    pub sides: Vec<usize>,
    pub elements: u64,
    pub first: Option<u64>,
}

impl Shift {
    fn new(variants: usize) -> Self {
        Self { sides: vec![0; variants], elements: 0, first: None }
    }

    fn split(&mut self, sides: &[usize]) {
        let mut names = HashMap::new();
        for (side, &new) in self.sides.iter_mut().zip(sides) {
            let unused = names.len();
            *side = *names.entry((*side, new)).or_insert(unused);
        }
    }

    fn add(&mut self, index: u64, sides: &[usize]) {
        self.split(sides);
        self.elements += 1;
        self.first.get_or_insert(index);
    }

    fn absorb(&mut self, other: &Self) {
        self.split(&other.sides);
        self.elements += other.elements;
        self.first = self.first.into_iter().chain(other.first).min();
    }
}

/// The variation within cells, over a whole output.
#[derive(Default)]
struct Noise {
    widest: f64,
    total: f64,
    elements: f64,
    /// Elements that vary in some cells and hold still in others.
    flickering: f64,
}

/// `beyond_tolerance` says whether any cell's repeats vary by more than the tolerance. If none do,
/// the tolerance is itself the margin.
pub(super) fn find(
    scope: &Scope,
    subject: &Subject,
    variants: &[Variant],
    beyond_tolerance: bool,
) -> Result<Shift, Unreadable> {
    let mut shift = Shift::new(variants.len());
    if variants.len() < 2 {
        return Ok(shift);
    }
    let scale = &subject.scale;
    let mut lockstep = Lockstep::default();
    let members: Vec<_> = variants.iter().map(|it| lockstep.add_all(&it.digests)).collect();
    let each_element = |visit: &mut dyn FnMut(u64, &[Range], f64)| {
        let mut ranges = Vec::new();
        lockstep.scan(subject.arrays, &subject.buffer, |window| {
            if window.is_uniform() {
                return;
            }
            let Window { first, len, arrays } = window;
            for (offset, index) in (0..len).zip(first..) {
                ranges.clear();
                ranges.extend(members.iter().map(|it| Range::at(scale, arrays, it, offset)));
                let widths = ranges.iter().map(|it| scale.abs(it.least, it.greatest));
                visit(index, &ranges, widths.fold(0.0, f64::max));
            }
        })
    };

    let mut noise = Noise::default();
    if beyond_tolerance {
        each_element(&mut |_, ranges, width| {
            let is_still = |range: &Range| range.least == range.greatest;
            if !ranges.iter().all(is_still) {
                noise.elements += 1.0;
                noise.flickering += f64::from(ranges.iter().any(is_still));
                noise.widest = noise.widest.max(width);
                noise.total += width;
            }
        })?;
    }

    let repeats = f64::from(scope.case.matrix.repeats.max(2));
    let executions = |variant: &Variant| variant.executions(scope) as f64;
    let all: f64 = variants.iter().map(executions).sum();
    let varying: f64 = variants.iter().filter(|it| !it.is_stable()).map(executions).sum();
    let (freedom, trials) = (varying * (repeats - 1.0), noise.elements * all);
    let element_margin = chance::margin(freedom, trials).max(ELEMENT_MARGIN);
    // Elements that vary about as much as the widest one are further samples of that variation.
    let peers = if noise.total.is_normal() { noise.total / noise.widest } else { 1.0 };
    let output_margin =
        chance::margin(freedom * peers, trials).clamp(OUTPUT_MARGIN.0, OUTPUT_MARGIN.1);
    let beyond_all_noise = (output_margin * noise.widest).min(f64::MAX);

    // Small differences in elements that never vary count together or not at all.
    let mut quiet = Shift::new(variants.len());
    each_element(&mut |index, ranges, width| {
        if ranges.iter().any(|range| range.least != range.greatest) {
            let least_gap = (element_margin * width).min(beyond_all_noise);
            if let Some(sides) = cut(scale, ranges, width, least_gap).filter(|_| width.is_finite())
            {
                shift.add(index, &sides);
            }
        } else if let Some(sides) = cut(scale, ranges, 0.0, 0.0) {
            let all = ranges.iter().map(|range| range.least).fold(Range::EMPTY, Range::with);
            let is_large = scale.abs(all.least, all.greatest) > beyond_all_noise;
            if is_large { &mut shift } else { &mut quiet }.add(index, &sides);
        }
    })?;
    let by_chance = noise.flickering * chance::still_elements(all, repeats);
    if chance::exceeds(quiet.elements as f64, by_chance) {
        shift.absorb(&quiet);
    }
    Ok(shift)
}

/// Sorts one element's ranges into sides, if some lie further apart than both the tolerance and
/// `least_gap`. `width` is that of the widest range.
fn cut(scale: &Scale, ranges: &[Range], width: f64, least_gap: f64) -> Option<Vec<usize>> {
    let apart = |below, above| {
        below < above && !scale.within(below, above, false) && scale.abs(below, above) >= least_gap
    };
    let lowest_end = ranges.iter().map(|range| range.greatest).min()?;
    let highest_start = ranges.iter().map(|range| range.least).max()?;
    if !apart(lowest_end, highest_start) {
        return None;
    }

    let mut order: Vec<usize> = (0..ranges.len()).collect();
    order.sort_unstable_by_key(|&variant| ranges[variant].least);
    let (mut starts, mut reach) = (Vec::new(), lowest_end);
    let (mut widest_gap, mut after_widest) = (width, None);
    for Range { least, greatest } in order.into_iter().map(|variant| ranges[variant]) {
        if apart(reach, least) {
            starts.push(least);
        } else if reach < least && scale.abs(reach, least) > widest_gap {
            (widest_gap, after_widest) = (scale.abs(reach, least), Some(least));
        }
        reach = reach.max(greatest);
    }
    // The ends can be apart though no two neighbours are.
    if starts.is_empty() {
        starts.push(after_widest?);
    }
    Some(ranges.iter().map(|it| starts.partition_point(|&start| start <= it.least)).collect())
}
