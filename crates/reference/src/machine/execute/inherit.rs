//! Which marks of its sources the result of an operation inherits.

use std::array::from_fn;

use crate::{
    alu::{LANES, MAX_DESTINATIONS, MAX_SOURCES},
    machine::{
        address::{self, Object},
        code::{Compute, Role},
        marks::{Mark, Marks, Value},
        masks::{each, select},
    },
    vector::lanes_where,
};

pub(super) type Sources<'a> = [&'a Value; MAX_SOURCES];

/// Drops the marks of a source in the lanes where it has no part in the result.
#[inline(always)]
pub(super) fn discard(compute: &Compute, values: &Sources, mask: u32, marks: &mut Marks) {
    let used = if matches!(compute.role, Role::And | Role::Or) {
        let ones = compute.operation.sources()[0].mask();
        let absorbing = if compute.role == Role::And { 0 } else { ones };
        let mut used = [0; 3];
        for slot in 0..2 {
            let other = values[1 - slot];
            let hides =
                lanes_where(|lane| other.lanes[lane] & ones == absorbing) & !other.marks.any();
            used[slot] = mask & !hides;
        }
        used
    } else if let Some(first) =
        compute.operation.selection(&[&values[0].lanes, &values[1].lanes, &values[2].lanes])
    {
        [mask & first, mask & !first, mask]
    } else {
        return;
    };
    *marks = Marks::default();
    values.iter().zip(used).for_each(|(value, lanes)| marks.add(&value.marks, lanes));
}

pub(super) fn unknown_bits(
    compute: &Compute,
    values: &Sources,
    mask: u32,
) -> Box<[[u64; MAX_DESTINATIONS]; LANES]> {
    let (operation, mut all) = (&compute.operation, Box::new([[0; MAX_DESTINATIONS]; LANES]));
    let types = operation.sources();
    for lane in each(mask) {
        let bits = values.map(|it| it.lanes[lane]);
        let unknown: [u64; MAX_SOURCES] =
            from_fn(|slot| types.get(slot).map_or(0, |ty| values[slot].unknown(lane) & ty.mask()));
        all[lane] = operation.unknown_bits(&bits[..types.len()], &unknown[..types.len()]);
    }
    all
}

/// Leaves `Pointer` in the lanes where the result is one. Returns those in which it is a number
/// that depends on where an object lies.
#[inline(always)]
pub(super) fn follow_pointers(compute: &Compute, values: &Sources, marks: &mut Marks) -> u32 {
    let all = marks[Mark::Pointer];
    let [left, right] = [0, 1].map(|slot| match slot < compute.from.len() {
        true => values[slot].marks[Mark::Pointer] & all,
        false => 0,
    });
    let (both, one) = (left & right, left ^ right);
    let ones = compute.operation.sources()[0].mask();
    // The pointer, and then the other operand.
    let operands = |lane: usize| {
        let pointer = usize::from(left >> lane & 1 == 0);
        (values[pointer].lanes[lane] & ones, values[1 - pointer].lanes[lane] & ones)
    };
    let related = || {
        select(both, |lane| {
            let (a, b) = operands(lane);
            (a ^ b) >> if a >> 41 == 0 { 20 } else { 40 } == 0
        })
    };
    let null = || select(one, |lane| operands(lane).1 == 0);
    let (kept, harmless) = match compute.role {
        Role::Move | Role::Or => (all, 0),
        Role::Add => (all & !both, 0),
        Role::MultiplyAdd => (all & !(left | right), 0),
        Role::Subtract => (left & !right, related()),
        Role::Equality => (0, both | null()),
        Role::Ordering => (0, related() | null()),
        Role::And => {
            let aligns = select(one, |lane| operands(lane).1 as u32 | 0xfff == u32::MAX);
            // CUDA aligns an allocation to 256 bytes, so these bits are the same everywhere.
            let is_known = |lane| match (address::locate(operands(lane).0).0, operands(lane).1) {
                (Object::Allocation(_), bits) => bits < 256,
                (_, bits) => bits < 16,
            };
            (aligns, select(one, is_known))
        }
        Role::Other => (0, 0),
    };
    marks.set(Mark::Pointer, kept);
    all & !kept & !harmless
}
