//! Looks for hazards in what a GPU runs: one launch, within a bound of work, with no output kept.

use std::{
    io::{
        Read, {self},
    },
    sync::{Arc, OnceLock},
};

use archsweep_launcher::{Context, Failure, Layout, Phase, limits::size};
use archsweep_model::{Arrays, Buffer, Capability, Check, Execution, Init, Status, Unchecked};
use archsweep_reference::{Program, Sampled, Source};
use archsweep_store::Blobs;

use super::{emulated, stored, translate};

/// A larger input is read a page at a time.
const WHOLE_INPUT_BYTES: u64 = 4 << 20;

/// The first reason why an input could not be read.
type Trouble = Arc<OnceLock<String>>;

/// It fails only where another try might not.
pub(super) fn run(
    execution: &Execution,
    modules: &[String],
    capability: Capability,
    context: &Context,
) -> Result<Check, Failure> {
    let layout = Layout::packed(&execution.launch);
    let program = match Program::link(&Vec::from_iter(modules.iter().map(String::as_str))) {
        Ok(program) => program,
        Err(error) => return Ok(Check::without(stopped_by(translate::error(error)))),
    };
    if !has_address_space(&layout) {
        let reason = format!("the host cannot map {} of buffers", size(layout.arena_bytes));
        return Ok(Check::without(Unchecked::Executor { reason }));
    }
    let (mut launch, trouble) = (emulated::launch(execution, &layout), Trouble::default());
    launch.needs_convergence = capability.keeps_warps_in_step();
    for (buffer, slot) in launch.buffers.iter_mut().zip(&layout.slots) {
        buffer.source = Some(source(slot.buffer, context.blobs, &trouble));
    }
    (context.enter)(Phase::Moving);
    let stop = || {
        (context.enter)(Phase::Moving);
        trouble.get().is_some()
    };
    let report = program.sample(launch, &stop);
    if let Some(error) = trouble.get() {
        return Err(stored::unreadable(error));
    }
    let report = match report {
        Ok(report) => report,
        Err(error) => return Ok(Check::without(stopped_by(translate::error(error)))),
    };
    let sample =
        |Sampled { blocks, finished, abandoned }| Unchecked::Sample { blocks, finished, abandoned };
    let (blocks, started) =
        report.sampled.map_or((1, 1), |it| (it.blocks, it.finished + it.abandoned));
    Ok(Check {
        instructions: (report.instructions / started.max(1)).saturating_mul(blocks),
        hazards: report.hazards,
        unchecked: translate::end(&report.end)
            .err()
            .map(stopped_by)
            .or(report.sampled.map(sample))
            .or(report.has_forgotten.then_some(Unchecked::History)),
    })
}

/// The GPU says for itself whether the kernel launches, traps and ends.
fn stopped_by(Failure { status, reason, .. }: Failure) -> Unchecked {
    let place = if status == Status::NotRun { "" } else { "on the reference executor, " };
    Unchecked::Executor { reason: format!("{place}{reason}") }
}

/// Buffers take memory only where they are used, but the system may refuse even their addresses.
fn has_address_space(layout: &Layout) -> bool {
    let reserve = |bytes: u64| {
        let mut space = Vec::<u8>::new();
        space.try_reserve_exact(usize::try_from(bytes.saturating_add(bytes / 4)).ok()?).ok()?;
        Some(space)
    };
    layout.slots.iter().map(|slot| reserve(slot.data.len)).collect::<Option<Vec<_>>>().is_some()
}

fn source(buffer: Buffer, blobs: &Blobs, trouble: &Trouble) -> Source {
    let (blobs, trouble, whole) = (blobs.clone(), trouble.clone(), OnceLock::new());
    let width = buffer.element.size();
    let read = move |offset: u64, page: &mut [u8]| -> io::Result<()> {
        match buffer.init {
            // The executor knows what is unwritten, and needs no pattern.
            Init::Poison | Init::Fill(0) => {}
            Init::Fill(bits) => {
                let value = &bits.to_le_bytes()[..width];
                page.chunks_exact_mut(width).for_each(|it| it.copy_from_slice(value));
            }
            Init::Random(random) => random.fill(buffer.element, offset / width as u64, page),
            Init::Blob(digest) if buffer.bytes() > WHOLE_INPUT_BYTES => {
                blobs.open_at(digest, offset)?.read_exact(page)?;
            }
            Init::Blob(digest) => {
                let bytes = whole.get_or_init(|| blobs.read(digest).map_err(|it| it.to_string()));
                let bytes = bytes.as_deref().map_err(|it| io::Error::other(it.clone()))?;
                bytes.get(offset as usize..).unwrap_or_default().read_exact(page)?;
            }
        }
        Ok(())
    };
    let fill = move |offset, page: &mut [u8]| {
        if let Err(error) = read(offset, page) {
            trouble.get_or_init(|| error.to_string());
        }
    };
    Source { bytes: buffer.bytes() as usize, fill: Arc::new(fill) }
}
