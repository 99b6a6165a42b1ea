//! A warp's state, and the paths into which its lanes diverge.

use std::{cmp::Ordering, collections::VecDeque, rc::Rc};

use super::{
    address,
    code::{Function, Instruction, Meeting},
    flow::Choice,
    locks::Holder,
    marks::{Datum, Value},
    memory::Region,
    order::Order,
    report::Halt,
};
use crate::{alu::LANES, vector::widest};

const MOST_REGISTERS: usize = 1 << 17;

/// One call. A lane owns its column of the registers, so the frames of different paths may overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub function: u32,
    pub called_at: u32,
    pub registers: u32,
    pub local: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Ready, but it lets the other paths go first for the rest of this turn.
    Yielded,
    Meeting(Meeting),
    Barrier {
        number: usize,
        warps: Option<u32>,
        waits: bool,
    },
    /// At `barrier.cluster.wait`.
    Cluster,
}

/// Lanes that are at one instruction by the same chain of calls.
#[derive(Clone)]
pub struct Path {
    pub mask: u32,
    pub pc: u32,
    pub frames: Rc<[Frame]>,
    pub state: State,
}

impl Path {
    #[inline]
    pub fn frame(&self) -> Frame {
        self.frames[self.frames.len() - 1]
    }

    #[inline]
    pub fn can_run(&self) -> bool {
        matches!(self.state, State::Ready | State::Yielded)
    }

    /// The path that is furthest behind runs first, so that it catches up with the others.
    #[inline]
    pub fn progress(&self, other: &Self, code: &[Instruction]) -> Ordering {
        let rank = |pc: u32| code[pc as usize].rank;
        if Rc::ptr_eq(&self.frames, &other.frames) {
            return rank(self.pc).cmp(&rank(other.pc));
        }
        self.trail().map(rank).cmp(other.trail().map(rank))
    }

    /// The innermost instruction or call in the kernel's own file. With `-G`, shuffles are calls.
    pub fn site(&self, code: &[Instruction]) -> u32 {
        let file = |pc: u32| code[pc as usize].source.map(|it| it.0);
        let own = self.trail().next().and_then(file);
        self.trail().filter(|&it| file(it) == own).last().unwrap_or(self.pc)
    }

    /// The calls that led here, and then the instruction itself.
    pub fn trail(&self) -> impl Iterator<Item = u32> {
        self.frames[1..].iter().map(|it| it.called_at).chain([self.pc])
    }
}

/// A copy that `cp.async` has begun.
pub struct Pending {
    pub group: u64,
    pub pc: u32,
    pub address: u64,
    pub words: [Datum; 4],
}

#[derive(Default)]
pub struct Copies {
    pub pending: VecDeque<Pending>,
    pub groups: u64,
    /// When each bulk group was committed, the latest first.
    pub commits: VecDeque<u32>,
}

/// A factor in shared memory that a `wgmma` may still be reading.
pub struct Reading {
    pub group: u64,
    pub pc: u32,
    /// The address of each piece, and a digest of what it held.
    pub pieces: Vec<(u64, u64)>,
}

#[derive(Default)]
pub struct Products {
    pub pending: VecDeque<Reading>,
    pub groups: u64,
}

/// Lanes that lately stored a value which others stored too.
#[derive(PartialEq, Eq)]
pub struct Echo {
    pub address: u64,
    pub lanes: u32,
    pub time: u32,
    pub volatile: bool,
}

/// Lanes that went past an instruction at which others wait for them.
pub struct Bypass {
    pub waits_at: u32,
    pub lanes: u32,
    /// The first store that they made beyond it.
    pub works_at: u32,
}

/// Lanes on one way of a branch, of which a GPU may take the other.
pub struct Detour {
    pub lanes: u32,
    pub choice: Rc<Choice>,
}

/// The part of a warp that is worth handing on to the next one.
#[derive(Default)]
pub struct Storage {
    pub registers: Vec<Value>,
    /// The stacks of the lanes, interleaved in pieces of 16 bytes.
    pub local: Region,
}

#[inline]
pub fn local_offset(lane: usize, offset: usize) -> usize {
    (offset / 16 * LANES + lane) * 16 + offset % 16
}

impl Storage {
    pub fn footprint(&self) -> usize {
        self.registers.len() * Value::BYTES + self.local.footprint()
    }

