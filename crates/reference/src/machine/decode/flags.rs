//! Finds the plain accesses that a function uses as flags, as NVIDIA's solvers do.
//!
//! An aligned word does not tear, so neither is a fault: a plain store that sets a flag straight
//! after a fence, and a plain look at it that only saves waiting for it.

use std::collections::{HashMap, HashSet};

use crate::machine::code::{Access, Instruction, Op, Register, Source, Space};

/// The addresses of a flag and its value take fewer instructions than this, also with `-G`.
const LONGEST_LEAD: usize = 32;

/// `code` is one function, which begins at the instruction `start`. Its polls are known.
pub(super) fn find(code: &mut [Instruction], start: usize) {
    let polls = Vec::from_iter((0..code.len()).filter(|&it| is_poll(&code[it].op)));
    if polls.is_empty() {
        return;
    }
    for at in 0..code.len() {
        if let Some(&Op::Fence { scope, releases: true, .. }) = lead(code, at).map(|it| &it.op)
            && let Op::Store(access, _) = &mut code[at].op
            && is_plain_word(access)
        {
            (access.strong, access.sets_flag) = (Some(scope), true);
        }
    }
    let skips = polls.into_iter().filter_map(|poll| {
        let Instruction { op: Op::Branch(to), guard: Some((guard, _)), .. } = lead(code, poll)?
        else {
            return None;
        };
        let skipped = code.get(poll..(*to as usize).checked_sub(start)?)?;
        let only_waits = |op: &Op| is_poll(op) || prepares(op) || matches!(op, Op::Branch(_));
        let is_short = (1..LONGEST_LEAD).contains(&skipped.len());
        (is_short && skipped.iter().all(|it| only_waits(&it.op))).then_some(*guard)
    });
    for at in loads_behind(code, skips.collect()) {
        if let Op::Load(access, _) = &mut code[at].op {
            access.peeks = is_plain_word(access);
        }
    }
}

fn is_poll(op: &Op) -> bool {
    op.access().is_some_and(|it| it.polls)
}

fn is_plain_word(access: &Access) -> bool {
    access.strong.is_none()
        && access.bytes == access.element
        && matches!(access.space, Space::Global | Space::Generic)
}

/// The last instruction before this one that does more than prepare it.
fn lead(code: &[Instruction], at: usize) -> Option<&Instruction> {
    let is_part = |op: &Op| prepares(op) || is_poll(op) && is_poll(&code[at].op);
    code[..at].iter().rev().take(LONGEST_LEAD).find(|it| !is_part(&it.op))
}

fn prepares(op: &Op) -> bool {
    match op {
        Op::Compute(_) | Op::Convert { .. } | Op::Sleep | Op::Nothing => true,
        Op::Load(access, _) => access.space == Space::Param,
        _ => false,
    }
}

/// The loads from whose values these registers are computed.
fn loads_behind(code: &[Instruction], mut wanted: Vec<Register>) -> HashSet<usize> {
    let mut writers = HashMap::<Register, Vec<usize>>::new();
    for (at, instruction) in code.iter().enumerate() {
        let to = match &instruction.op {
            Op::Compute(compute) => &compute.to,
            Op::Load(_, to) => to,
            _ => continue,
        };
        to.iter().flatten().for_each(|&it| writers.entry(it).or_default().push(at));
    }
    let mut loads = HashSet::new();
    while let Some(register) = wanted.pop() {
        for at in writers.remove(&register).unwrap_or_default() {
            let Op::Compute(compute) = &code[at].op else {
                loads.insert(at);
                continue;
            };
            wanted.extend(compute.from.iter().filter_map(|it| match it {
                Source::Register(register) => Some(*register),
                _ => None,
            }));
        }
    }
    loads
}
