//! A coordinator that says only what a test tells it to, on a real socket.

use std::{
    collections::HashMap,
    io::{
        Cursor, Read, {self},
    },
    sync::{Arc, Mutex},
    time::Duration,
};

use archsweep_model::Digest;
use archsweep_proto::{
    bearer_token,
    messages::{Done, FromAgent, Hello, ToAgent},
    transfer::{
        Arrival, Opened, Outgoing, {self},
    },
    v1,
    v1::{
        agents_server::{Agents, AgentsServer},
        blobs_server::{Blobs, BlobsServer},
    },
};
use tokio::{
    net::UnixListener,
    sync::{RwLock, mpsc},
};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::{Request, Response, Status, Streaming};

pub const TOKEN: &str = "sesame";

/// Turns a hang into a failure.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("it never happened")
}

#[derive(Default)]
pub struct Ledger {
    pub blobs: HashMap<Digest, Vec<u8>>,
    /// Every blob that was put, and every one that was asked for.
    pub put: Vec<Digest>,
    pub got: Vec<Digest>,
    pub blob_calls: usize,
    pub disk_full: bool,
}

#[derive(Clone)]
struct Services {
    calls: mpsc::UnboundedSender<Call>,
    ledger: Arc<Mutex<Ledger>>,
    put_gate: Arc<RwLock<()>>,
}

pub struct Peer {
    pub address: String,
    pub ledger: Arc<Mutex<Ledger>>,
    /// `Put` waits while a test holds this for writing.
    pub put_gate: Arc<RwLock<()>>,
    calls: mpsc::UnboundedReceiver<Call>,
    _folder: tempfile::TempDir,
}

impl Peer {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let incoming = UnixListenerStream::new(UnixListener::bind(&socket).unwrap());
        let (sender, calls) = mpsc::unbounded_channel();
        let services = Services { calls: sender, ledger: Arc::default(), put_gate: Arc::default() };
        let Services { ledger, put_gate, .. } = services.clone();
        let router = archsweep_proto::server()
            .add_service(AgentsServer::new(services.clone()))
            .add_service(BlobsServer::new(services));
        tokio::spawn(router.serve_with_incoming(incoming));
        Self {
            address: format!("unix:{}", socket.display()),
            ledger,
            put_gate,
            calls,
            _folder: folder,
        }
    }

    pub fn holding(&self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        self.ledger.lock().unwrap().blobs.insert(digest, bytes.to_vec());
        digest
    }

    pub async fn call(&mut self) -> Call {
        soon(self.calls.recv()).await.unwrap()
    }

    /// The next call, welcomed with a heartbeat so slow that silence does not end it.
    pub async fn welcome(&mut self) -> Call {
        let call = self.call().await;
        call.send(ToAgent::Welcome { heartbeat: Duration::from_secs(600) }).await;
        call
    }
}

/// One `Connect`. Dropping it ends the call.
pub struct Call {
    pub hello: Hello,
    pub outgoing: mpsc::Sender<Result<v1::ToAgent, Status>>,
    incoming: Streaming<v1::FromAgent>,
    ledger: Arc<Mutex<Ledger>>,
}

impl Call {
    pub async fn send(&self, message: ToAgent) {
        for part in message.into_wire() {
            self.outgoing.send(Ok(part)).await.unwrap();
        }
    }

    pub async fn next(&mut self) -> FromAgent {
        soon(self.incoming.message()).await.unwrap().unwrap().try_into().unwrap()
    }

    /// The next `count` answers, checking that each one's blobs came before it.
    pub async fn answers(&mut self, count: usize) -> Done {
        let mut all = Done::default();
        while all.builds.len() + all.cells.len() < count {
            if let FromAgent::Done(done) = self.next().await {
                let ledger = self.ledger.lock().unwrap();
                assert!(done.blobs().all(|digest| ledger.blobs.contains_key(&digest)));
                all.builds.extend(done.builds);
                all.cells.extend(done.cells);
            }
        }
        assert_eq!(all.builds.len() + all.cells.len(), count);
        all
    }
}

#[tonic::async_trait]
impl Agents for Services {
    type ConnectStream = Outgoing<v1::ToAgent>;

    async fn connect(
        &self,
        request: Request<Streaming<v1::FromAgent>>,
    ) -> Result<Response<Self::ConnectStream>, Status> {
        if bearer_token(request.metadata()) != Some(TOKEN) {
            return Err(Status::unauthenticated("unknown token"));
        }
        let mut incoming = request.into_inner();
        let Some(Ok(FromAgent::Hello(hello))) = incoming.message().await?.map(TryInto::try_into)
        else {
            return Err(Status::invalid_argument("no Hello"));
        };
        let (outgoing, stream) = mpsc::channel(4);
        let _ = self.calls.send(Call { hello, outgoing, incoming, ledger: self.ledger.clone() });
        Ok(Response::new(stream.into()))
    }
}

#[tonic::async_trait]
impl Blobs for Services {
    type GetStream = Outgoing<v1::Chunks>;

    async fn missing(&self, asked: Request<v1::Digests>) -> Result<Response<v1::Digests>, Status> {
        let mut digests: Vec<Digest> = asked.into_inner().try_into()?;
        let mut ledger = self.ledger.lock().unwrap();
        ledger.blob_calls += 1;
        digests.retain(|digest| !ledger.blobs.contains_key(digest));
        Ok(Response::new(digests[..].into()))
    }

    async fn put(
        &self,
        chunks: Request<Streaming<v1::Chunks>>,
    ) -> Result<Response<v1::Stored>, Status> {
        self.ledger.lock().unwrap().blob_calls += 1;
        let _open = self.put_gate.read().await;
        let ledger = self.ledger.clone();
        let keep = move |arrival: Arrival<'_>| {
            let mut large = Vec::new();
            let blobs = match arrival {
                Arrival::Small(all) => all.to_vec(),
                Arrival::Large(_, bytes) => {
                    bytes.read_to_end(&mut large).map(|_| vec![&large[..]])?
                }
            };
            let mut ledger = ledger.lock().unwrap();
            if ledger.disk_full {
                return Err(io::Error::other("the disk is full"));
            }
            for bytes in blobs {
                ledger.put.push(Digest::of(bytes));
                ledger.blobs.insert(Digest::of(bytes), bytes.to_vec());
            }
            Ok(())
        };
        transfer::receive(chunks.into_inner(), keep).await?;
        Ok(Response::new(v1::Stored {}))
    }

    async fn get(&self, asked: Request<v1::Digests>) -> Result<Response<Self::GetStream>, Status> {
        let ledger = self.ledger.clone();
        ledger.lock().unwrap().blob_calls += 1;
        let open = move |digest| -> io::Result<Opened> {
            let mut ledger = ledger.lock().unwrap();
            ledger.got.push(digest);
            let bytes = ledger.blobs.get(&digest).ok_or(io::Error::other("no such blob"))?.clone();
            Ok((bytes.len() as u64, Box::new(Cursor::new(bytes)) as Box<dyn Read + Send>))
        };
        Ok(Response::new(transfer::send(asked.into_inner().try_into()?, open)))
    }
}
