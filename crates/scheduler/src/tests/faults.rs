//! Lost agents, false reports, stops and restarts.

use archsweep_model::{Digest, Outcome, Overrun, Request, Status, Unwritten};

use super::{
    harness::{Harness, PATIENCE, POLICY, answer},
    samples::{IDLE_FLAG, matrix, offer, suite},
};
use crate::{
    Event, Policy,
    task::{AgentKey, Report},
};

/// A run whose one build is done, and the agent whose device holds its first cells.
fn built(policy: Policy, cases: u32) -> (Harness, AgentKey) {
    let mut fleet = Harness::new(policy);
    let builder = fleet.join("builder", offer(&[], &[12]));
    let gpu = fleet.join("gpu", offer(&[(9, "a")], &[]));
    fleet.submit("run", suite(cases, matrix(&[])));
    fleet.round(builder);
    (fleet, gpu)
}

#[test]
fn only_the_holder_of_a_lease_is_heard_and_only_once() {
    let (mut fleet, gpu) = built(POLICY, 2);
    let lie =
        |lease| vec![(lease, Report::Ran(Outcome::without_output(Status::Fault, "a lie"), vec![]))];
    let lease = fleet.leases_of(gpu)[0];
    let stranger = fleet.join("stranger", offer(&[], &[]));
    fleet.tell(Event::Heard { agent: stranger, reports: lie(lease) });
    fleet.tell(Event::Heard { agent: gpu, reports: lie(lease + 100) });
    fleet.finish(gpu, &[lease]);
    fleet.tell(Event::Heard { agent: gpu, reports: lie(lease) });
    fleet.drain();
    assert_eq!(fleet.statuses("run"), [Status::Ok; 2]);
}

#[test]
fn an_outcome_that_does_not_fit_its_launch_is_never_recorded() {
    type Flaw = (fn(&mut Outcome), &'static str);
    let flaws: [Flaw; 7] = [
        (|it| it.outputs.clear(), "0 outputs where the launch has 1"),
        (|it| it.outputs[0].digests.clear(), "0 arrays for `out`"),
        (|it| it.outputs[0].digests.extend((0..3).map(|n| Digest([n; 32]))), "from 3 repeats"),
        (|it| it.outputs[0].digests.extend_from_within(..), "twice"),
        (|it| it.outputs[0].unwritten = Some(Unwritten { count: 1, first: 1 }), "beyond the end"),
        (
            |it| {
                it.kernel_mut().overruns.push(Overrun { buffer: "out".into(), offset: 4, bytes: 1 })
            },
            "guard",
        ),
        (|it| it.status = Status::Fault, "no reason"),
    ];
    for (spoil, complaint) in flaws {
        let (mut fleet, agent) = built(POLICY, 1);
        for _ in 0..POLICY.max_attempts {
            let (lease, (_, job)) = fleet.held.pop_first().unwrap();
            let Report::Ran(mut outcome, sizes) = answer(&job) else { panic!("{job:?}") };
            spoil(&mut outcome);
            fleet.tell(Event::Heard { agent, reports: vec![(lease, Report::Ran(outcome, sizes))] });
        }
        assert_eq!(fleet.statuses("run"), [Status::NotRun]);
        assert!(fleet.reason("run", 0).contains(complaint), "{}", fleet.reason("run", 0));
    }
}

#[test]
fn work_that_keeps_killing_agents_is_given_up_and_the_rest_runs() {
    let (mut fleet, mut gpu) = built(POLICY, 4);
    for _ in 0..POLICY.max_attempts {
        fleet.lose(gpu);
        gpu = fleet.join("gpu", offer(&[(9, "a")], &[]));
    }
    fleet.drain();
    assert_eq!(fleet.statuses("run"), [Status::NotRun, Status::NotRun, Status::Ok, Status::Ok]);
    let reason = "given up after attempt 3: the agent on node was lost (cut off)";
    assert_eq!(fleet.reason("run", 0), reason);
}

#[test]
fn cells_that_only_waited_on_a_lost_agent_lose_no_attempt() {
    let (mut fleet, gpu) = built(Policy { max_attempts: 1, ..POLICY }, 50);
    (0..3).for_each(|_| _ = fleet.round(gpu));
    assert_eq!(fleet.leases_of(gpu).len(), 16);
    fleet.lose(gpu);
    fleet.join("twin", offer(&[(9, "b")], &[]));
    fleet.drain();
    assert_eq!(fleet.statuses("run").iter().filter(|it| **it == Status::Ok).count(), 48);
}

#[test]
fn a_lost_class_is_waited_for_from_its_last_loss() {
    let (mut fleet, gpu) = built(POLICY, 3);
    fleet.lose(gpu);
    assert_eq!(fleet.waiting("run"), Some("an agent with Model 9 (driver 580.1)"));
    fleet.pass(PATIENCE - 1);
    let gpu = fleet.join("gpu", offer(&[(9, "a")], &[]));
    assert_eq!(fleet.waiting("run"), None);
    fleet.round(gpu);
    fleet.lose(gpu);
    fleet.pass(PATIENCE - 1);
    assert!(fleet.sealed.is_empty());
    fleet.pass(1);
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::Ok, Status::NotRun]);
    assert!(fleet.reason("run", 2).contains("Model 9 (driver 580.1), which is not connected"));
}

