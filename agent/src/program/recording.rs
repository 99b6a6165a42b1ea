//! Makes a record of what the processes of one run say.

use std::{
    collections::{HashMap, HashSet},
    io::{
        BufReader, Read, {self},
    },
    os::unix::net::UnixStream,
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use archsweep_image::{loaded::Loaded, names};
use archsweep_launcher::Array;
use archsweep_model::*;
use archsweep_recorder::messages::{
    Kind, Message, Task, UNDIGESTED, WHOLE_GRAPH_NAME, {self},
};
use archsweep_store::Blobs;
use parking_lot::Mutex;
use tempfile::TempPath;

use super::{ProgramCode, gpu_work::GpuWork, outputs, ranks::Ranks, snapshot};

/// Small files are read into memory together, to share a sync.
const STORED_AT_ONCE: usize = 64;

/// Of one range of memory in a snapshot.
type Contents = (Digest, TempPath);

pub(super) struct Session<'a> {
    execution: &'a ProgramExecution,
    device: &'a Device,
    blobs: &'a Blobs,
    checks: &'a KernelChecks,
    task: &'a RecorderTask,
    /// Whether a kernel has killed an earlier run.
    has_died: bool,
    own_code: OnceLock<ProgramCode>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    recording: Recording,
    trace: Trace,
    ranks: Ranks,
    processes: u64,
    /// Each kernel's position, by its name in the image and its code.
    known: HashMap<(String, Option<Digest>), usize>,
    /// The sizes of each kernel's parameters.
    parameters: Vec<Vec<u64>>,
    arrays: HashMap<Digest, Array>,
    snapshot_bytes: u64,
}

/// What one process has sent, by the numbers that it gave them.
#[derive(Default)]
struct Process {
    images: HashMap<u64, Vec<Loaded>>,
    contents: HashMap<u64, Digest>,
    is_busy: bool,
    rank: u64,
}