    /// Gives these lanes a frame in which nothing is set. Returns the work, in instructions.
    pub fn enter(&mut self, frame: Frame, function: &Function, mask: u32) -> Result<u32, Halt> {
        let registers = frame.registers as usize..(frame.registers + function.registers) as usize;
        let local = frame.local as usize..(frame.local + function.frame_bytes) as usize;
        if registers.end > MOST_REGISTERS || local.end > address::WINDOW_BYTES as usize {
            let reason = format!("a thread needs too large a stack in `{}`", function.name);
            return Err(Halt::Limit(reason));
        }
        if registers.end > self.registers.len() {
            self.registers.resize_with(registers.end, Value::default);
        }
        let registers = &mut self.registers[registers];
        widest(
            #[inline(always)]
            || {
                for register in registers {
                    register.forget(mask);
                }
            },
        );
        self.local.grow(local.end * LANES);
        for offset in local.step_by(16) {
            self.local.forget(local_offset(0, offset), mask);
        }
        Ok(function.registers / 16 + function.frame_bytes / 16)
    }
}

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    /// The lanes that are threads, and those of them that have not ended.
    pub launched: u32,
    pub alive: u32,
    /// The lanes that have arrived in this phase of the cluster's barrier, and those whose phase is
    /// over and that have yet to wait.
    pub arrived: u32,
    pub admitted: u32,
    pub started: bool,
    pub paths: Vec<Path>,
    pub storage: Storage,
    pub order: Order,
    /// For each lane that waits at a meeting, whom it waits for.
    pub members: [u32; LANES],
    pub bypasses: Vec<Bypass>,
    pub detours: Vec<Detour>,
    pub holders: Option<Box<[Holder; LANES]>>,
    /// For the lanes at a barrier that reduces: those that gave a predicate, those whose predicate
    /// held, and the marks of all.
    pub votes: (u32, u32, Datum),
    /// Digests of recent strong reads. Meeting one again means that the warp is spinning.
    pub polls: [u64; 8],
    pub echoes: VecDeque<Echo>,
    pub copies: Option<Box<[Copies; LANES]>>,
    pub products: Products,
    pub turns: u32,
}

impl Warp {
    /// Puts a path back, joined with another if that is at the same point.
    #[inline(always)]
    pub fn park(&mut self, path: Path) {
        if path.mask == 0 {
            return;
        }
        match self.path_at(&path, path.pc) {
            Some(other) => other.mask |= path.mask,
            None => self.paths.push(path),
        }
    }

    /// The same for some lanes of a path, which go to another instruction.
    #[inline]
    pub fn park_part(&mut self, path: &Path, mask: u32, pc: u32) {
        match self.path_at(path, pc) {
            Some(other) => other.mask |= mask,
            None => self.paths.push(Path { mask, pc, ..path.clone() }),
        }
    }

    /// The one that this path would join at this instruction.
    #[inline(always)]
    fn path_at(&mut self, path: &Path, pc: u32) -> Option<&mut Path> {
        let index = self.paths.iter().position(
            #[inline(always)]
            |it| {
                it.pc == pc
                    && (it.can_run() && path.can_run() || it.state == path.state)
                    && (Rc::ptr_eq(&it.frames, &path.frames) || it.frames == path.frames)
            },
        );
        self.paths.get_mut(index?)
    }

    /// Takes out the path that is to run next.
    #[inline(always)]
    pub fn next(&mut self, code: &[Instruction]) -> Option<Path> {
        if self.paths.len() == 1 {
            return self.paths.pop_if(|it| it.state == State::Ready);
        }
        let ready = self.paths.iter().enumerate().filter(|it| it.1.state == State::Ready);
        let (index, _) = ready.min_by(|a, b| a.1.progress(b.1, code))?;
        Some(self.paths.swap_remove(index))
    }

    /// The rank at which this path catches up with another.
    #[inline]
    pub fn rendezvous(&self, path: &Path, code: &[Instruction]) -> u32 {
        let ranks = self.paths.iter().filter(|it| it.can_run()).map(|it| code[it.pc as usize].rank);
        ranks.filter(|&it| it > code[path.pc as usize].rank).min().unwrap_or(u32::MAX)
    }

    /// The same as [`Self::rendezvous`], if this path is plainly behind all others and so runs next.
    #[inline(always)]
    pub fn rendezvous_if_last(&self, path: &Path, code: &[Instruction]) -> Option<u32> {
        let mut nearest = u32::MAX;
        for other in self.paths.iter().filter(|it| it.can_run()) {
            if !Rc::ptr_eq(&other.frames, &path.frames) {
                return None;
            }
            nearest = nearest.min(code[other.pc as usize].rank);
        }
        (code[path.pc as usize].rank < nearest).then_some(nearest)
    }
}
