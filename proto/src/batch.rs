//! Splits batches of work and results into messages that fit, and reads them back.

use std::{collections::HashMap, mem, sync::Arc};

use archsweep_model::{
    BuildFailure, BuildOutcome, BuildSpec, Execution, KernelArtifact, KernelNames, Launch, Mode,
    Outcome, Product, Sources, Status, limits::REPEATS,
};
use prost::Message;

use crate::{
    WireError,
    convert::Wire,
    limits::{BATCH_BYTES, MESSAGE_BYTES},
    messages::{
        Assign, BuildDone, BuildTask, CellDone, CellTask, Done, ListingDone, ListingTask,
        ProgramTask,
    },
    v1,
};

/// The most that protobuf spends on the tag and length of one item.
const FRAMING_BYTES: usize = 6;
/// What is left for one result when it joins a batch that is almost full.
const RESULT_BYTES: usize = MESSAGE_BYTES - 2 * BATCH_BYTES;

/// Adds `item` to `list`, counts its bytes and gives its index.
fn append<T: Message>(list: &mut Vec<T>, item: T, bytes: &mut usize) -> u32 {
    *bytes += item.encoded_len() + FRAMING_BYTES;
    list.push(item);
    (list.len() - 1) as u32
}

/// An `Assign` that is being filled. The tasks outlive it, so an address names one value.
#[derive(Default)]
struct Filling {
    message: v1::Assign,
    bytes: usize,
    sources: HashMap<*const Sources, u32>,
    artifacts: HashMap<*const KernelArtifact, u32>,
    launches: HashMap<*const Launch, u32>,
}

impl Filling {
    fn add_build(&mut self, BuildTask { lease, run, spec }: &BuildTask) {
        let Self { message, bytes, .. } = self;
        let sources = self.sources.entry(Arc::as_ptr(&spec.sources));
        let KernelNames { entry, symbols } = spec.names().cloned().unwrap_or_default();
        let task = v1::BuildTask {
            lease: *lease,
            sources: *sources.or_insert_with(|| {
                append(&mut message.sources, spec.sources.clone().write(), bytes)
            }),
            run: run.to_string(),
            entry,
            symbols,
            flags: spec.flags.clone(),
            compiler: spec.compiler.clone().write(),
            arch: spec.arch.write(),
            program: spec.program().cloned().write(),
            environment: spec.environment.clone().write(),
            limit_ms: spec.limit_ms,
        };
        append(&mut message.builds, task, bytes);
    }

    fn add_artifact(&mut self, artifact: &Arc<KernelArtifact>) -> u32 {
        let Self { message, bytes, artifacts, .. } = self;
        *artifacts
            .entry(Arc::as_ptr(artifact))
            .or_insert_with(|| append(&mut message.artifacts, artifact.clone().write(), bytes))
    }

    fn add_listing(&mut self, ListingTask { lease, artifact }: &ListingTask) {
        let task = v1::ListingTask { lease: *lease, artifact: self.add_artifact(artifact) };
        append(&mut self.message.listings, task, &mut self.bytes);
    }

    fn add_cell(&mut self, CellTask { lease, device, execution }: &CellTask) {
        let Execution { artifact, launch, repeats, mode } = execution;
        let artifact = self.add_artifact(artifact);
        let Self { message, bytes, launches, .. } = self;
        let task = v1::CellTask {
            lease: *lease,
            device: device.clone(),
            artifact,
            launch: *launches
                .entry(Arc::as_ptr(launch))
                .or_insert_with(|| append(&mut message.launches, launch.clone().write(), bytes)),
            repeats: *repeats,
            mode: (*mode != Mode::default()).then(|| mode.clone().write()),
        };
        append(&mut message.cells, task, bytes);
    }
}

pub(crate) fn split_assign(assign: Assign) -> Vec<v1::Assign> {
    let (mut messages, mut filling) = (Vec::new(), Filling::default());
    let is_transient = assign.is_transient;
    let mut close_at = |filling: &mut Filling, bytes| {
        if filling.bytes >= bytes {
            messages.push(v1::Assign { is_transient, ..mem::take(filling).message });
        }
    };
    for task in &assign.builds {
        filling.add_build(task);
        close_at(&mut filling, BATCH_BYTES);
    }
    for task in &assign.cells {
        filling.add_cell(task);
        close_at(&mut filling, BATCH_BYTES);
    }
    for task in &assign.listings {
        filling.add_listing(task);
        close_at(&mut filling, BATCH_BYTES);
    }
    for ProgramTask { lease, device, execution } in assign.programs {
        let task = v1::ProgramTask { lease, device, execution: execution.write() };
        append(&mut filling.message.programs, task, &mut filling.bytes);
        close_at(&mut filling, BATCH_BYTES);
    }
    close_at(&mut filling, 1);
    messages
}

