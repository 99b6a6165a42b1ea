//! The reference executor with one cell's kernel on it, as a machine for the steps of a repeat.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use archsweep_launcher::{Area, Context, Failure, Layout, Machine, Phase, Span};
use archsweep_model::{
    Check, Execution, Hazard, Init, KernelRun, Openness, Outcome, Placement, Ran, Reach, Status,
    Unchecked, arguments,
};
use archsweep_reference as executor;
use archsweep_reference::{Contents, Program, Report};

use super::{patience, translate};

const STAGING_BYTES: usize = 256 << 10;
/// How often a running kernel tells the agent that the worker lives.
pub(super) const SIGN_OF_LIFE: Duration = Duration::from_secs(1);

pub(super) struct Emulated<'a> {
    pub needs_convergence: bool,
    program: &'a Program,
    execution: &'a Execution,
    layout: &'a Layout,
    context: &'a Context<'a>,
    staging: Vec<u8>,
    memory: Memory,
    /// The buffers after a launch that no pattern had a part in, which any other would repeat.
    settled: Option<Vec<Contents>>,
    hazards: Vec<Hazard>,
    reach: Option<Reach>,
    open: BTreeSet<Openness>,
    has_forgotten: bool,
}

/// The kernel gets each buffer as an allocation of its own, so it never reaches a guard band.
struct Memory {
    arena: Vec<u8>,
    symbols: Vec<Vec<u8>>,
}

impl Memory {
    fn at(&mut self, span: Span) -> &mut [u8] {
        let area = match span.area {
            Area::Arena | Area::Alone(_) | Area::Fixed => &mut self.arena,
            Area::Symbol(index) => &mut self.symbols[index],
        };
        &mut area[span.offset as usize..span.end() as usize]
    }
}

fn lowered_symbol(execution: &Execution, index: usize) -> &String {
    let declared = &execution.launch.variables()[index].name;
    execution.artifact.lowered_symbols.get(index).unwrap_or(declared)
}

/// With nothing in its buffers yet.
pub(super) fn launch(execution: &Execution, layout: &Layout) -> executor::Launch {
    let launch = &execution.launch;
    let address = |index: usize| match launch.regions[index].placement {
        Placement::At(address) => Some(address),
        Placement::Anywhere | Placement::Variable => None,
    };
    let buffers = layout.slots.iter().enumerate().map(|(index, slot)| executor::Buffer {
        address: address(index),
        name: slot.name.clone(),
        bytes: Vec::new(),
        source: None,
        uninitialised: slot.buffer.init == Init::Poison,
        output: slot.buffer.output.is_some(),
        variable: match slot.data.area {
            Area::Arena | Area::Alone(_) | Area::Fixed => None,
            Area::Symbol(index) => Some(lowered_symbol(execution, index).clone()),
        },
    });
    executor::Launch {
        entry: execution.artifact.lowered_name.clone(),
        grid: launch.grid,
        block: launch.block,
        shared_bytes: launch.shared_bytes,
        shared_fill: 0,
        needs_convergence: false,
        parameters: arguments::pack(launch, &mut |it| {
            address(it).unwrap_or(executor::buffer_address(it))
        }),
        buffers: buffers.collect(),
    }
}

impl<'a> Emulated<'a> {
    pub fn new(
        program: &'a Program,
        execution: &'a Execution,
        layout: &'a Layout,
        context: &'a Context<'a>,
    ) -> Result<Self, Failure> {
        let mut symbols = Vec::new();
        for (index, symbol) in execution.launch.variables().iter().enumerate() {
            let (name, given) = (&symbol.name, symbol.buffer.bytes());
            let reason = match program.variable_bytes(lowered_symbol(execution, index)) {
                Some(bytes) if bytes == given => {
                    symbols.push(vec![0; bytes as usize]);
                    continue;
                }
                Some(bytes) => format!("has {bytes} bytes, but the suite gives it {given}"),
                None => "is not in the PTX".to_owned(),
            };
            let reason = format!("the variable `{name}` {reason}");
            return Err(Failure::new(Status::LaunchFailed, reason));
        }
        Ok(Self {
            needs_convergence: false,
            program,
            execution,
            layout,
            context,
            staging: vec![0; STAGING_BYTES],
            memory: Memory { arena: vec![0; layout.arena_bytes as usize], symbols },
            settled: None,
            hazards: Vec::new(),
            reach: None,
            open: BTreeSet::new(),
            has_forgotten: false,
        })
    }

