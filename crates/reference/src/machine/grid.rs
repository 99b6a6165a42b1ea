//! Runs the clusters of a launch: one at a time, and more at once only when they wait for others.

use super::{
    Buffer, End, Error, HazardKind, Launch, Program, Report, address,
    block::Block,
    cluster::Cluster,
    code::{Function, Scope},
    execute::{
        Machine, {self},
    },
    layout::Layout,
    masks::each,
    memory::{
        Memory, {self},
    },
    order,
    reach::Tracer,
    report::Halt,
    sample::Sample,
    volatile::{
        Overtaken, {self},
    },
    warp::{Path, State, Storage},
    watch::Watch,
};
use crate::alu::LANES;

/// A millisecond at most, in instructions of a warp.
const WORK_BETWEEN_STOPS: u64 = 8192;
/// The rounds after which more blocks start: rounds of spinning in vain, or any rounds.
const PATIENCE: (u32, u32) = (4, 4096);
/// No block starts while those that run take this much, and four times this ends the launch.
const RESIDENT_BYTES: usize = 512 << 20;
const SAMPLE_RESIDENT_BYTES: usize = 128 << 20;
/// So many bytes of history count as an instruction, so that a bound on work bounds memory too.
const BYTES_AS_WORK: usize = 32;

/// Threads run in the same order every time, so a second run can follow the values of the loads
/// that the first found to be overtaken.
pub fn run(
    program: &Program,
    launch: Launch,
    samples: bool,
    stop: &dyn Fn() -> bool,
) -> Result<Report, Error> {
    let again = volatile::may_overtake(&program.code).then(|| launch.clone());
    let (report, overtaken) =
        run_once(program, launch, samples, Overtaken::new(), Tracer::default(), stop)?;
    let has_race = report.hazards.iter().any(|it| it.kind == HazardKind::Race);
    match again {
        Some(launch) if !overtaken.is_empty() && !has_race && report.end == End::Finished => {
            let has_forgotten = report.has_forgotten;
            drop(report);
            let (second, _) =
                run_once(program, launch, samples, overtaken, Tracer::default(), stop)?;
            Ok(Report { has_forgotten: has_forgotten || second.has_forgotten, ..second })
        }
        _ => Ok(report),
    }
}

pub fn run_traced(
    program: &Program,
    launch: Launch,
    tracer: Tracer,
    stop: &dyn Fn() -> bool,
) -> Result<Report, Error> {
    Ok(run_once(program, launch, false, Overtaken::new(), tracer, stop)?.0)
}

/// Also returns the overtaken loads, unless none of them can have reached an output.
fn run_once(
    program: &Program,
    mut launch: Launch,
    samples: bool,
    foreseen: Overtaken,
    tracer: Tracer,
    stop: &dyn Fn() -> bool,
) -> Result<(Report, Overtaken), Error> {
    // What an earlier launch on this thread left is none of this one's work.
    order::take_join_work();
    let (index, layout) = kernel(program, &launch)?;
    let kernel = &program.functions[index];
    let fixed = super::address::Fixed::of(program, &launch)?;
    let memory = Memory::new(program, kernel, &mut launch, false)?;
    let watch = Watch::new(program, &launch, &fixed, &layout);
    let mut grid = Grid::new(Machine::new(program, &launch, index, memory, watch), stop);
    grid.sample = samples.then(|| Sample::new(layout.clusters));
    grid.machine.volatile.foreseen = foreseen;
    grid.machine.watch.tracer = tracer;
    let end = match grid.run(&mut |_, _, _| Pace::Go) {
        Ok(()) => End::Finished,
        Err(Halt::End(end)) => end,
        Err(Halt::Limit(reason)) => return Err(Error::Limit(reason)),
    };
    let sampled = grid.sample.as_ref().and_then(|it| it.summary(layout.ranks));
    // A thread that has not ended may yet overwrite an output, and so may a block that fences order.
    let is_final = sampled.is_none_or(|it| {
        end == End::Finished
            && it.abandoned == 0
            && memory::partial_order(&program.code) < Some(Scope::Device)
    });
    let Machine { memory, mut watch, volatile, instructions, has_forgotten, .. } = grid.machine;
    let has_forgotten = has_forgotten || volatile.is_full();
    let buffers = memory.finish(&launch.buffers, is_final, &mut watch);
    let overtaken = if watch.is_tentative() { volatile.overtaken } else { Overtaken::new() };
    let tracer = std::mem::take(&mut watch.tracer);
    let (hazards, open) = watch.finish(kernel.start.unwrap_or_default());
    Ok((
        Report { end, buffers, hazards, open, instructions, tracer, sampled, has_forgotten },
        overtaken,
    ))
}

