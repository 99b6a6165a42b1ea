//! One turn of one warp.

mod access;
mod atomic;
mod attendance;
mod batch;
mod builtin;
mod call;
mod cluster;
mod compute;
mod control;
mod copy;
mod doubt;
mod gate;
mod inherit;
mod load;
mod lock;
mod matrix;
mod meeting;
mod operand;
mod race;
mod shadows;
mod shuffle;
mod store;
mod straight;
mod strong;
mod texture;
mod transfer;
mod volatile;
mod workspace;

use std::{collections::HashMap, rc::Rc};

use fearless_simd::{Level, Simd, dispatch};

use self::workspace::Workspace;
use super::{
    End, Launch, Program,
    address::Fixed,
    block::Common,
    cluster::Joint,
    code::{Instruction, Op, Scope},
    flow::Choice,
    judge::Judging,
    layout::Layout,
    locks::Guards,
    marks::{DOUBTS, Flags, Mark, Marks, Value},
    memory::{
        Conflict, Memory, {self},
    },
    order::Stamp,
    report::Halt,
    volatile::Volatile,
    warp::{Frame, Path, State, Warp},
    watch::{Watch, coordinates},
};
use crate::{
    alu::{LANES, Lanes, MAX_DESTINATIONS},
    vector::{Aligned, lanes_with_bits},
};

/// The instructions in a turn.
const SLICE: u64 = 2048;
/// A path that has kept others waiting for this many turns lets them have one.
const LONG_WAIT: u32 = 256;
/// The most entries in one clock, and the most locations that hold one.
const MOST_CLOCKS: usize = 1 << 22;
/// The most operands of an instruction: the elements of the widest vector.
const OPERANDS: usize = 8;

/// What all warps of a launch share.
pub struct Machine<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub layout: &'a Layout,
    pub memory: Memory,
    /// That of the cluster whose turn it is.
    pub cluster: Joint,
    pub workspace: Workspace,
    pub watch: Watch<'a>,
    pub volatile: Volatile,
    /// Only in a run that is to judge a GPU.
    pub judging: Option<Box<Judging>>,
    /// Summed over the threads.
    pub instructions: u64,
    /// Summed over the warps, with the cost of their frames.
    pub work: u64,
    /// Whether a warp was seen to spin, and whether anything happened that it may be waiting for.
    pub spun: bool,
    pub progressed: bool,
    /// Whether something that a race could have been found by had no room.
    pub has_forgotten: bool,
    fixed: &'a Fixed,
    kernel: usize,
    /// `%tid`, by warp and axis.
    threads: Vec<[Lanes; 3]>,
    largest_clock: usize,
    operands: Box<[Value; OPERANDS]>,
    results: Box<Aligned<[Lanes; MAX_DESTINATIONS]>>,
    conflicts: Vec<Conflict>,
    partial_order: Option<Scope>,
    guards: Guards,
    /// Whether one instruction leads to another, as far as that was asked.
    leads: HashMap<(u32, u32), bool>,
    /// The same for whether a load goes into shared memory.
    staged: HashMap<u32, bool>,
    /// The same for what a branch chooses.
    choices: HashMap<u32, Option<Rc<Choice>>>,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        launch: &'a Launch,
        kernel: usize,
        memory: Memory,
        watch: Watch<'a>,
    ) -> Self {
        let thread = |index: usize| coordinates(index as u32, launch.block);
        let warps = (launch.block.iter().product::<u32>() as usize).div_ceil(LANES);
        let threads = (0..warps).map(|warp| {
            [0, 1, 2].map(|axis| std::array::from_fn(|it| thread(warp * LANES + it)[axis].into()))
        });
        Self {
            fixed: watch.names.fixed,
            layout: watch.names.layout,
            cluster: Joint::default(),
            workspace: Workspace::default(),
            program,
            launch,
            memory,
            watch,
            volatile: Volatile::new(&program.code),
            judging: None,
            instructions: 0,
            work: 0,
            spun: false,
            progressed: false,
            has_forgotten: false,
            kernel,
            threads: threads.collect(),
            largest_clock: 0,
            operands: Box::default(),
            results: Box::default(),
            conflicts: Vec::new(),
            partial_order: memory::partial_order(&program.code),
            guards: Guards::new(),
            leads: HashMap::new(),
            staged: HashMap::new(),
            choices: HashMap::new(),
        }
    }

    pub fn check_growth(&self) -> Result<(), Halt> {
        if self.largest_clock.max(self.memory.releases.len()) > MOST_CLOCKS {
            let reason = format!("over {MOST_CLOCKS} threads or flags are ordered by fences");
            return Err(Halt::Limit(reason));
        }
        Ok(())
    }
}