pub(crate) fn read_assign(wire: v1::Assign) -> Result<Assign, WireError> {
    fn at<T>(table: &[Arc<T>], index: u32, field: &str) -> Result<Arc<T>, WireError> {
        let found = table.get(index as usize).cloned();
        found.ok_or_else(|| WireError::malformed(format!("{field} {index} is not in its table")))
    }
    let (sources, artifacts) = (Vec::read(wire.sources)?, Vec::read(wire.artifacts)?);
    let launches = Vec::read(wire.launches)?;
    let build = |task: v1::BuildTask| {
        let spec = BuildSpec {
            sources: at(&sources, task.sources, "BuildTask.sources")?,
            flags: task.flags,
            compiler: Wire::read(task.compiler)?,
            arch: Wire::read(task.arch)?,
            product: Product::of(
                KernelNames { entry: task.entry, symbols: task.symbols },
                Wire::read(task.program)?,
            ),
            environment: Wire::read(task.environment)?,
            limit_ms: task.limit_ms,
        };
        Ok(BuildTask { lease: task.lease, run: task.run.into(), spec })
    };
    let cell = |task: v1::CellTask| {
        if !(1..=REPEATS).contains(&task.repeats) {
            return Err(WireError::malformed(format!("CellTask.repeats is not 1 to {REPEATS}")));
        }
        let execution = Execution {
            artifact: at(&artifacts, task.artifact, "CellTask.artifact")?,
            launch: at(&launches, task.launch, "CellTask.launch")?,
            repeats: task.repeats,
            mode: Option::read(task.mode)?.unwrap_or_default(),
        };
        Ok(CellTask { lease: task.lease, device: task.device, execution })
    };
    let listing = |v1::ListingTask { lease, artifact }| {
        Ok(ListingTask { lease, artifact: at(&artifacts, artifact, "ListingTask.artifact")? })
    };
    let program = |v1::ProgramTask { lease, device, execution }| {
        Ok(ProgramTask { lease, device, execution: Wire::read(execution)? })
    };
    Ok(Assign {
        is_transient: wire.is_transient,
        programs: wire.programs.into_iter().map(program).collect::<Result<_, WireError>>()?,
        listings: wire.listings.into_iter().map(listing).collect::<Result<_, WireError>>()?,
        builds: wire.builds.into_iter().map(build).collect::<Result<_, WireError>>()?,
        cells: wire.cells.into_iter().map(cell).collect::<Result<_, WireError>>()?,
    })
}

pub(crate) fn split_revoke(leases: &[u64]) -> impl Iterator<Item = v1::Revoke> {
    const LONGEST_VARINT: usize = 10;
    leases.chunks(BATCH_BYTES / LONGEST_VARINT).map(|some| v1::Revoke { leases: some.to_vec() })
}

pub(crate) fn split_done(done: Done) -> Vec<v1::Done> {
    let (mut messages, mut message, mut bytes) = (Vec::new(), v1::Done::default(), 0);
    let mut close_at = |message: &mut v1::Done, bytes: &mut usize, limit| {
        if *bytes >= limit {
            messages.push(mem::take(message));
            *bytes = 0;
        }
    };
    for build @ BuildDone { lease, .. } in done.builds {
        let refusal = |why| {
            let result = Err(BuildFailure::new(Status::NotRun, why));
            BuildDone { lease, outcome: BuildOutcome { result, cached: false } }
        };
        append(&mut message.builds, fitting(build, refusal), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    for cell @ CellDone { lease, .. } in done.cells {
        let refusal =
            |why| CellDone { lease, outcome: Outcome::without_output(Status::NotRun, why) };
        append(&mut message.cells, fitting(cell, refusal), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    for listing @ ListingDone { lease, .. } in done.listings {
        let refusal = |why| ListingDone { lease, listing: Err(why) };
        append(&mut message.listings, fitting(listing, refusal), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    close_at(&mut message, &mut bytes, 1);
    messages
}

/// Sent as it is, a result that is too large would end the connection, and with it every other lease.
fn fitting<T: Wire<W>, W: Message>(result: T, refusal: impl FnOnce(String) -> T) -> W {
    let wire = result.write();
    match wire.encoded_len() {
        ..=RESULT_BYTES => wire,
        bytes => refusal(format!(
            "describing the result takes {bytes} bytes, and the limit is {RESULT_BYTES}"
        ))
        .write(),
    }
}
