//! A matrix's elements with their marks, on their way between registers and memory.

use super::{super::Step, ALL};
use crate::{
    envelope::Shadow,
    machine::{
        code::{Access, Register, Source},
        marks::{Datum, Mark},
        masks::each,
    },
    tensor::{Element, Fragment},
};

/// Row by row.
#[derive(Default)]
pub struct Cells {
    pub data: Vec<Datum>,
    /// Only in a run that is to judge a GPU, and for floats of two bytes or more.
    pub shadows: Vec<Shadow>,
}

impl Cells {
    pub fn transposed(self, [rows, columns]: [usize; 2]) -> Self {
        let order = |count| (0..count).map(move |it| it % rows * columns + it / rows);
        Self {
            data: order(self.data.len()).map(|it| self.data[it]).collect(),
            shadows: order(self.shadows.len()).map(|it| self.shadows[it]).collect(),
        }
    }

    /// The word that these elements make, lowest first.
    fn word(&self, element: Element, places: impl Iterator<Item = usize>) -> Datum {
        places.zip(0..).fold(Datum::default(), |mut word, (place, index)| {
            let (datum, shift) = (self.data[place], index * element.bits());
            word.bits |= datum.bits << shift;
            word.unknown |= datum.unknown << shift;
            word.depend_on(Datum { unknown: 0, ..datum });
            word
        })
    }
}

fn part(word: Datum, element: Element, index: usize) -> Datum {
    let shift = index as u32 * element.bits();
    Datum { bits: word.bits >> shift, unknown: word.unknown >> shift, ..word }
        .truncated(element.mask())
}

impl Step<'_, '_> {
    /// The bytes of an element that has shadows.
    fn shadowed(&self, element: Element) -> Option<usize> {
        let has_shadows = element.format().is_some() && element.bits() >= 16;
        (has_shadows && self.machine.judging.is_some()).then_some(element.bits() as usize / 8)
    }

    pub(super) fn zeros(&self, element: Element, count: usize) -> Cells {
        let shadows = self.shadowed(element).map(|bytes| vec![Shadow::exact(0, bytes); count]);
        Cells { data: vec![Datum::default(); count], shadows: shadows.unwrap_or_default() }
    }

    /// Of an element that is held twice, the first copy counts.
    pub(super) fn collect(&mut self, fragment: &Fragment, from: &[Source]) -> Cells {
        let (element, run) = (fragment.element, fragment.element.per_register());
        let mut cells = self.zeros(element, fragment.size.iter().product());
        for (register, &source) in from.iter().enumerate().rev() {
            self.prepare(0, &source);
            let value = self.value(0, source);
            let present = value.marks.flags(ALL) & !Mark::Product.flag();
            for index in 0..run {
                let places = fragment.places(register * run + index).into_iter().enumerate().rev();
                places.clone().for_each(|(lane, at)| {
                    cells.data[at] = part(value.get(lane, present), element, index)
                });
                if let Some(bytes) = self.shadowed(element) {
                    let operand = value.operand();
                    for (lane, at) in places {
                        let shadow = operand.known(lane).part(index * bytes, bytes);
                        cells.shadows[at] = Shadow { slack: [0.0; 2], ..shadow };
                    }
                }
            }
        }
        cells
    }

    pub(super) fn distribute(
        &mut self,
        fragment: &Fragment,
        cells: &Cells,
        to: &[Option<Register>],
    ) {
        let (element, run) = (fragment.element, fragment.element.per_register());
        for (index, &target) in to.iter().enumerate() {
            let Some(register) = target else { continue };
            let places = Vec::from_iter((0..run).map(|it| fragment.places(index * run + it)));
            let value = self.register_mut(register);
            value.marks.clear(ALL);
            each(ALL).for_each(|lane| {
                value.put(lane, cells.word(element, places.iter().map(|it| it[lane])))
            });
            if let (Some(bytes), Some(judging)) =
                (self.shadowed(element), &mut self.machine.judging)
            {
                for (part, places) in places.iter().enumerate() {
                    each(ALL).for_each(|lane| {
                        judging.pending.push(0, lane, part * bytes, cells.shadows[places[lane]])
                    });
                }
                self.attach(&[target]);
            }
        }
    }

    /// The lanes take turns at the pieces, each of which is one `access`.
    pub(super) fn read_pieces(
        &mut self,
        access: &Access,
        element: Element,
        addresses: &[u64],
    ) -> Cells {
        let (size, run) = (usize::from(access.element), element.per_register());
        let words = usize::from(access.bytes) / size;
        let mut cells = self.zeros(element, addresses.len() * words * run);
        for (piece, &address) in addresses.iter().enumerate() {
            let first = piece * words * run;
            let Some(spot) = self.spot(access, address, piece % 32, false) else {
                let flags = self.marks_of_bad_load().flags;
                cells.data[first..first + words * run].iter_mut().for_each(|it| it.flags = flags);
                cells
                    .shadows
                    .iter_mut()
                    .skip(first)
                    .take(words * run)
                    .for_each(|it| *it = it.unbounded());
                continue;
            };
            let seen = self.check_read(access, &spot);
            for word in 0..words {
                let (mut datum, first) = (self.read(&spot, word * size, size), first + word * run);
                datum.depend_on(seen);
                (0..run).for_each(|it| cells.data[first + it] = part(datum, element, it));
                if let Some((bytes, region)) = self.shadowed(element).zip(self.region(spot.object))
                {
                    let mut known = region.known(spot.at(word * size), size);
                    known.standing = datum.standing();
                    (0..run)
                        .for_each(|it| cells.shadows[first + it] = known.part(it * bytes, bytes));
                }
            }
        }
        cells
    }

    pub(super) fn write_pieces(
        &mut self,
        access: &Access,
        element: Element,
        addresses: &[u64],
        cells: &Cells,
    ) {
        let run = element.per_register();
        let count = usize::from(access.bytes / access.element) * run;
        for (piece, &address) in addresses.iter().enumerate() {
            let Some(spot) = self.spot(access, address, piece % 32, true) else { continue };
            let places = piece * count..(piece + 1) * count;
            let words = places.clone().step_by(run).map(|it| cells.word(element, it..it + run));
            let is_alone = self.write_elements(access, &spot, &Vec::from_iter(words));
            if is_alone
                && let Some((bytes, region)) = self.shadowed(element).zip(self.region(spot.object))
            {
                for (index, &shadow) in cells.shadows[places].iter().enumerate() {
                    region.set_shadow(spot.at(index * bytes), shadow);
                }
            }
        }
    }
}