/// What follows an instruction.
enum Then {
    Next,
    /// The path has branched, and can go on if it is still the furthest behind.
    Branched,
    /// The path has been moved or stopped, and another may be due.
    Choose,
}

/// A path that is running.
struct Step<'a, 'b> {
    machine: &'b mut Machine<'a>,
    block: &'b mut Common,
    warp: &'b mut Warp,
    path: Path,
    /// Where the registers of the path's frame begin.
    base: usize,
}

pub fn turn(machine: &mut Machine, block: &mut Common, warp: &mut Warp) -> Result<(), Halt> {
    if !std::mem::replace(&mut warp.started, true) {
        let kernel = &machine.program.functions[machine.kernel];
        let frame = Frame { function: machine.kernel as u32, called_at: 0, registers: 0, local: 0 };
        machine.work += 4 + u64::from(warp.storage.enter(frame, kernel, u32::MAX)?);
        let pc = kernel.start.unwrap_or_default();
        warp.park(Path { mask: warp.alive, pc, frames: [frame].into(), state: State::Ready });
    }
    let end = machine.work + SLICE;
    while let Some(path) = warp.next(&machine.program.code) {
        let base = path.frame().registers as usize;
        let mut step = Step { machine, block, warp, path, base };
        dispatch!(Level::new(), simd => step.run(simd, end))?;
        let (path, is_over) = (&mut step.path, step.machine.work >= end);
        if is_over && path.state == State::Ready && path.mask != 0 {
            step.warp.turns += 1;
            if step.warp.turns.is_multiple_of(LONG_WAIT) {
                path.state = State::Yielded;
            }
        }
        let may_meet = path.mask == 0 || !path.can_run();
        step.warp.park(step.path);
        if may_meet && warp.paths.iter().any(|it| matches!(it.state, State::Meeting(_))) {
            meeting::hold(machine, block, warp);
        }
        if is_over {
            break;
        }
    }
    if machine.launch.needs_convergence() && !warp.paths.iter().any(Path::can_run) {
        attendance::check_gathering(machine, block.time.block, warp, &warp.paths.clone());
    }
    // Those that yielded go on once no other can, so that every path has its turn.
    if warp.paths.iter().all(|it| it.state != State::Ready) {
        warp.paths.iter_mut().filter(|it| it.can_run()).for_each(|it| it.state = State::Ready);
    }
    Ok(())
}

impl Step<'_, '_> {
    #[inline(always)]
    fn run(&mut self, simd: impl Simd, end: u64) -> Result<(), Halt> {
        let code = &self.machine.program.code[..];
        let mut rendezvous = self.warp.rendezvous(&self.path, code);
        loop {
            if matches!(code[self.path.pc as usize].op, Op::Compute(_))
                && self.machine.judging.is_none()
            {
                self.compute_straight(simd, end, rendezvous);
            }
            let instruction = &code[self.path.pc as usize];
            if self.machine.work >= end || instruction.rank >= rendezvous {
                break;
            }
            self.machine.work += 1;
            self.machine.instructions += u64::from(self.path.mask.count_ones());
            if !self.warp.detours.is_empty() {
                self.end_detours();
            }
            match self.execute(simd, instruction, end)? {
                Then::Next => self.path.pc += 1,
                Then::Branched => match self.warp.rendezvous_if_last(&self.path, code) {
                    Some(rank) => rendezvous = rank,
                    None => break,
                },
                Then::Choose => break,
            }
        }
        Ok(())
    }

    /// Inlined into the loop for each width of vectors, and so has the common instructions only.
    #[inline(always)]
    fn execute(
        &mut self,
        simd: impl Simd,
        instruction: &Instruction,
        end: u64,
    ) -> Result<Then, Halt> {
        let mut mask = self.path.mask;
        if let Some((register, negated)) = instruction.guard {
            let guard = self.register(register);
            let truth = lanes_with_bits(simd, &guard.lanes, 1);
            mask &= if negated { !truth } else { truth };
            if guard.marks.any() & self.path.mask != 0
                && let Some(then) = self.weigh_guard(&instruction.op, register, mask)
            {
                return Ok(then);
            }
            if mask == 0 {
                return Ok(Then::Next);
            }
        }
        match &instruction.op {
            Op::Compute(compute) => self.compute(compute, mask),
            &Op::Convert { to, from, space, to_generic } => {
                self.convert(to, from, space, to_generic, mask);
            }
            &Op::Branch(target) => {
                self.narrow(mask);
                self.path.pc = target;
                return Ok(Then::Branched);
            }
            _ => return self.execute_other(instruction, mask, end),
        }
        Ok(Then::Next)
    }

