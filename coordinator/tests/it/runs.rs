//! Runs from submission to the sealed file, with and without faults.

use std::{fs, time::Duration};

use archsweep_coordinator::Listen;
use archsweep_model::{Digest, Status, Verdict};
use archsweep_proto::{messages::ToAgent, transfer, v1};
use tonic::Code;

use crate::{
    samples::{matrix, suite},
    site::{Site, answers, settings, soon, upload},
};

#[tokio::test]
async fn a_run_is_swept_sealed_listed_and_fetched_over_both_kinds_of_socket() {
    let (folder, mut settings) = settings();
    let socket = folder.path().join("socket");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    for (earlier, listen) in
        [settings.listen.clone(), Listen::Unix(socket.clone())].into_iter().enumerate()
    {
        settings.listen = listen;
        let site = Site::start(&settings).await;
        let mut agent = site.agent("a").await;
        let fleet = site.connection.runs().fleet(v1::FleetRequest {}).await.unwrap().into_inner();
        assert_eq!(fleet.offers[0].devices[0].uuid, "a");

        let id = site.submit(&suite(20, matrix(&["-G"])), None).await;
        agent.run_cells(40).await;
        let summary = site.summary(&id).await.unwrap();
        assert_eq!((summary.verdict, summary.cells_ok), (Verdict::Consistent, 40));
        assert_eq!(site.fetch("latest").await.unwrap().summary, summary);
        let list = site.connection.runs().list(v1::ListRequest {}).await.unwrap().into_inner();
        assert_eq!((list.live.len(), list.sealed.len()), (0, earlier + 1));

        site.stop().await;
        assert_eq!(agent.next().await.unwrap_err().code(), Code::Unavailable);
    }
    assert!(!socket.exists());
}

#[tokio::test]
async fn small_and_large_blobs_come_back_and_an_absent_one_is_named() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let blobs = vec![b"small".to_vec(), vec![7; 5 << 20]];
    let digests = [Digest::of(&blobs[0]), Digest::of(b"absent"), Digest::of(&blobs[1])];
    upload(&site.connection, blobs).await;
    assert_eq!(transfer::missing(&site.connection, &digests).await.unwrap(), [digests[1]]);

    let chunks = site.connection.blobs().get(v1::Digests::from(&digests[..])).await.unwrap();
    let discard = |arrival: transfer::Arrival| match arrival {
        transfer::Arrival::Small(_) => Ok(()),
        transfer::Arrival::Large(_, bytes) => std::io::copy(bytes, &mut std::io::sink()).map(drop),
    };
    let received = transfer::receive(chunks.into_inner(), discard).await.unwrap();
    assert_eq!(received.kept, [digests[0], digests[2]]);
    assert_eq!(received.unavailable[0].digest, digests[1]);
}

#[tokio::test]
async fn a_lost_agents_cells_go_to_another() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let mut first = site.agent("first").await;
    let id = site.submit(&suite(5, matrix(&[])), None).await;
    first.run_cells(2).await;
    assert_eq!(first.assignment().await.cells.len(), 3);
    drop(first);
    site.progress_until(&id, |progress| progress.waiting.is_some()).await;

    let mut second = site.agent("second").await;
    second.run_cells(3).await;
    assert_eq!(site.summary(&id).await.unwrap().cells_ok, 5);
    let cells = site.fetch(&id).await.unwrap().results.cells;
    assert_eq!(cells.iter().map(|it| it.device.unwrap()).collect::<Vec<_>>(), [0, 0, 1, 1, 1]);
}

#[tokio::test]
async fn a_silent_agent_is_dropped_while_heartbeats_reach_it() {
    let (_folder, mut settings) = settings();
    settings.heartbeat = Duration::from_millis(200);
    let site = Site::start(&settings).await;
    let mut agent = site.agent("a").await;
    assert_eq!(agent.next().await.unwrap(), ToAgent::Heartbeat);
    let ending = soon(async {
        loop {
            if let Err(status) = agent.next().await {
                return status;
            }
        }
    });
    assert!(ending.await.message().ends_with("it was silent for 800ms"));
}

#[tokio::test]
async fn a_result_whose_array_never_arrived_is_not_accepted() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let mut agent = site.agent("a").await;
    let id = site.submit(&suite(1, matrix(&[])), None).await;
    agent.work().await;
    for _ in 0..settings.max_attempts {
        let (done, _) = answers(agent.assignment().await);
        agent.report(done);
    }
    assert_eq!(site.summary(&id).await.unwrap().verdict, Verdict::Incomplete);
    let outcome = site.fetch(&id).await.unwrap().results.cells.remove(0).outcome;
    assert_eq!(outcome.status, Status::NotRun);
    assert!(outcome.reason.unwrap().ends_with("never arrived"));
}