#[test]
fn a_lost_compiler_ends_the_cells_of_its_builds() {
    let mut fleet = Harness::new(POLICY);
    fleet.join("gpu", offer(&[(9, "a")], &[12]));
    let builder = fleet.join("builder", offer(&[], &[13]));
    fleet.submit("run", suite(1, matrix(&[])));
    fleet.lose(builder);
    fleet.drain();
    fleet.pass(PATIENCE);
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::NotRun]);
    assert!(fleet.reason("run", 1).contains("a builder with nvrtc 13.0.1"));
}

#[test]
fn a_silent_agent_is_dismissed_and_its_work_moves() {
    let (mut fleet, gpu) = built(Policy { silence_ms: 1000, ..POLICY }, 1);
    fleet.pass(600);
    fleet.tell(Event::Heard { agent: gpu, reports: Vec::new() });
    fleet.pass(999);
    let twin = fleet.join("twin", offer(&[(9, "b")], &[]));
    assert_eq!(fleet.leases_of(gpu).len(), 1);
    fleet.pass(1);
    assert_eq!(fleet.dismissed.last(), Some(&(gpu, "it was silent for 1s".to_owned())));
    assert_eq!(fleet.round(twin), 1);
    assert_eq!(fleet.results("run").cells[0].device, Some(1));
}

#[test]
fn a_new_connection_replaces_the_agents_old_one() {
    let (mut fleet, old) = built(POLICY, 1);
    let new = fleet.join("gpu", offer(&[(9, "a")], &[]));
    assert_eq!(fleet.dismissed, [(old, "it connected again".to_owned())]);
    fleet.lose(old);
    assert_eq!(fleet.round(new), 1);
    assert_eq!(fleet.results("run").devices.len(), 1);
}

#[test]
fn cancelling_revokes_and_seals_what_there_is() {
    let (mut fleet, gpu) = built(POLICY, 9);
    fleet.round(gpu);
    fleet.cancel("run");
    assert_eq!((fleet.revoked, fleet.held.len()), (4, 0));
    assert_eq!(fleet.statuses("run"), [[Status::Ok; 2].as_slice(), &[Status::NotRun; 7]].concat());
    assert_eq!(fleet.reason("run", 8), "the run was stopped: enough");
}

#[test]
fn a_timeout_counts_from_the_submission_across_a_restart() {
    let mut fleet = Harness::new(POLICY);
    fleet.submit_on(
        Request { timeout_ms: Some(5000), ..Request::default() },
        "run",
        suite(1, matrix(&[])),
    );
    fleet.write_all();
    fleet.pass(4000);
    fleet.restart();
    fleet.pass(998);
    assert!(fleet.sealed.is_empty());
    fleet.pass(1);
    assert_eq!(fleet.sealed["run"].0.stopped.as_deref(), Some("timed out after 5s"));
}

#[test]
fn progress_shows_only_what_is_durable() {
    let (mut fleet, gpu) = built(POLICY, 9);
    assert!(fleet.progress.is_empty());
    fleet.write_all();
    fleet.round(gpu);
    assert_eq!((fleet.progress["run"].cells, fleet.progress["run"].cells_done), (9, 0));
    fleet.write_all();
    assert_eq!(fleet.progress["run"].cells_done, 2);
}

#[test]
fn a_restart_repeats_only_what_was_not_durable() {
    let mut fleet = Harness::new(POLICY);
    let gpu = fleet.join("gpu", offer(&[(9, "a")], &[12]));
    fleet.submit("run", suite(9, matrix(&[IDLE_FLAG])));
    assert_eq!([fleet.round(gpu), fleet.round(gpu)], [2, 2]);
    fleet.write_all();
    fleet.round(gpu);
    fleet.restart();
    assert_eq!(fleet.progress["run"].cells_done, 4);
    fleet.join("gpu", offer(&[(9, "a")], &[12]));
    assert_eq!(fleet.drain(), 7);
    assert_eq!(fleet.statuses("run"), [Status::Ok; 18]);
}
