//! `Remote` against a real coordinator with no agents.

use std::{path::Path, sync::Arc, time::Duration};

use archsweep_client::{Remote, RemoteError};
use archsweep_coordinator::{Coordinator, Listen, Settings};
use archsweep_loader::{Bundle, load};
use archsweep_model::{Digest, Request, Verdict};
use archsweep_store::{Blobs, Home};
use tokio::{sync::Notify, task::JoinHandle};
use tokio_util::sync::CancellationToken;

const TOKEN: &str = "sesame";

struct Served {
    url: String,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Served {
    async fn start(home: &Path) -> Self {
        let listen = Listen::Unix(home.join("socket"));
        let mut settings = Settings::new(Home::at(home.to_owned()), TOKEN.to_owned(), listen);
        settings.wait_for_agents = Duration::from_secs(600);
        let coordinator = Coordinator::bind(settings).await.unwrap();
        let (url, stop) = (coordinator.url(), CancellationToken::new());
        let serving = coordinator.serve(stop.clone());
        Self { url, stop, task: tokio::spawn(async { serving.await.unwrap() }) }
    }

    async fn remote(&self) -> Remote {
        Remote::connect(&self.url, TOKEN).await.unwrap()
    }

    async fn stop(self) {
        self.stop.cancel();
        self.task.await.unwrap();
    }
}

fn bundle() -> Bundle {
    load(&archsweep_testkit::cases_dir().join("suite.toml"), &Request::default()).unwrap()
}

#[tokio::test]
async fn a_run_is_submitted_listed_cancelled_and_fetched() {
    let home = tempfile::tempdir().unwrap();
    let served = Served::start(home.path()).await;
    let (remote, bundle) = (served.remote().await, bundle());
    let id = remote.submit(&bundle).await.unwrap();
    assert_eq!(remote.list().await.unwrap().0[0].id, id);
    assert!(matches!(remote.fetch(&id).await, Err(RemoteError::Rejected(_))));
    assert_eq!(remote.fleet().await.unwrap(), []);

    assert_eq!(remote.cancel("latest", "enough").await.unwrap(), id);
    let summary = remote.follow(&id, &mut |_| {}).await.unwrap();
    assert_eq!(
        (summary.verdict, summary.stopped.as_deref()),
        (Verdict::Incomplete, Some("enough"))
    );
    assert_eq!(remote.list().await.unwrap(), (Vec::new(), vec![summary.clone()]));
    let run = remote.fetch("latest").await.unwrap();
    assert!(run.summary == summary && run.results.suite == bundle.suite);

    let here = Blobs::open(&home.path().join("elsewhere")).unwrap();
    let digests: Vec<_> = bundle.suite.blobs().collect();
    remote.download(&digests, &here).await.unwrap();
    assert_eq!(here.missing(&digests), []);
    let absent = remote.download(&[Digest::of(b"absent")], &here).await.unwrap_err();
    assert!(absent.to_string().contains("is not in the store"), "{absent}");
    served.stop().await;
}

#[tokio::test]
async fn a_timeout_reaches_the_coordinator() {
    let home = tempfile::tempdir().unwrap();
    let served = Served::start(home.path()).await;
    let remote = served.remote().await;
    let mut hurried = bundle();
    hurried.suite.request.timeout_ms = Some(1);
    let id = remote.submit(&hurried).await.unwrap();
    assert!(remote.follow(&id, &mut |_| {}).await.unwrap().stopped.is_some());
    served.stop().await;
}

#[tokio::test]
async fn following_survives_a_restart() {
    let home = tempfile::tempdir().unwrap();
    let served = Served::start(home.path()).await;
    let remote = served.remote().await;
    let id = remote.submit(&bundle()).await.unwrap();
    let attached = Arc::new(Notify::new());
    let following = tokio::spawn({
        let (id, attached) = (id.clone(), attached.clone());
        async move { remote.follow(&id, &mut |_| attached.notify_one()).await }
    });
    attached.notified().await;
    served.stop().await;
    tokio::time::sleep(Duration::from_millis(200)).await;

    let served = Served::start(home.path()).await;
    served.remote().await.cancel(&id, "later").await.unwrap();
    assert_eq!(following.await.unwrap().unwrap().stopped.as_deref(), Some("later"));
    served.stop().await;
}

#[tokio::test]
async fn each_failure_says_what_is_wrong_and_whose_mistake_it_is() {
    fn check<T>(result: Result<T, RemoteError>, refused: bool, words: &str) {
        let error = result.err().expect(words);
        assert!(error.to_string().contains(words) && error.is_refused() == refused, "{error}");
    }
    let home = tempfile::tempdir().unwrap();
    let served = Served::start(home.path()).await;
    let (remote, url) = (served.remote().await, served.url.clone());
    let stranger = Remote::connect(&url, "wrong").await.unwrap();
    check(stranger.list().await, true, "refused the token");
    check(stranger.submit(&bundle()).await, true, "refused the token");
    check(remote.follow("nope", &mut |_| {}).await, true, "no run \"nope\"");
    check(remote.cancel("nope", "").await, true, "no live run");
    check(remote.submit(&Bundle::new(bundle().suite, [])).await, true, "suite's files");
    check(Remote::connect("no port", TOKEN).await, true, "is not a coordinator's address");

    served.stop().await;
    check(remote.list().await, false, "lost the coordinator");
    check(Remote::connect(&url, TOKEN).await, false, "cannot reach the coordinator");
}