#[tokio::test]
async fn a_restarted_coordinator_finishes_the_run_and_repeats_nothing() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let mut agent = site.agent("a").await;
    let id = site.submit(&suite(9, matrix(&[])), None).await;
    agent.run_cells(2).await;
    site.progress_until(&id, |progress| progress.cells_done == 2).await;
    let mut watcher = site.watch(&id).await.unwrap();
    watcher.message().await.unwrap();
    site.stop().await;
    assert_eq!(soon(watcher.message()).await.unwrap_err().code(), Code::Unavailable);

    let site = Site::start(&settings).await;
    site.progress_until(&id, |progress| progress.cells_done == 2).await;
    let mut agent = site.agent("a").await;
    agent.run_cells(7).await;
    let summary = site.summary(&id).await.unwrap();
    assert_eq!(summary.cells_ok, 9);
    site.stop().await;

    let site = Site::start(&settings).await;
    assert_eq!(site.summary(&id).await.unwrap(), summary);
}

#[tokio::test]
async fn cancelling_revokes_the_work_and_keeps_a_partial_run() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let mut agent = site.agent("a").await;
    let id = site.submit(&suite(9, matrix(&[])), None).await;
    agent.run_cells(2).await;
    let leases = agent.assignment().await.cells.iter().map(|task| task.lease).collect();
    assert_eq!(site.fetch(&id).await.unwrap_err().code(), Code::FailedPrecondition);

    assert_eq!(site.cancel("latest").await.unwrap(), id);
    assert_eq!(agent.next().await.unwrap(), ToAgent::Revoke(leases));
    let summary = site.fetch(&id).await.unwrap().summary;
    assert_eq!((summary.verdict, summary.cells, summary.cells_ok), (Verdict::Incomplete, 9, 2));
    assert_eq!(summary.stopped.as_deref(), Some("enough"));
    assert_eq!(site.cancel(&id).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn a_run_with_no_fleet_ends_at_its_timeout() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let id = site.submit(&suite(1, matrix(&[])), Some(Duration::from_millis(30))).await;
    let summary = site.summary(&id).await.unwrap();
    assert_eq!(summary.verdict, Verdict::Incomplete);
    assert_eq!(summary.stopped.as_deref(), Some("timed out after 30ms"));
}

#[tokio::test]
async fn a_run_that_cannot_be_stored_fails_loudly_and_survives_in_the_journal() {
    let (folder, settings) = settings();
    let site = Site::start(&settings).await;
    let runs = folder.path().join("runs");
    fs::remove_dir(&runs).unwrap();
    fs::write(&runs, "in the way").unwrap();
    let mut agent = site.agent("a").await;
    let id = site.submit(&suite(1, matrix(&["-G"])), None).await;
    agent.run_cells(2).await;
    assert!(site.summary(&id).await.unwrap_err().message().contains("could not be stored"));
    site.stop().await;

    fs::remove_file(&runs).unwrap();
    let site = Site::start(&settings).await;
    assert_eq!(site.summary(&id).await.unwrap().verdict, Verdict::Consistent);
}

#[tokio::test]
async fn an_older_run_does_not_pass_for_the_latest() {
    let (_folder, settings) = settings();
    let site = Site::start(&settings).await;
    let submit = async || {
        // Runs that start in one millisecond have no order.
        tokio::time::sleep(Duration::from_millis(5)).await;
        site.submit(&suite(1, matrix(&[])), None).await
    };
    let (_still_live, older) = (submit().await, submit().await);
    site.cancel(&older).await.unwrap();
    assert_eq!(site.fetch("latest").await.unwrap().summary.id, older);

    let last = submit().await;
    let refusal = site.fetch("latest").await.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    assert!(refusal.message().starts_with(&format!("run {last} is still going")), "{refusal}");

    let in_the_way = settings.home.runs().unwrap().path(&last);
    fs::create_dir(&in_the_way).unwrap();
    site.cancel(&last).await.unwrap_err();
    fs::remove_dir(in_the_way).unwrap();
    let refusal = site.fetch("latest").await.unwrap_err();
    assert!(refusal.message().contains(&format!("run {last} could not be stored")), "{refusal}");
}