/// The launch's kernel and clusters, if a GPU would take the launch.
pub fn kernel(program: &Program, launch: &Launch) -> Result<(usize, Layout), Error> {
    let missing = || Error::Launch(format!("the PTX has no kernel `{}`", launch.entry));
    let index = *program.kernels.get(&launch.entry).ok_or_else(missing)?;
    check(&program.functions[index], launch).map_err(Error::Launch)?;
    Ok((index, Layout::of(program, &program.functions[index], launch)?))
}

pub fn product(sizes: impl IntoIterator<Item = impl Into<u64>>) -> u64 {
    sizes.into_iter().fold(1, |all, it| all.saturating_mul(it.into()))
}

fn check(kernel: &Function, launch: &Launch) -> Result<(), String> {
    let (name, threads) = (&kernel.name, product(launch.block));
    if !(1..=1024).contains(&threads) || launch.grid.contains(&0) {
        return Err("a launch needs a block, and from 1 to 1024 threads in each".into());
    }
    if u64::from(launch.shared_bytes) > address::WINDOW_BYTES {
        return Err(format!("no GPU has {} bytes of shared memory", launch.shared_bytes));
    }
    if launch.cooperative && launch.capability.is_some_and(|it| it.major < 6) {
        return Err("a cooperative launch needs compute capability 6.0".into());
    }
    for texture in &launch.textures {
        let room = launch.buffers.get(texture.region as usize).map_or(0, Buffer::length);
        if texture.offset.saturating_add(texture.bytes()) > room as u64 {
            return Err(format!("texture {} does not lie within its buffer", texture.handle));
        }
    }
    for directive in &kernel.directives {
        let size = [0, 1, 2].map(|axis| directive.values.get(axis).copied().unwrap_or(1));
        return Err(match &*directive.name {
            "maxntid" if threads > product(size) => {
                format!("`{name}` allows {} threads in a block, not {threads}", product(size))
            }
            "reqntid" if launch.block.map(u64::from) != size => {
                format!("`{name}` needs blocks of {size:?} threads")
            }
            _ => continue,
        });
    }
    Ok(())
}

/// What follows a round.
pub enum Pace {
    Go,
    /// Other clusters take the place of those that run.
    GiveUp,
    End,
}

/// Is shown the clusters after each round, and for how many rounds they have spun in vain.
type Pacer<'a> = dyn FnMut(&Machine, &[Cluster], u32) -> Pace + 'a;

pub struct Grid<'a> {
    pub machine: Machine<'a>,
    /// The only clusters to run, last first. Each runs alone.
    pub listed: Option<Vec<u32>>,
    /// `None` runs every cluster, in order.
    sample: Option<Sample>,
    started: u64,
    spare: Vec<Storage>,
    stop: &'a dyn Fn() -> bool,
    next_stop: u64,
}

impl<'a> Grid<'a> {
    pub fn new(machine: Machine<'a>, stop: &'a dyn Fn() -> bool) -> Self {
        Self {
            machine,
            listed: None,
            sample: None,
            started: 0,
            spare: Vec::new(),
            stop,
            next_stop: 0,
        }
    }

