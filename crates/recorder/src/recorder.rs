//! The state of one recorded process, and the order that it keeps on the device.

use std::{
    collections::{HashMap, HashSet},
    io::{
        Write, {self},
    },
    os::{fd::AsRawFd, unix::net::UnixStream},
    process,
    sync::{Mutex, OnceLock},
    thread::{
        ThreadId, {self},
    },
};

use crate::{
    count::Count,
    digester::Digester,
    driver::{PER_THREAD_STREAM, Result, cuda},
    graphs::Graphs,
    launch::Seen,
    memory::{
        Hash, Memory, PADDING, {self},
    },
    messages::{
        Kind, Message, SOCKET_VARIABLE, Task, UNDIGESTED, {self},
    },
    modules::Modules,
    textures::Textures,
};

/// A stream, with its thread if each has its own.
type Queue = (u64, Option<ThreadId>);

pub struct Recorder {
    pub task: Task,
    pub socket: Socket,
    pub memory: Memory,
    pub modules: Modules,
    pub graphs: Graphs,
    pub textures: Textures,
    /// The kernels that were given memory which no hook saw being allocated.
    pub with_foreign: HashSet<u64>,
    pub digester: Option<Digester>,
    /// How many streams are being captured. Nothing may wait meanwhile.
    pub captures: u32,
    /// By kernel.
    pub counts: HashMap<u64, Count>,
    /// Launches that have not been sent.
    pub seen: Vec<Seen>,
    /// Allocations whose hashes are pending, with their slots.
    pub hashed: Vec<(u64, usize)>,
    /// The number of each of the contents that were sent, by its length and hash.
    pub sent: HashMap<[u64; 2], u64>,
    pub budget: u64,
    /// Whether each launch is waited for, since one of them has killed an earlier run.
    pub expects_death: bool,
    /// Whether the last work was launched on a stream, and which.
    last: Option<Queue>,
    /// Whether anything was launched on another stream than the default one.
    has_streams: bool,
    told: HashSet<&'static str>,
}

struct Shared(Mutex<Option<Recorder>>);

#[allow(unsafe_code)]
// SAFETY: no `Rc` of a recorder leaves the lock.
unsafe impl Sync for Shared {}

static RECORDER: Shared = Shared(Mutex::new(None));
/// The process that has connected. A fork of it cannot use CUDA, and must keep off the socket.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Runs one step, unless recording is off. After an error it is.
pub fn with(step: impl FnOnce(&mut Recorder) -> Result<()>) {
    let connect = || {
        RECORDER.0.lock().into_iter().for_each(|mut it| *it = Recorder::connect());
        process::id()
    };
    PROCESS.get_or_init(connect);
    let Ok(mut shared) = RECORDER.0.lock() else { return };
    if let Some(Err(reason)) = shared.as_mut().map(step)
        && let Some(mut recorder) = shared.take()
    {
        let _ = recorder.send(Kind::Unseen, &[], format!("recording stopped: {reason}").as_bytes());
    }
}

extern "C" fn at_exit() {
    if PROCESS.get() == Some(&process::id()) {
        with(|recorder| {
            recorder.settle()?;
            recorder.send(Kind::Ending, &[], &[])?;
            recorder.receive().map(drop)
        });
    }
}

#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
    fn send(socket: i32, bytes: *const u8, length: usize, flags: i32) -> isize;
}

/// An agent that is gone must not cost the program a `SIGPIPE`.
pub struct Socket(UnixStream);

