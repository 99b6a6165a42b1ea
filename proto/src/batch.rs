//! Splits batches of work and results into messages that fit, and reads them back.

use std::{collections::HashMap, mem, sync::Arc};

use archsweep_model::{
    BuildFailure, BuildOutcome, BuildSpec, Execution, KernelArtifact, KernelNames, Launch, Mode,
    Outcome, Product, Sources, Status, limits::REPEATS,
};
use prost::Message;

use crate::{
    WireError,
    convert::{all, digest, from_json, optional, required, to_json, word},
    limits::{BATCH_BYTES, MESSAGE_BYTES},
    messages::{
        Assign, BuildDone, BuildTask, CellDone, CellTask, Done, ListingDone, ListingTask,
        ProgramTask,
    },
    v1::{self, build_done, listing_done},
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
        let (entry, symbols) = match spec.product.clone() {
            Product::Kernel(KernelNames { entry, symbols }) => (entry, symbols),
            Product::Program(_) => Default::default(),
        };
        let task = v1::BuildTask {
            lease: *lease,
            sources: *sources
                .or_insert_with(|| append(&mut message.sources, (&*spec.sources).into(), bytes)),
            run: run.to_string(),
            entry,
            symbols,
            flags: spec.flags.clone(),
            compiler: spec.compiler.clone().map(Into::into),
            arch: spec.arch.map(|arch| arch.to_string()),
            program: spec.program().map(to_json),
        };
        append(&mut message.builds, task, bytes);
    }

    fn add_artifact(&mut self, artifact: &Arc<KernelArtifact>) -> u32 {
        let Self { message, bytes, artifacts, .. } = self;
        *artifacts
            .entry(Arc::as_ptr(artifact))
            .or_insert_with(|| append(&mut message.artifacts, (&**artifact).into(), bytes))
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
                .or_insert_with(|| append(&mut message.launches, (&**launch).into(), bytes)),
            repeats: *repeats,
            mode: (*mode != Mode::default()).then(|| (*mode).into()),
        };
        append(&mut message.cells, task, bytes);
    }
}