impl<'a> Session<'a> {
    pub fn new(
        execution: &'a ProgramExecution,
        device: &'a Device,
        blobs: &'a Blobs,
        checks: &'a KernelChecks,
        (task, has_died): (&'a RecorderTask, bool),
    ) -> Self {
        Self {
            execution,
            device,
            blobs,
            checks,
            task,
            has_died,
            own_code: OnceLock::new(),
            record: Mutex::default(),
        }
    }

    /// Until the process ends. If that is cut short, the process goes on unrecorded.
    pub fn serve(&self, socket: UnixStream) {
        let mut process = Process::default();
        let (to_store, arriving) = mpsc::channel();
        let ending = thread::scope(|scope| {
            scope.spawn(|| self.store(arriving));
            self.converse(&socket, &mut process, to_store)
        });
        let trouble = match ending {
            Err(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset
                ) =>
            {
                Some(format!("recording stopped: {error}"))
            }
            _ => process
                .is_busy
                .then(|| "a process ended before its last launches were read".to_owned()),
        };
        self.record.lock().recording.unseen.extend(trouble);
    }

    /// Snapshots go to this machine's store, where their replays will want them, while the program
    /// runs on.
    fn store(&self, arriving: Receiver<Contents>) {
        while let Ok(first) = arriving.recv() {
            let some = [first].into_iter().chain(arriving.try_iter()).take(STORED_AT_ONCE);
            if let Err(error) = self.blobs.adopt(some.collect()) {
                let why = format!("recording stopped: {error}");
                return self.record.lock().recording.unseen.push(why);
            }
        }
    }

    pub fn work(&self) -> Option<GpuWork> {
        let record = self.record.lock();
        GpuWork::of(&record.recording.kernels, &record.trace)
    }

    pub fn finish(self) -> (Recording, Vec<(Digest, Array)>) {
        let Record { mut recording, mut trace, ranks, processes, mut arrays, .. } =
            self.record.into_inner();
        recording.unseen.extend(ranks.finish(&mut trace));
        recording.ranks = ranks.count;
        if processes == 0 {
            recording.unseen.push(
                "no process loaded the recorder, as when a script clears LD_PRELOAD".to_owned(),
            );
        }
        if *self.task == RecorderTask::Digest {
            summarise(&trace, &mut recording.kernels);
            let bytes = archsweep_formats::encode_trace(&trace);
            arrays.insert(*recording.trace.insert(Digest::of(&bytes)), Array::Memory(bytes));
        } else {
            recording.kernels.clear();
        }
        recording.unseen.sort();
        recording.unseen.dedup();
        let needed = HashSet::<_>::from_iter(recording.blobs());
        (recording, arrays.into_iter().filter(|it| needed.contains(&it.0)).collect())
    }

    fn converse(
        &self,
        mut socket: &UnixStream,
        process: &mut Process,
        to_store: Sender<Contents>,
    ) -> io::Result<()> {
        let task = match self.task {
            RecorderTask::Digest => Task::Digest,
            RecorderTask::Serialise => Task::Serialise,
            RecorderTask::Snapshot(_) => Task::Snapshot,
        };
        self.record.lock().processes += 1;
        let left = self.checks.budget.saturating_sub(self.record.lock().snapshot_bytes);
        messages::write(
            &mut socket,
            Kind::Orders,
            &[task as u64, left, self.has_died.into()],
            &[],
        )?;
        let mut from = BufReader::with_capacity(1 << 20, socket);
        loop {
            let Message { kind, numbers, bytes } = messages::read(&mut from)?;
            let text = || String::from_utf8_lossy(&bytes).into_owned();
            match (kind, &numbers[..]) {
                (Kind::Rank, &[rank, count]) => {
                    process.rank = self.record.lock().ranks.join([rank, count]);
                }
                (Kind::Device, &[high, low]) => {
                    if !self
                        .device
                        .uuid
                        .replace('-', "")
                        .ends_with(&format!("{high:016x}{low:016x}"))
                    {
                        let other = "the program ran on another GPU than it was given, as when srun or a script sets CUDA_VISIBLE_DEVICES";
                        self.record.lock().recording.unseen.push(other.to_owned());
                    }
                }
                (Kind::Image, &[image]) => {
                    process.images.insert(
                        image,
                        Loaded::of_image(&bytes, self.device.class.compute_capability),
                    );
                }
                (Kind::Kernel, &[image, ref rest @ ..])
                    if let Some((shape, sizes)) = rest.split_first_chunk() =>
                {
                    let images = process.images.get(&image).map_or(&[][..], Vec::as_slice);
                    let (numbers, names) = self.kernel(
                        (images, process.rank),
                        text(),
                        shape.map(|it| it as u32),
                        sizes,
                    );
                    messages::write(&mut socket, Kind::About, &numbers, &names)?;
                }
                (Kind::Busy, _) => process.is_busy = true,
                (Kind::Launches, &[has_streams, ref launches @ ..]) => {
                    self.record
                        .lock()
                        .add(process.rank, has_streams != 0, launches)
                        .ok_or(io::ErrorKind::InvalidData)?;
                    process.is_busy = false;
                }
                (Kind::Unseen, _) => self.record.lock().recording.unseen.push(text()),
                (Kind::Contents, &[number, length]) if length <= self.checks.budget => {
                    let mut contents = from.by_ref().take(length);
                    let (digest, file) = outputs::keep(&mut contents, self.blobs.scratch())?;
                    if contents.limit() > 0 {
                        return Err(io::Error::other("a snapshot was cut short"));
                    }
                    process.contents.insert(number, digest);
                    self.record.lock().snapshot_bytes += length;
                    to_store.send((digest, file)).map_err(|_| io::ErrorKind::UnexpectedEof)?;
                }
                (Kind::Snapshot | Kind::Refused, &[kernel, occurrence, ref rest @ ..]) => {
                    let Record { recording, parameters, .. } = &mut *self.record.lock();
                    let (kernel, sizes) = recording
                        .kernels
                        .get(kernel as usize)
                        .zip(parameters.get(kernel as usize))
                        .ok_or(io::ErrorKind::InvalidData)?;
                    let occurrence = occurrence.saturating_add(process.rank * RANK_STEP);
                    let of = LaunchId { kernel: kernel.signature.clone(), occurrence };
                    let taken = match kind {
                        Kind::Refused => Err(text()),
                        _ => snapshot::read(&of, kernel, sizes, (rest, &bytes), &process.contents)
                            .ok_or_else(|| "its snapshot is not whole".to_owned()),
                    };
                    recording
                        .snapshots
                        .push(taken.unwrap_or_else(|why| Snapshot::refused(of, why)));
                }
                (Kind::Died, &[kernel, occurrence, bytes, error]) => {
                    self.record
                        .lock()
                        .add_death(process.rank, [kernel, occurrence, bytes, error])
                        .ok_or(io::ErrorKind::InvalidData)?;
                }
                (Kind::Ending, _) => messages::write(&mut socket, Kind::Ending, &[], &[])?,
                _ => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    /// The answer about a kernel that a process launches for the first time.
    fn kernel(
        &self,
        (images, rank): (&[Loaded], u64),
        lowered: String,
        [gx, gy, gz, x, y, z, shared_bytes]: [u32; 7],
        sizes: &[u64],
    ) -> (Vec<u64>, Vec<u8>) {
        let ProgramExecution { build, package, .. } = self.execution;
        let signature = names::lasting(&lowered, true);
        let own_code = || {
            self.own_code.get_or_init(|| {
                ProgramCode::of(build, package, self.device.class.compute_capability, self.blobs)
            })
        };
        let built =
            Some(&signature).filter(|it| !it.is_empty()).and_then(|it| own_code().kernel(it));
        let identity = |it: &KernelCode| it.artifact.code.digest.or(it.artifact.code.ptx);
        let own = built.as_ref().map(|it| identity(&it.0));
        let loaded = images.iter().find_map(|it| it.kernel(&lowered));
        // Only what the build made has its flags for the driver's compiler: a library's PTX has none.
        // Before CUDA 12 the runtime loads its images out of the recorder's sight.
        let found = match (loaded, built) {
            (Some((mut code, blobs)), Some((built, _))) if identity(&code) == identity(&built) => {
                Arc::make_mut(&mut code.artifact).image.jit = built.artifact.image.jit;
                Some((code, blobs))
            }
            (loaded, built) => loaded.or(built),
        };
        let key = (lowered.clone(), found.as_ref().and_then(|it| identity(&it.0)));
        let unnamed_printf =
            (lowered.as_bytes() == WHOLE_GRAPH_NAME.to_bytes()).then(|| own_code().printf());
        let record = &mut *self.record.lock();
        if let Some(formats) = unnamed_printf {
            record.recording.unnamed_printf = formats;
        }
        let kernels = &mut record.recording.kernels;
        let index = *record.known.entry(key).or_insert_with(|| {
            let (mut code, blobs) = found.unzip();
            record
                .arrays
                .extend(blobs.into_iter().flatten().map(|it| (Digest::of(&it), Array::Memory(it))));
            let in_image = code
                .iter()
                .flat_map(|it| it.artifact.parameters.iter().flatten())
                .map(|it| u64::from(it.size));
            record.parameters.push(if sizes.is_empty() {
                in_image.collect()
            } else {
                sizes.to_vec()
            });
            let namesakes = kernels
                .iter()
                .filter(|it| it.signature.split(" #").next() == Some(&signature))
                .count();
            let mark = if namesakes > 0 { format!(" #{}", namesakes + 1) } else { String::new() };
            code.iter_mut().for_each(|it| it.is_own = own == Some(identity(it)) && namesakes == 0);
            let name = names::lasting(&lowered, false);

            let is_watched = self.checks.only.is_empty()
                || name.is_empty()
                || self.checks.only.iter().any(|it| words::names_kernel(it, &name));
            let (signature, name) = (signature.clone() + &mark, name + &mark);
            kernels.push(RecordedKernel {
                signature,
                name,
                grid: [gx, gy, gz],
                block: [x, y, z],
                shared_bytes,
                is_watched,
                code,
                ..<_>::default()
            });
            kernels.len() - 1
        });
        let (kernel, sizes) = (&kernels[index], &record.parameters[index]);
        let may_use_textures =
            kernel.code.iter().all(|it| it.has_textures || it.artifact.ptx.is_empty());
        let mut numbers = vec![index as u64, kernel.is_watched.into(), may_use_textures.into()];
        numbers.extend([record.ranks.launches_of(rank, index as u64), sizes.len() as u64]);
        numbers.extend(sizes);
        if let RecorderTask::Snapshot(wanted) = self.task {
            let own = wanted.iter().filter(|it| it.kernel == kernel.signature);
            let own = own.filter(|it| it.occurrence / RANK_STEP == rank);
            numbers.extend(own.map(|it| it.occurrence % RANK_STEP));
        }
        let variables = kernel.code.iter().flat_map(|it| &it.artifact.lowered_symbols);
        (numbers, variables.flat_map(|it| it.bytes().chain([0])).collect())
    }
}

impl Record {
    fn add(&mut self, rank: u64, has_streams: bool, mut words: &[u64]) -> Option<()> {
        self.recording.has_streams |= has_streams;
        while !words.is_empty() {
            let [kernel, occurrence, parameters, count] = words.split_off(..4)?.try_into().ok()?;
            let recorded = self.recording.kernels.get_mut(kernel as usize)?;
            recorded.launches += 1;
            let number = self.ranks.add(rank, kernel, recorded.is_copy());
            let occurrence = occurrence.checked_add(rank * RANK_STEP)?;
            if count != UNDIGESTED {
                let ranges =
                    words.split_off(..(count as usize).checked_mul(3)?)?.as_chunks().0.to_vec();
                self.trace.push(Traced { kernel, occurrence, number, parameters, ranges });
            }
        }
        Some(())
    }

    /// Of several ranks that die, the lowest is kept.
    fn add_death(&mut self, rank: u64, [kernel, occurrence, bytes, error]: [u64; 4]) -> Option<()> {
        let recorded = self.recording.kernels.get_mut(kernel as usize)?;
        recorded.launches += 1;
        let occurrence = occurrence.checked_add(rank * RANK_STEP)?;
        let of = LaunchId { kernel: recorded.signature.clone(), occurrence };
        let number = self.ranks.add(rank, kernel, false);
        let fatal = &mut self.recording.fatal;
        if fatal.as_ref().is_none_or(|it| rank < it.of.occurrence / RANK_STEP) {
            *fatal = Some(FatalLaunch { of, number, bytes, error: error as u32 });
        }
        Some(())
    }
}

/// Gives each kernel the digests that a baseline keeps, so the way that they are made never changes.
fn summarise(trace: &Trace, kernels: &mut [RecordedKernel]) {
    let digest = |first: u64, words: &mut dyn Iterator<Item = u64>| {
        let bytes = Vec::from_iter([first].into_iter().chain(words).flat_map(u64::to_le_bytes));
        u64::from_le_bytes(Digest::of(&bytes).0.as_chunks().0[0])
    };
    let mut whole = vec![None; kernels.len()];
    for launch in trace {
        let side = |at: usize, first| digest(first, &mut launch.ranges.iter().map(|it| it[at]));
        let own = [side(1, launch.parameters), side(2, 0)];
        let all: &mut [u64; 2] = whole[launch.kernel as usize].get_or_insert_default();
        *all = [0, 1].map(|at| digest(all[at], &mut [own[at]].into_iter()));
        let is_kept = (launch.occurrence % RANK_STEP).count_ones() <= 1;
        kernels[launch.kernel as usize].digests.extend(is_kept.then_some(own));
    }
    kernels.iter_mut().zip(whole).for_each(|(kernel, all)| kernel.digests.extend(all));
}
