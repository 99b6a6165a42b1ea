//! Simulated agents, which speak the real protocol and answer each cell at once.

use std::{
    collections::HashMap,
    io::{
        Cursor, Read, {self},
    },
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use archsweep_model::{
    Capability, Device, DeviceClass, DeviceKind, Digest, Launch, Offer, Outcome, OutputResult,
    Release, Resources, Usage,
};
use archsweep_proto::{
    PROTOCOL, dial,
    messages::{CellDone, Done, FromAgent, Hello, ToAgent},
    transfer::{
        Opened, {self},
    },
};
use archsweep_testkit::{Site, wait_until};
use tokio::{runtime::Runtime, sync::mpsc};
use tokio_stream::wrappers::UnboundedReceiverStream;

/// An output that is zero up to its last word.
#[derive(Clone, Copy)]
pub struct Array {
    pub zeros: u64,
    pub last: u32,
}

impl Array {
    fn open(self) -> Opened {
        let last = Cursor::new(self.last.to_le_bytes());
        (self.zeros + 4, Box::new(io::repeat(0).take(self.zeros).chain(last)))
    }

    fn digest(self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        io::copy(&mut self.open().1, &mut hasher).unwrap();
        hasher.finalize().into()
    }
}

/// What the agent of this number gives for a launch.
pub type Kernel = fn(usize, &Launch) -> Array;

pub struct Agents {
    shared: Arc<Shared>,
    _runtime: Runtime,
}

struct Shared {
    url: String,
    token: String,
    classes: usize,
    kernel: Kernel,
    joined: AtomicUsize,
    answered: AtomicUsize,
}

impl Agents {
    /// They all dial at once, as after a coordinator's restart. Each has one GPU.
    pub fn join(site: &Site, url: &str, count: usize, classes: usize, kernel: Kernel) -> Self {
        let (url, token, (joined, answered)) = (url.to_owned(), site.token(), <_>::default());
        let shared = Arc::new(Shared { url, token, classes, kernel, joined, answered });
        let runtime = Runtime::new().unwrap();
        for number in 0..count {
            runtime.spawn(serve(number, shared.clone()));
        }
        wait_until("the agents join", || shared.joined.load(Ordering::Relaxed) == count);
        Self { shared, _runtime: runtime }
    }

    pub fn answered(&self) -> usize {
        self.shared.answered.load(Ordering::Relaxed)
    }
}

fn hello(number: usize, classes: usize) -> FromAgent {
    let host = format!("node{number}");
    let class = DeviceClass {
        kind: DeviceKind::Gpu,
        compute_capability: Capability::new(9, 0),
        name: format!("Model {}", number % classes),
        driver: "580.1".to_owned(),
        driver_cuda: Release::new(13, 0),
    };
    let uuid = format!("GPU-{number}");
    let device = Device {
        class,
        uuid,
        host: host.clone(),
        memory_bytes: 80 << 30,
        platform: None,
        details: <_>::default(),
    };
    let offer = Offer {
        host: host.clone(),
        devices: vec![device],
        compilers: Vec::new(),
        build_slots: 0,
        tools: <_>::default(),
        system: <_>::default(),
    };
    let version = env!("CARGO_PKG_VERSION").to_owned();
    FromAgent::Hello(Hello {
        protocol: PROTOCOL,
        version,
        agent_id: host,
        offer,
        no_device_reason: None,
    })
}

async fn serve(number: usize, shared: Arc<Shared>) {
    let dial = || dial(&shared.url, &shared.token);
    let (control, freight) = tokio::try_join!(dial(), dial()).unwrap();
    let (outgoing, messages) = mpsc::unbounded_channel();
    let send = move |message: FromAgent| {
        message.into_wire().into_iter().for_each(|part| drop(outgoing.send(part)));
    };
    send(hello(number, shared.classes));
    let call = control.agents().connect(UnboundedReceiverStream::new(messages)).await;
    let mut incoming = call.unwrap().into_inner();
    while let Ok(Some(message)) = incoming.message().await {
        let assign = match ToAgent::try_from(message).unwrap() {
            ToAgent::Assign(assign) => assign,
            ToAgent::Welcome { .. } => {
                shared.joined.fetch_add(1, Ordering::Relaxed);
                continue;
            }
            ToAgent::Heartbeat | ToAgent::Revoke(_) => {
                send(FromAgent::Heartbeat);
                continue;
            }
        };
        let (mut arrays, mut done) = (HashMap::new(), Done::default());
        for task in &assign.cells {
            if task.execution.mode.check.is_some() {
                let mut outcome = Outcome::ok(Vec::new());
                outcome.kernel_mut().check = Some(Arc::default());
                done.cells.push(CellDone { lease: task.lease, outcome });
                continue;
            }
            shared.answered.fetch_add(1, Ordering::Relaxed);
            let array = (shared.kernel)(number, &task.execution.launch);
            let digest = array.digest();
            arrays.insert(digest, array);
            let outputs = vec![OutputResult { digests: vec![digest], unwritten: None }];
            // As on a GPU, each has resources, and a time of its own.
            let mut outcome = Outcome { device_us: 100, ..Outcome::ok(outputs) };
            outcome.kernel_mut().resources = Some(Resources { registers: 8, ..<_>::default() });
            *outcome.usage_mut() =
                Usage { occupancy: Some(50), time_ns: Some(2000 + task.lease % 1000) };
            done.cells.push(CellDone { lease: task.lease, outcome });
        }
        let digests = Vec::from_iter(arrays.keys().copied());
        let open = move |digest: Digest| Ok(arrays[&digest].open());
        assert_eq!(transfer::upload(&freight, &digests, open).await.unwrap(), []);
        send(FromAgent::Done(done));
    }
}