pub(crate) fn split_assign(assign: Assign) -> Vec<v1::Assign> {
    let (mut messages, mut filling) = (Vec::new(), Filling::default());
    let mut close_at = |filling: &mut Filling, bytes| {
        if filling.bytes >= bytes {
            messages.push(mem::take(filling).message);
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
        let task = v1::ProgramTask { lease, device, execution: to_json(&execution) };
        append(&mut filling.message.programs, task, &mut filling.bytes);
        close_at(&mut filling, BATCH_BYTES);
    }
    close_at(&mut filling, 1);
    messages
}

pub(crate) fn read_assign(wire: v1::Assign) -> Result<Assign, WireError> {
    fn table<W, T: TryFrom<W, Error = WireError>>(wire: Vec<W>) -> Result<Vec<Arc<T>>, WireError> {
        wire.into_iter().map(|item| item.try_into().map(Arc::new)).collect()
    }
    fn at<T>(table: &[Arc<T>], index: u32, field: &str) -> Result<Arc<T>, WireError> {
        let found = table.get(index as usize).cloned();
        found.ok_or_else(|| WireError::malformed(format!("{field} {index} is not in its table")))
    }
    let (sources, artifacts) = (table(wire.sources)?, table(wire.artifacts)?);
    let launches = table(wire.launches)?;
    let build = |task: v1::BuildTask| {
        let spec = BuildSpec {
            sources: at(&sources, task.sources, "BuildTask.sources")?,
            flags: task.flags,
            compiler: optional(task.compiler)?,
            arch: task.arch.as_deref().map(word).transpose()?,
            product: match task.program {
                Some(program) => Product::Program(from_json(&program)?),
                None => Product::Kernel(KernelNames { entry: task.entry, symbols: task.symbols }),
            },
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
            mode: optional(task.mode)?.unwrap_or_default(),
        };
        Ok(CellTask { lease: task.lease, device: task.device, execution })
    };
    let listing = |v1::ListingTask { lease, artifact }| {
        Ok(ListingTask { lease, artifact: at(&artifacts, artifact, "ListingTask.artifact")? })
    };
    let program = |v1::ProgramTask { lease, device, execution }| {
        Ok(ProgramTask { lease, device, execution: from_json(&execution)? })
    };
    Ok(Assign {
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
    for build in done.builds {
        append(&mut message.builds, build_that_fits(build), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    for cell in done.cells {
        append(&mut message.cells, cell_that_fits(cell), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    for listing in done.listings {
        append(&mut message.listings, listing_that_fits(listing), &mut bytes);
        close_at(&mut message, &mut bytes, BATCH_BYTES);
    }
    close_at(&mut message, &mut bytes, 1);
    messages
}

/// Sent as it is, such a result would end the connection, and with it every other lease.
fn too_large(result: &impl Message) -> Option<String> {
    let bytes = result.encoded_len();
    (bytes > RESULT_BYTES).then(|| {
        format!("describing the result takes {bytes} bytes, and the limit is {RESULT_BYTES}")
    })
}

fn build_that_fits(BuildDone { lease, outcome }: BuildDone) -> v1::BuildDone {
    let result = match outcome.result {
        Ok(artifact) => build_done::Result::Artifact((&artifact).into()),
        Err(failure) => build_done::Result::Failure(failure.into()),
    };
    let mut wire = v1::BuildDone { lease, result: Some(result), cached: outcome.cached };
    if let Some(message) = too_large(&wire) {
        let failure = BuildFailure::new(Status::NotRun, message);
        wire.result = Some(build_done::Result::Failure(failure.into()));
    }
    wire
}

fn cell_that_fits(CellDone { lease, outcome }: CellDone) -> v1::CellDone {
    let mut wire = v1::CellDone { lease, outcome: Some(outcome.into()) };
    if let Some(reason) = too_large(&wire) {
        wire.outcome = Some(Outcome::without_output(Status::NotRun, reason).into());
    }
    wire
}

fn listing_that_fits(ListingDone { lease, listing }: ListingDone) -> v1::ListingDone {
    use listing_done::Result::{Failure, Listing};
    let result = listing.map_or_else(Failure, |digest| Listing(digest.0.to_vec()));
    let mut wire = v1::ListingDone { lease, result: Some(result) };
    if let Some(reason) = too_large(&wire) {
        wire.result = Some(Failure(reason));
    }
    wire
}

pub(crate) fn read_done(wire: v1::Done) -> Result<Done, WireError> {
    Ok(Done { builds: all(wire.builds)?, cells: all(wire.cells)?, listings: all(wire.listings)? })
}

impl TryFrom<v1::BuildDone> for BuildDone {
    type Error = WireError;

    fn try_from(wire: v1::BuildDone) -> Result<Self, WireError> {
        let result = match required(wire.result, "BuildDone.result")? {
            build_done::Result::Artifact(artifact) => Ok(artifact.try_into()?),
            build_done::Result::Failure(failure) => Err(failure.try_into()?),
        };
        Ok(Self { lease: wire.lease, outcome: BuildOutcome { result, cached: wire.cached } })
    }
}

impl TryFrom<v1::CellDone> for CellDone {
    type Error = WireError;

    fn try_from(wire: v1::CellDone) -> Result<Self, WireError> {
        let outcome = required(wire.outcome, "CellDone.outcome")?.try_into()?;
        Ok(Self { lease: wire.lease, outcome })
    }
}

impl TryFrom<v1::ListingDone> for ListingDone {
    type Error = WireError;

    fn try_from(wire: v1::ListingDone) -> Result<Self, WireError> {
        let listing = match required(wire.result, "ListingDone.result")? {
            listing_done::Result::Listing(bytes) => Ok(digest(&bytes)?),
            listing_done::Result::Failure(reason) => Err(reason),
        };
        Ok(Self { lease: wire.lease, listing })
    }
}