    #[inline(never)]
    fn execute_other(
        &mut self,
        instruction: &Instruction,
        mask: u32,
        end: u64,
    ) -> Result<Then, Halt> {
        match &instruction.op {
            Op::Compute(_) | Op::Convert { .. } | Op::Branch(_) => {
                unreachable!("`execute` has these")
            }
            &Op::IsSpace { to, from, space } => self.is_space(to, from, space, mask),
            Op::Rank(op) => self.rank(op, mask),
            &Op::ActiveMask(to) => {
                self.machine.watch.opens(Mark::ActiveMask, self.path.pc);
                let marks = Marks::of(Mark::ActiveMask, mask);
                self.register_mut(to).write(&[mask.into(); LANES], &marks, mask);
            }
            Op::Load(access, _) | Op::Store(access, _) | Op::Atomic(access, _)
                if self.machine.launch.cooperative && self.is_in_workspace(access, mask) =>
            {
                return self.use_workspace(&instruction.op, mask);
            }
            Op::Load(access, to) => return Ok(self.load(access, to, mask)),
            Op::Store(access, from) => self.store(access, from, mask),
            Op::Atomic(access, atomic) => return Ok(self.atomic(access, atomic, mask)),
            Op::Copy(copy) => self.begin_copy(copy, mask)?,
            Op::CommitCopies => self.finish_copies(true, u64::MAX, mask),
            &Op::AwaitCopies { pending, commits } => self.finish_copies(commits, pending, mask),
            Op::Transfer(op) => self.transfer(op, mask)?,
            Op::CommitTransfers => self.commit_transfers(mask),
            &Op::AwaitTransfers { pending, only_reads } => {
                self.await_transfers(pending, only_reads, mask)?
            }
            &Op::Fence { scope, acquires, releases } => {
                if acquires {
                    self.acquire(scope, mask);
                }
                if releases {
                    self.fence(scope, mask);
                }
            }
            Op::Switch(index, targets) => return self.switch(*index, targets, mask),
            &Op::Declare { offset, bytes } => self.declare(offset, bytes),
            Op::Call(call) => return self.call(call, mask),
            Op::Return if self.path.frames.len() > 1 => return Ok(self.leave(mask)),
            Op::Return | Op::Exit => {
                self.narrow(mask);
                self.warp.alive &= !std::mem::take(&mut self.path.mask);
                return Ok(Then::Choose);
            }
            Op::Trap => return Err(self.trap(mask, &format!("ran `{}`", instruction.mnemonic))),
            Op::Sleep | Op::Nothing => {}
            Op::Barrier(barrier) => return self.barrier(barrier, mask),
            &Op::ClusterArrive { releases } => self.arrive_in_cluster(releases, mask)?,
            Op::ClusterWait => return Ok(self.await_cluster(mask)),
            Op::Gate(access, gate) => return self.gate(access, gate, mask),
            Op::Collective(it) => {
                return Ok(dispatch!(Level::new(), simd => self.join(simd, it, mask, end)));
            }
            Op::Matrix(op) => return self.matrix(op, mask),
            Op::Texture(op) => self.texture(op, mask)?,
            Op::Unsupported(what) => return Err(Halt::End(End::Unsupported(what.clone()))),
        }
        Ok(Then::Next)
    }

    #[inline]
    fn stamp(&self, lane: usize) -> Stamp {
        Stamp::new(&self.block.time, self.warp.index * LANES + lane, self.path.pc)
    }

    fn first(&self, mask: u32) -> Stamp {
        self.stamp(mask.trailing_zeros() as usize)
    }

    fn decides(&mut self, marks: &Marks, mask: u32, among: Flags, what: &str) {
        let first = self.stamp(0);
        self.machine.watch.decides(marks, mask, among, first, what);
        if self.machine.judging.is_some() {
            self.lose(marks.lanes_with(among & DOUBTS) & mask);
        }
    }

    fn unsupported(&self, how: &str) -> Halt {
        let mnemonic = &self.machine.program.code[self.path.pc as usize].mnemonic;
        Halt::End(End::Unsupported(format!("{mnemonic} {how}")))
    }

    fn trap(&self, mask: u32, what: &str) -> Halt {
        let names = self.machine.watch.names;
        let (who, line) = (names.who(self.first(mask)), names.at(self.path.pc));
        Halt::End(End::Trap(format!("{who} {what}{line}")))
    }
}
