//! Rounds of experiments over a socket, from the last cell to the sealed file.

use std::time::Duration;

use archsweep_coordinator::Settings;
use archsweep_model::{Digest, EXPLAIN_BUDGET, Run, Status};
use archsweep_proto::dial;

use crate::{
    samples::{
        matrix, offer, suite, {self},
    },
    script::{
        ENDINGS, GENERATED, endings, with_tools, {self},
    },
    site::{Agent, Site, TOKEN, Times, hello, settings},
};

async fn equipped_agent(site: &Site) -> Agent {
    let connection = dial(&site.url, TOKEN).await.unwrap();
    Agent::connect(connection, hello("a", with_tools(offer(&[(9, "a")], &[12])))).await.unwrap()
}

/// A run whose one cell is done.
async fn swept(settings: &mut Settings, times: Times) -> (Site, Agent, String) {
    settings.explainer = script::explain;
    let site = Site::start(settings).await;
    let mut agent = equipped_agent(&site).await;
    let id = site.submit_on(times, &suite(1, matrix(&[]))).await;
    agent.run_cells(1).await;
    (site, agent, id)
}

async fn finish(site: &Site, mut agent: Agent, id: &str) -> Run {
    let working = tokio::spawn(async move {
        loop {
            agent.work().await;
        }
    });
    site.summary(id).await.unwrap();
    working.abort();
    site.fetch(id).await.unwrap()
}

#[tokio::test]
async fn experiments_outlive_a_restart_and_are_sealed_with_their_blobs() {
    let (_folder, mut settings) = settings();
    let (site, mut agent, id) = swept(&mut settings, (None, Some(EXPLAIN_BUDGET))).await;
    agent.work().await;
    site.progress_until(&id, |it| it.experiments == 9 && it.experiments_done > 2).await;
    site.stop().await;

    let site = Site::start(&settings).await;
    site.progress_until(&id, |it| it.cells_done == 1 && it.experiments_done > 2).await;
    let run = finish(&site, equipped_agent(&site).await, &id).await;
    assert_eq!(endings(&run.experiments), ENDINGS);
    assert_eq!(run.notes[0].text, "300000000");

    let (blobs, listed) = (settings.home.blobs().unwrap(), &run.experiments[5]);
    let listing = samples::listing(listed.artifact.as_ref().unwrap().kernel().unwrap());
    assert_eq!(blobs.read(listed.listing.unwrap()).unwrap(), listing);
    assert!(blobs.contains(Digest::of(GENERATED.as_bytes())));
    let devices = run.experiments.iter().map(|it| it.device.is_some());
    assert!(devices.take(6).eq([true, true, true, true, false, false]));
}

#[tokio::test]
async fn a_cancelled_run_still_gets_its_verdicts() {
    let (_folder, mut settings) = settings();
    let (site, mut agent, id) = swept(&mut settings, (None, Some(EXPLAIN_BUDGET))).await;
    agent.assignment().await;
    site.cancel(&id).await.unwrap();
    let run = site.fetch(&id).await.unwrap();
    assert_eq!((run.experiments.len(), &*run.notes[0].text), (9, "0"));
    assert!(run.experiments.iter().all(|it| it.outcome.status == Status::NotRun));
}

#[tokio::test]
async fn no_explain_asks_nothing_and_no_budget_asks_only_for_verdicts() {
    for (budget, notes) in [(None, 0), (Some(Duration::ZERO), 1)] {
        let (_folder, mut settings) = settings();
        let (site, agent, id) = swept(&mut settings, (None, budget)).await;
        let run = finish(&site, agent, &id).await;
        assert_eq!((run.experiments.len(), run.notes.len()), (0, notes));
    }
}