    /// Adds what the launches showed. A hazard stands even if the kernel then failed.
    pub fn annotate(self, outcome: &mut Outcome) {
        outcome.hazards = self.hazards;
        outcome.ran = Ran::from(KernelRun {
            check: self.has_forgotten.then(|| Check::without(Unchecked::History).into()),
            reach: self.reach.filter(|it| *it != Reach::default()).map(Arc::new),
            open: (outcome.status == Status::Ok).then(|| Vec::from_iter(self.open)),
            ..outcome.kernel().clone()
        });
    }

    fn prepare(&mut self, shared_fill: u8) -> executor::Launch {
        let needs_convergence = self.needs_convergence;
        let mut launch = executor::Launch {
            shared_fill,
            needs_convergence,
            ..launch(self.execution, self.layout)
        };
        for (buffer, slot) in launch.buffers.iter_mut().zip(&self.layout.slots) {
            buffer.bytes = self.memory.at(slot.data).to_vec();
        }
        launch
    }

    fn interpret(&mut self, shared_fill: u8) -> Result<Report, Failure> {
        // The agent's clock for a kernel is the wall's. This machine keeps its own.
        (self.context.enter)(Phase::Moving);
        let launch = self.prepare(shared_fill);
        let (began, last_sign) = (patience::processor_time(), Cell::new(Instant::now()));
        let stopped = RefCell::new(Ok(()));
        let (context, execution, program) = (self.context, self.execution, self.program);
        let stop = || {
            if last_sign.get().elapsed() > SIGN_OF_LIFE {
                last_sign.set(Instant::now());
                (context.enter)(Phase::Moving);
            }
            let spent = patience::processor_time().saturating_sub(began);
            *stopped.borrow_mut() = patience::check(&execution.launch, spent);
            stopped.borrow().is_err()
        };
        let report = program.run(launch, &stop).map_err(translate::error)?;
        self.has_forgotten |= report.has_forgotten;
        self.open.extend(report.open.iter().map(|it| it.kind));
        // A later launch meets the same hazards again, with other patterns in their texts.
        let known: BTreeSet<_> = self.hazards.iter().map(|it| it.kind).collect();
        self.hazards.extend(report.hazards.iter().filter(|it| !known.contains(&it.kind)).cloned());
        // Running out of time while tracing costs only the trace.
        stopped.replace(Ok(()))?;
        if self.reach.is_none() && !report.hazards.is_empty() {
            self.reach = Some(program.reach(&report, || self.prepare(shared_fill), &stop));
        }
        translate::end(&report.end)?;
        Ok(report)
    }

    fn may_depend_on_patterns(&self, report: &Report) -> bool {
        let keeps_poison = |contents: &Contents| {
            (0..contents.bytes.len()).any(|at| contents.is_unwritten(at..at + 1))
        };
        let mut buffers = self.layout.slots.iter().zip(&report.buffers);
        report.hazards.iter().any(|it| it.kind == executor::HazardKind::Uninitialised)
            || buffers.any(|(slot, it)| slot.buffer.output.is_some() && keeps_poison(it))
    }
}

impl Machine for Emulated<'_> {
    /// Every launch starts from the program's own variables.
    fn reset(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    fn staging(&mut self) -> &mut [u8] {
        &mut self.staging
    }

    fn upload(&mut self, to: Span, staged: usize) -> Result<(), Failure> {
        self.memory.at(to).copy_from_slice(&self.staging[staged..][..to.len as usize]);
        Ok(())
    }

    fn download(&mut self, from: Span, staged: usize) -> Result<(), Failure> {
        self.staging[staged..][..from.len as usize].copy_from_slice(self.memory.at(from));
        Ok(())
    }

    fn fill(&mut self, span: Span, byte: u8) -> Result<(), Failure> {
        self.memory.at(span).fill(byte);
        Ok(())
    }

    fn launch(&mut self, shared: u8) -> Result<(), Failure> {
        let (buffers, is_settled) = match self.settled.take() {
            Some(buffers) => (buffers, true),
            None => {
                let report = self.interpret(shared)?;
                let is_settled = !self.may_depend_on_patterns(&report);
                (report.buffers, is_settled)
            }
        };
        for (slot, contents) in self.layout.slots.iter().zip(&buffers) {
            self.memory.at(slot.data).copy_from_slice(&contents.bytes);
        }
        self.settled = is_settled.then_some(buffers);
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
