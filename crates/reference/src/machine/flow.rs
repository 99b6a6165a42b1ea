//! Where control can go from an instruction.

use std::collections::{BTreeSet, HashSet};

use super::code::{GateAction, Instruction, Op, Register, Source, Space};

/// A loop that only waits is shorter than this, also with `-G`.
const LONGEST_WAIT: usize = 64;
/// A tile is loaded and put into shared memory in fewer instructions than this.
const LONGEST_STAGING: usize = 4096;
/// The ways of a branch are followed for this many instructions.
const LONGEST_DETOUR: usize = 4096;

/// `code` begins at the instruction `start`, and `at` and the results count from there.
pub fn successors(code: &[Instruction], start: usize, at: usize) -> Vec<usize> {
    let (targets, goes_on) = match &code[at].op {
        Op::Branch(target) => (std::slice::from_ref(target), false),
        Op::Switch(_, targets) => (&targets[..], false),
        Op::Return | Op::Exit | Op::Trap => (&[][..], false),
        _ => (&[][..], true),
    };
    let next = (goes_on || code[at].guard.is_some()).then_some(at + 1);
    targets.iter().map(|&it| it as usize - start).chain(next).collect()
}

/// Whether one instruction of a function leads to another without going round a loop.
pub fn leads_to(code: &[Instruction], from: usize, to: usize) -> bool {
    let (mut seen, mut stack) = (HashSet::new(), vec![from]);
    while let Some(at) = stack.pop() {
        let ahead = code[at].rank + 1..=code[to].rank;
        let next = successors(code, 0, at).into_iter().filter(|&it| ahead.contains(&code[it].rank));
        stack.extend(next.filter(|&it| seen.insert(it)));
    }
    seen.contains(&to)
}

/// Whether a thread can come back to this read with no use of memory or barriers between, but for
/// looking at other flags.
pub fn is_in_waiting_loop(code: &[Instruction], start: usize, read: usize) -> bool {
    let is_idle = |op: &Op| match op.access() {
        Some(access) if matches!(op, Op::Load(..)) && access.polls => true,
        Some(access) => matches!(access.space, Space::Param | Space::Local),
        None => !matches!(op, Op::Barrier(_) | Op::ClusterWait | Op::Matrix(_) | Op::Texture(_)),
    };
    let (mut found, mut done) = (successors(code, start, read), 0);
    while let Some(&at) = found.get(done).filter(|_| done < LONGEST_WAIT) {
        done += 1;
        if is_idle(&code[at].op) {
            for next in successors(code, start, at).into_iter().take(LONGEST_WAIT) {
                found.extend((!found.contains(&next)).then_some(next));
            }
        }
    }
    found.contains(&read)
}

/// A branch that only chooses between values, as `selp` does.
pub struct Choice {
    /// Where its ways meet.
    pub join: u32,
    /// What either way writes.
    pub written: BTreeSet<Register>,
}

/// What a branch chooses, if its ways do nothing but compute, with no loop, until they meet.
pub fn choice(code: &[Instruction], branch: usize) -> Option<Choice> {
    let (mut ahead, mut written, mut at) = (BTreeSet::new(), BTreeSet::new(), branch);
    loop {
        match &code[at].op {
            Op::Compute(compute) => written.extend(compute.to.iter().flatten()),
            Op::Branch(_) => {}
            _ => return None,
        }
        for next in successors(code, 0, at) {
            if code[next].rank <= code[at].rank {
                return None;
            }
            ahead.insert((code[next].rank, next));
        }
        at = ahead.pop_first()?.1;
        if ahead.is_empty() {
            return (!written.is_empty()).then_some(Choice { join: at as u32, written });
        }
    }
}

/// The same for a guarded instruction whose ways may also load and loop.
pub fn detour(code: &[Instruction], guarded: usize) -> Option<Choice> {
    let (mut ahead, mut written, mut at) = (BTreeSet::new(), BTreeSet::new(), guarded);
    let mut seen = HashSet::from([guarded]);
    while seen.len() < LONGEST_DETOUR {
        match &code[at].op {
            Op::Compute(compute) => written.extend(compute.to.iter().flatten()),
            Op::Load(access, to) if access.strong.is_none() => written.extend(to.iter().flatten()),
            Op::Texture(it) if !it.to.is_empty() => written.extend(it.to.iter().flatten()),
            Op::Convert { to, .. } | Op::IsSpace { to, .. } => written.extend([to]),
            Op::Rank(it) => written.extend([it.to]),
            Op::Gate(_, gate) if gate.action == GateAction::Test => written.extend(gate.to),
            Op::Branch(_) | Op::Sleep | Op::Nothing => {}
            _ => return None,
        }
        let new = successors(code, 0, at).into_iter().filter(|&it| seen.insert(it));
        ahead.extend(new.map(|it| (code[it].rank, it)));
        at = ahead.pop_first()?.1;
        if ahead.is_empty() {
            return Some(Choice { join: at as u32, written });
        }
    }
    None
}

/// Whether the text puts what this load gives into shared memory, and then has a barrier, before
/// it sets a flag. The load is then over when the flag is set, for other blocks too. It also
/// holds where nothing reads the value.
pub fn is_staged(code: &[Instruction], load: usize) -> bool {
    let Op::Load(_, to) = &code[load].op else { return false };
    let mut derived = HashSet::<Register>::from_iter(to.iter().flatten().copied());
    if derived.is_empty() {
        return true;
    }
    let mut is_stored = false;
    for instruction in code[load + 1..].iter().take(LONGEST_STAGING) {
        let is_derived = |it: &Source| matches!(it, Source::Register(it) if derived.contains(it));
        let to = match &instruction.op {
            Op::Store(access, from) if access.space == Space::Shared => {
                is_stored |= from.iter().any(is_derived);
                continue;
            }
            Op::Compute(it) if it.from.iter().any(is_derived) => &it.to[..],
            Op::Collective(it) if it.from.iter().any(is_derived) => &it.to[..],
            Op::Barrier(_) if is_stored => return true,
            Op::Store(access, _) | Op::Atomic(access, _) if access.strong.is_some() => break,
            Op::Return => break,
            _ => continue,
        };
        derived.extend(to.iter().flatten());
    }
    false
}