impl Write for Socket {
    #[allow(unsafe_code)]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const MSG_NOSIGNAL: i32 = 0x4000;
        // SAFETY: reads no more than the slice holds.
        let sent = unsafe { send(self.0.as_raw_fd(), bytes.as_ptr(), bytes.len(), MSG_NOSIGNAL) };
        sent.try_into().map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Recorder {
    fn connect() -> Option<Self> {
        let mut socket = UnixStream::connect(std::env::var_os(SOCKET_VARIABLE)?).ok()?;
        let [task, budget, has_died] = messages::read(&mut socket).ok()?.numbers[..] else {
            return None;
        };
        let mut socket = Socket(socket);
        if let Some(rank) = messages::rank() {
            messages::write(&mut socket, Kind::Rank, &rank, &[]).ok()?;
        }
        Some(Self {
            task: *[Task::Serialise, Task::Digest, Task::Snapshot].get(task as usize)?,
            socket,
            memory: Memory::default(),
            modules: Modules::default(),
            graphs: Graphs::default(),
            textures: Textures::default(),
            with_foreign: HashSet::new(),
            digester: None,
            captures: 0,
            counts: HashMap::new(),
            seen: Vec::new(),
            hashed: Vec::new(),
            sent: HashMap::new(),
            budget,
            expects_death: has_died != 0,
            last: None,
            has_streams: false,
            told: HashSet::new(),
        })
    }

    pub fn send(&mut self, kind: Kind, numbers: &[u64], bytes: &[u8]) -> Result<()> {
        messages::write(&mut self.socket, kind, numbers, bytes).map_err(|it| it.to_string())
    }

    pub fn receive(&mut self) -> Result<Message> {
        messages::read(&mut self.socket.0).map_err(|it| it.to_string())
    }

    /// Tells of work that goes past the record, and may change anything.
    pub fn unseen(&mut self, what: &'static str) -> Result<()> {
        self.memory.written(None);
        self.last = None;
        if self.told.insert(what) { self.send(Kind::Unseen, &[], what.as_bytes()) } else { Ok(()) }
    }

    pub fn padding(&self) -> u64 {
        if self.task == Task::Serialise { 0 } else { PADDING }
    }

    /// Memory that was never written holds zeros, so that it is equal in every run.
    pub fn allocate(&mut self, start: u64, [asked, given]: [u64; 2], stream: u64) -> Result<()> {
        if self.task == Task::Serialise || asked == 0 || stream != 0 && self.is_captured(stream) {
            return Ok(());
        }
        self.memory.add(start, asked, memory::Kind::Device);
        if self.captures == 0 {
            cuda!(cuMemsetD8Async(start, 0, given, stream))?;
            cuda!(cuStreamSynchronize(stream))?;
        }
        Ok(())
    }

    pub fn is_captured(&self, stream: u64) -> bool {
        let mut status = 0_u32;
        self.captures > 0
            && (cuda!(cuStreamIsCapturing(stream, &raw mut status)).is_err() || status != 0)
    }

    /// One stream keeps its own order. Work on another waits here for all that came before.
    pub fn before_work_on(&mut self, stream: u64) -> Result<()> {
        let queue = (stream, (stream == PER_THREAD_STREAM).then(|| thread::current().id()));
        if self.last.replace(queue) == Some(queue) {
            return Ok(());
        }
        self.has_streams |= stream != 0;
        cuda!(cuCtxSynchronize())
    }

    /// For work on a stream that is not known. If the wait fails, the program's own call will too.
    pub fn before_transfer(&mut self) {
        self.last = None;
        if self.captures == 0 {
            let _ = cuda!(cuCtxSynchronize());
        }
    }

    /// Whether the current context is the one that is recorded, which the first launch decides.
    pub fn is_in_context(&mut self) -> Result<bool> {
        let mut context = 0_u64;
        let _ = cuda!(cuCtxGetCurrent(&raw mut context));
        if self.digester.is_none() && context != 0 {
            self.digester = Some(Digester::load(context)?);
            self.memory.has_changed = true;
            let (mut device, mut uuid) = (0_u32, [[0_u8; 8]; 2]);
            cuda!(cuCtxGetDevice(&raw mut device))?;
            cuda!(cuDeviceGetUuid_v2(&raw mut uuid, device))?;
            self.send(Kind::Device, &uuid.map(u64::from_be_bytes), &[])?;
            // Later than the runtime's handler, and so run before it.
            atexit(at_exit);
        }
        Ok(self.digester.as_ref().is_some_and(|it| it.context == context))
    }

    /// Waits for the pending hashes, and sends the launches that have them.
    pub fn settle(&mut self) -> Result<()> {
        let Some(digester) = self.digester.as_mut().filter(|_| self.captures == 0) else {
            return Ok(());
        };
        let mut slots = Vec::new();
        if !digester.lengths.is_empty() {
            // The thread that ends a program may never have had the context.
            cuda!(cuCtxPushCurrent_v2(digester.context))?;
            let read = digester.read(&mut self.memory);
            cuda!(cuCtxPopCurrent_v2(&raw mut digester.context))?;
            slots = read?;
        }
        let known = |hash| match hash {
            Hash::Known(hash) => hash,
            Hash::Pending(slot) => slots[slot][0],
        };
        for (start, slot) in self.hashed.drain(..) {
            if let Some(allocation) = self.memory.all.get_mut(&start) {
                allocation.hash = allocation.hash.map(|it| Hash::Known(known(it)));
                allocation.holds_pointers |= slots[slot][1] != 0;
            }
        }
        let mut numbers = vec![self.has_streams.into()];
        for Seen { kernel, occurrence, parameters, ranges } in self.seen.drain(..) {
            numbers.extend([
                kernel,
                occurrence,
                parameters,
                ranges.as_ref().map_or(UNDIGESTED, |it| it.len() as u64),
            ]);
            numbers.extend(
                ranges.into_iter().flatten().flat_map(|it| [it.0, known(it.1), known(it.2)]),
            );
        }
        if numbers.len() > 1 { self.send(Kind::Launches, &numbers, &[]) } else { Ok(()) }
    }

    /// The call may destroy the recorded context, or only drop one of its users.
    pub fn around_end_of_context(&mut self, call: &mut dyn FnMut() -> bool) -> Result<()> {
        self.settle()?;
        let identity = |address: u64| {
            let mut id = 0_u64;
            cuda!(cuPointerGetAttribute(&raw mut id, BUFFER_ID, address)).map(|()| id)
        };
        let own = self.digester.as_ref().map(Digester::address);
        let own = own.or_else(|| self.memory.all.keys().next().copied());
        let before = own.map(identity);
        call();
        if before != own.map(identity) {
            (self.digester, self.memory, self.last) = (None, Memory::default(), None);
            (self.graphs, self.textures) = <_>::default();
            self.modules.end_context();
        }
        Ok(())
    }
}

/// The attribute of a pointer that no other allocation of the process shares.
const BUFFER_ID: u64 = 7;
