//! The repeats of one cell, on any machine: restore, poison, launch, check and collect.

mod checks;
mod executor;
mod guard;
mod inputs;
mod layout;
pub mod limits;
mod outputs;
mod pattern;
#[cfg(test)]
mod tests;
mod transfer;

use archsweep_model::{Digest, Outcome, Status};
pub use executor::{Array, Context, Executed, Executor, Phase};

pub use self::{
    inputs::Inputs,
    layout::{Area, Layout, Slot, Span},
    pattern::Patterns,
};
use crate::{checks::Checks, transfer::Mover};

/// A device with one kernel loaded. It does queued work in order, at any time before `wait` returns.
pub trait Machine {
    /// Gives the image's variables their first values again. Nothing is queued when it is called.
    fn reset(&mut self) -> Result<(), Failure>;
    /// The host memory that copies go through: at least 8 bytes.
    fn staging(&mut self) -> &mut [u8];
    /// Queues a copy from the staging memory at `staged`.
    fn upload(&mut self, to: Span, staged: usize) -> Result<(), Failure>;
    /// Queues a copy to the staging memory at `staged`.
    fn download(&mut self, from: Span, staged: usize) -> Result<(), Failure>;
    fn fill(&mut self, span: Span, byte: u8) -> Result<(), Failure>;
    /// Queues the kernel, to start with `shared` in every byte of shared memory.
    fn launch(&mut self, shared: u8) -> Result<(), Failure>;
    fn wait(&mut self) -> Result<(), Failure>;

    /// The digest of what `span` holds, if the machine can tell without a copy. No kernel is queued.
    fn digest(&mut self, _: Span) -> Result<Option<Digest>, Failure> {
        Ok(None)
    }

    /// Queues the keeping of a copy of what `span` holds, if the machine has room for one.
    fn keep(&mut self, _: Span, _: Digest) -> Result<(), Failure> {
        Ok(())
    }

    /// Queues the setting of `span` from a kept copy, if there is one. A kernel may have damaged it.
    fn recall(&mut self, _: Span, _: Digest) -> Result<bool, Failure> {
        Ok(false)
    }

    /// Whether it can tell without a copy that each span holds only its byte. No kernel is queued.
    fn finds_intact(&mut self, _: &[(Span, u8)]) -> Result<bool, Failure> {
        Ok(false)
    }
}

/// Why a cell gave no output.
#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub reason: String,
    /// Whether the worker must be replaced.
    pub spent: bool,
    /// Whether another GPU may well run the cell.
    pub is_machines: bool,
}

impl Failure {
    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), spent: false, is_machines: false }
    }

    pub fn of_machine(reason: impl Into<String>) -> Self {
        Self { spent: true, is_machines: true, ..Self::new(Status::NotRun, reason) }
    }
}

impl From<Failure> for Executed {
    fn from(Failure { status, reason, spent, is_machines }: Failure) -> Self {
        let outcome = match is_machines {
            true => Outcome::of_machine(reason),
            false => Outcome::without_output(status, reason),
        };
        Self { outcome, arrays: Vec::new(), spent }
    }
}

/// Runs as many launches as `Launch::launches` gives. After an error, work may still be queued on the machine.
///
/// Regions with addresses come from programs, and must give what they gave there, so their guard bands
/// hold zeros. One more launch, whose outputs do not count, has patterns in them to show a write of zeros.
pub fn run(
    machine: &mut impl Machine,
    layout: &Layout,
    launches: u32,
    patterns: Patterns,
    inputs: &mut Inputs,
    context: &Context,
) -> Result<Executed, Failure> {
    let mut checks = Checks::new(layout, context);
    let mut once = |launch: u32| {
        if launch > 0 {
            machine.reset()?;
        }
        let counts = launch < launches;
        let guard = |slot: usize| match layout.slots[slot].data.area {
            Area::Fixed if counts => 0,
            _ => patterns.guard(launch, slot),
        };
        let mut mover = Mover::new(machine, layout, context);
        for (index, slot) in layout.slots.iter().enumerate().filter(|(_, slot)| slot.is_set) {
            slot.guards.map_or(Ok(()), |[before, _]| mover.fill(before, guard(index)))?;
            inputs.restore(slot, patterns.poison(launch), context.blobs, &mut mover)?;
            slot.guards.map_or(Ok(()), |[_, behind]| mover.fill(behind, guard(index)))?;
        }
        mover.launch(patterns.shared(launch))?;
        checks.read(&mut mover, &guard, counts.then(|| patterns.poison(launch)))
    };
    (0..launches).try_for_each(&mut once)?;
    let has_fixed =
        layout.slots.iter().any(|it| it.data.area == Area::Fixed && it.guards.is_some());
    let fault = match if has_fixed { once(launches) } else { Ok(()) } {
        Err(failure) if failure.status == Status::Fault && failure.spent => Some(failure.reason),
        ended => ended.map(|()| None)?,
    };
    let mut executed = checks.conclude()?;
    if let Some(reason) = fault {
        let reason = format!("with other bytes than zeros around its buffers: {reason}");
        (executed.outcome.status, executed.spent) = (Status::Fault, true);
        executed.outcome.reason.get_or_insert(reason.into());
    }
    Ok(executed)
}