    pub fn run(&mut self, pace: &mut Pacer) -> Result<(), Halt> {
        let mut resident = Vec::<Cluster>::new();
        let (mut vain, mut rounds) = (0, 0_u32);
        loop {
            let is_waiting = vain >= PATIENCE.0 || rounds >= PATIENCE.1;
            if resident.is_empty() || is_waiting && self.listed.is_none() {
                (vain, rounds) = (0, 0);
                if !self.admit(&mut resident)? {
                    self.sample.iter_mut().for_each(|it| it.count(0, resident.len()));
                    return Ok(());
                }
            }
            (self.machine.spun, self.machine.progressed) = (false, false);
            resident.iter_mut().try_for_each(|cluster| self.round(cluster))?;
            if self.machine.workspace.is_used {
                self.sample.iter_mut().for_each(Sample::stake_all);
            }
            match pace(&self.machine, &resident, vain) {
                Pace::Go => {}
                Pace::GiveUp => resident.clear(),
                Pace::End => return Ok(()),
            }
            let (before, is_over) = (resident.len(), self.is_over());
            resident.retain(|cluster| !cluster.has_ended());
            if let Some(sample) = &mut self.sample {
                let finished = before - resident.len();
                sample.count(finished, if is_over { resident.drain(..).count() } else { 0 });
            }
            rounds = rounds.saturating_add(1);
            vain = if self.machine.progressed { 0 } else { vain + u32::from(self.machine.spun) };
        }
    }

    /// Starts more clusters, if there are any and there is room. Says whether the run can go on.
    fn admit(&mut self, resident: &mut Vec<Cluster>) -> Result<bool, Halt> {
        let bytes: usize = resident.iter().map(Cluster::footprint).sum();
        check_footprint(bytes)?;
        let (launch, layout) = (self.machine.launch, self.machine.layout);
        let room = if self.sample.is_some() { SAMPLE_RESIDENT_BYTES } else { RESIDENT_BYTES };
        if bytes >= room {
            let is_bounded = self.sample.is_some() || self.machine.judging.is_some();
            if !launch.cooperative || self.started == product(layout.clusters) {
                return Ok(true);
            } else if is_bounded {
                // The barrier of the grid waits for blocks that will not start.
                return Ok(!self.machine.workspace.is_used);
            }
        }
        for _ in 0..=resident.len() / 4 {
            let Some(index) = self.next_cluster(resident.is_empty()) else { break };
            let cluster = u32::try_from(index).ok().and_then(|it| Cluster::new(it, launch, layout));
            let too_large = || format!("the grid has over {} blocks; launch fewer", u32::MAX);
            resident.push(cluster.ok_or_else(|| Halt::Limit(too_large()))?);
            self.started += 1;
        }
        Ok(!resident.is_empty())
    }

    fn next_cluster(&mut self, is_idle: bool) -> Option<u64> {
        if let Some(listed) = &mut self.listed {
            return listed.pop().map(u64::from);
        }
        let Some(sample) = &mut self.sample else {
            return (self.started < product(self.machine.layout.clusters)).then_some(self.started);
        };
        let was_in_order = sample.is_in_order();
        let block = if is_idle { sample.next(spent(&self.machine)) } else { sample.lowest() };
        if was_in_order && !sample.is_in_order() {
            // What is unwritten now may only be the work of blocks that were left out.
            self.machine.memory.assume_written();
        }
        block
    }

    fn is_over(&self) -> bool {
        self.sample.as_ref().is_some_and(|it| it.is_over(spent(&self.machine)))
    }

