//! Real compilers behind the agent's cache.

use std::{fs, os::unix::fs::symlink, path::Path, sync::Arc, time::Duration};

use archsweep_agent::Agent;
use archsweep_model::{BuildOutcome, BuildSpec, Compiler, KernelNames, Product, Sources, Status};
use archsweep_proto::messages::{Assign, BuildTask, ToAgent};
use archsweep_store::Home;

use crate::{
    peer::{Call, Peer, soon},
    rig::{Serving, settings},
};

const GOOD: &str = "extern \"C\" __global__ void kernel(int* out) { *out = 7; }";

struct Builder {
    peer: Peer,
    call: Call,
    agent: Serving,
}

impl Builder {
    /// Its helper crashes while the home has a file `crash`, and hangs while it has one `hang`.
    async fn start(home: &Path) -> Self {
        let mut peer = Peer::start();
        let mut settings = settings(&peer.address, home);
        settings.search.helper = home.join("helper");
        if !settings.search.helper.exists() {
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/helper.sh");
            symlink(script, &settings.search.helper).unwrap();
            symlink(&settings.helper, home.join("real")).unwrap();
        }
        settings.search.extra = vec![archsweep_testkit::toolkit("12.4")];
        let agent = Serving::start(Agent::start(settings).await.unwrap());
        Self { call: peer.welcome().await, peer, agent }
    }

    fn spec(&self, source: &str) -> BuildSpec {
        let files = [("a.cu".to_owned(), self.peer.holding(source.as_bytes()))].into();
        let mut compilers = self.call.hello.offer.compilers.iter().map(|offer| &offer.id);
        BuildSpec {
            environment: None,
            limit_ms: None,
            sources: Arc::new(Sources {
                files,
                workdir: String::new(),
                units: vec!["a.cu".into()],
            }),
            flags: Vec::new(),
            compiler: Some(compilers.find(|id| id.compiler == Compiler::Nvrtc).unwrap().clone()),
            arch: Some("sm_90".parse().unwrap()),
            product: Product::Kernel(KernelNames {
                entry: "kernel".to_owned(),
                symbols: Vec::new(),
            }),
        }
    }

    async fn assign(&self, leases: impl IntoIterator<Item = u64>, source: &str) {
        let spec = self.spec(source);
        let builds = leases.into_iter().map(|lease| BuildTask {
            lease,
            run: "run".into(),
            spec: spec.clone(),
        });
        self.call
            .send(ToAgent::Assign(Assign { builds: builds.collect(), ..Assign::default() }))
            .await;
    }

    async fn build(&mut self, source: &str) -> BuildOutcome {
        self.assign([fastrand::u64(..)], source).await;
        self.call.answers(1).await.builds.remove(0).outcome
    }
}

#[tokio::test]
async fn a_second_agent_in_the_same_home_compiles_nothing() {
    let home = tempfile::tempdir().unwrap();
    let mut builder = Builder::start(home.path()).await;
    let (good, bad) = (builder.build(GOOD).await, builder.build("not C++").await);
    assert!(good.result.is_ok() && !good.cached && !bad.cached, "{good:?}");
    assert_eq!(bad.result.as_ref().unwrap_err().status, Status::BuildFailed);
    builder.agent.stop().await;

    // A new coordinator, which has to be sent the cached image.
    let mut builder = Builder::start(home.path()).await;
    assert_eq!(builder.build(GOOD).await, BuildOutcome { cached: true, ..good });
    assert_eq!(builder.build("not C++").await, BuildOutcome { cached: true, ..bad });
    assert!(!builder.build(&GOOD.replace('7', "8")).await.cached);
    builder.agent.stop().await;
}

#[tokio::test]
async fn a_hit_whose_blobs_are_damaged_or_gone_is_compiled_again() {
    let home = tempfile::tempdir().unwrap();
    let store = Home::at(home.path().to_owned()).blobs().unwrap().path().to_owned();
    let mut builder = Builder::start(home.path()).await;
    let first = builder.build(GOOD).await;
    assert!(damage_images(&store) > 0);
    assert_eq!(builder.build(GOOD).await, first);
    assert!(builder.build(GOOD).await.cached);
    builder.agent.stop().await;

    fs::remove_dir_all(store).unwrap();
    let mut builder = Builder::start(home.path()).await;
    assert_eq!(builder.build(GOOD).await, first);
    builder.agent.stop().await;
}

/// Changes one byte of each file's first cubin, and counts them.
fn damage_images(path: &Path) -> usize {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|it| damage_images(&it.unwrap().path())).sum();
    }
    let mut bytes = fs::read(path).unwrap();
    let Some(at) = bytes.windows(4).position(|it| it == b"\x7fELF") else { return 0 };
    bytes[at] = 0;
    fs::write(path, bytes).unwrap();
    1
}

#[tokio::test]
async fn a_crash_is_not_cached() {
    let home = tempfile::tempdir().unwrap();
    let mut builder = Builder::start(home.path()).await;
    fs::write(home.path().join("crash"), "").unwrap();
    let failure = builder.build(GOOD).await.result.unwrap_err();
    assert!(failure.message.contains("SIGSEGV"), "{failure:?}");
    fs::remove_file(home.path().join("crash")).unwrap();
    assert!(builder.build(GOOD).await.result.is_ok());
    builder.agent.stop().await;
}

#[tokio::test]
async fn hits_pass_a_hung_compiler_and_revoking_it_frees_its_slot() {
    let home = tempfile::tempdir().unwrap();
    let mut builder = Builder::start(home.path()).await;
    builder.build(GOOD).await.result.unwrap();
    builder.agent.stop().await;

    let mut builder = Builder::start(home.path()).await;
    let (hang, slow) = (home.path().join("hang"), GOOD.replace('7', "9"));
    fs::write(&hang, "").unwrap();
    builder.assign([0], &slow).await;
    let pid = soon(async {
        loop {
            match fs::read_to_string(&hang).unwrap().trim() {
                "" => tokio::time::sleep(Duration::from_millis(5)).await,
                pid => break pid.to_owned(),
            }
        }
    })
    .await;
    builder.assign(1..=2_000, GOOD).await;
    assert!(builder.call.answers(2_000).await.builds.iter().all(|build| build.outcome.cached));

    fs::remove_file(&hang).unwrap();
    builder.call.send(ToAgent::Revoke(vec![0])).await;
    let outcome = builder.build(&slow).await;
    assert!(outcome.result.is_ok() && !outcome.cached, "{outcome:?}");
    assert!(!Path::new("/proc").join(pid).exists());
    builder.agent.stop().await;
}