    fn round(&mut self, cluster: &mut Cluster) -> Result<(), Halt> {
        std::mem::swap(&mut self.machine.cluster, &mut cluster.joint);
        let (mut ran, has_peers) = (false, cluster.blocks.len() > 1);
        for block in cluster.blocks.iter_mut().filter(|it| it.alive != 0) {
            let signals = block.common.signals;
            ran |= self.turns(block)?;
            if block.common.signals != signals {
                self.machine.volatile.signals.insert(block.common.time.block, block.common.signals);
            }
            if has_peers && block.alive == 0 {
                let Machine { cluster, watch, .. } = &mut self.machine;
                cluster.visits.end(cluster.index, block, watch);
            }
        }
        std::mem::swap(&mut self.machine.cluster, &mut cluster.joint);
        ran |= cluster.joint.barrier.settle(cluster.joint.index, &mut cluster.blocks);
        if ran { Ok(()) } else { Err(self.stuck(&cluster.blocks)) }
    }

    /// Gives each warp that can run one turn. Returns false if all wait.
    fn turns(&mut self, block: &mut Block) -> Result<bool, Halt> {
        let mut ran = false;
        for index in each(block.alive) {
            if self.is_over() {
                return Ok(true);
            }
            let warp = &mut block.warps[index];
            if !warp.started {
                warp.storage = self.spare.pop().unwrap_or_default();
            } else if !warp.paths.iter().any(|it| it.can_run()) {
                continue;
            }
            ran = true;
            execute::turn(&mut self.machine, &mut block.common, warp)?;
            if warp.alive == 0 {
                self.machine.progressed = true;
                self.spare.push(std::mem::take(&mut warp.storage));
            }
            block.settle(index, self.machine.program);
            self.machine.work += order::take_join_work();
            if self.machine.work >= self.next_stop {
                self.pause(block)?;
            }
        }
        Ok(ran)
    }

    fn pause(&mut self, block: &Block) -> Result<(), Halt> {
        self.next_stop = self.machine.work + WORK_BETWEEN_STOPS;
        if (self.stop)() {
            return Err(Halt::End(End::Stopped));
        }
        if block.common.time.now == u32::MAX {
            return Err(Halt::Limit(format!(
                "a block synchronises over {} times; give it less work",
                u32::MAX
            )));
        }
        self.machine.check_growth()?;
        check_footprint(block.footprint() + self.machine.cluster.shared.footprint())
    }

    fn stuck(&mut self, blocks: &[Block]) -> Halt {
        let mut waiting = Vec::new();
        for block in blocks {
            for warp in &block.warps {
                let thread = |it: &Path| warp.index * LANES + it.mask.trailing_zeros() as usize;
                let number = block.common.time.block;
                waiting.extend(warp.paths.iter().map(|it| ((number, thread(it)), it)));
            }
        }
        let program = self.machine.program;
        if let Some(&(_, first)) = waiting.iter().min_by_key(|it| it.0) {
            let count = waiting.iter().map(|it| it.1.mask.count_ones()).sum();
            self.machine.watch.hazard(HazardKind::StuckBarrier, first.pc, count, |names| {
                let describe = |&((number, thread), path): &((u32, usize), &Path)| {
                    let what = match path.state {
                        State::Barrier { number, .. } => format!("barrier {number}"),
                        _ => format!("`{}`", program.code[path.pc as usize].mnemonic),
                    };
                    format!("{} waits at {what}{}", names.thread(number, thread), names.at(path.pc))
                };
                let own = waiting.iter().min_by_key(|it| it.0).map(describe).unwrap_or_default();
                match waiting.iter().find(|it| it.1.state != first.state) {
                    Some(other) => format!("{own}, while {}", describe(other)),
                    None => format!("{own} for threads that never come"),
                }
            });
        }
        Halt::End(End::Stuck)
    }
}

pub fn spent(machine: &Machine) -> u64 {
    machine.work + (machine.memory.history_bytes() / BYTES_AS_WORK) as u64
}

fn check_footprint(bytes: usize) -> Result<(), Halt> {
    if bytes > 4 * RESIDENT_BYTES {
        let most = (4 * RESIDENT_BYTES) >> 30;
        return Err(Halt::Limit(format!("the running threads need more than {most} GiB")));
    }
    Ok(())
}
