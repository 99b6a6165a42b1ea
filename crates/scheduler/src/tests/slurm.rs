//! Pools with a scripted Slurm.

use std::collections::HashMap;

use archsweep_model::{Offer, Status};
use archsweep_slurm::pools::{News, Order};

use super::{
    harness::{Harness, PATIENCE, POLICY},
    samples::{matrix, offer, suite},
};
use crate::{Event, task::Job};

const POLL: u64 = 10_000;

/// With a builder, one pool and a run of three cases whose builds are under way.
fn submitted() -> Harness {
    let mut fleet = Harness::new(POLICY);
    let pool = serde_json::json!({ "compute_capability": "9.0", "partition": "gpu" });
    let settings =
        serde_json::json!({ "attempts": 3, "queue_limit": "10m", "pools": { "h": pool } });
    fleet.scheduler.use_slurm(serde_json::from_value(settings).unwrap());
    fleet.join("builder", offer(&[], &[12]));
    fleet.submit("run", suite(3, matrix(&["-O"])));
    fleet
}

/// Answers the one order, which must be a submission.
#[track_caller]
fn sbatch(fleet: &mut Harness, answer: Result<&str, &str>) {
    let orders = fleet.scheduler.take_orders();
    let [Order::Submit { ticket, .. }] = orders[..] else { panic!("{orders:?}") };
    let answer = answer.map(str::to_owned).map_err(str::to_owned);
    fleet.tell(Event::Slurm(News::Submitted(ticket, answer)));
}

fn squeue(fleet: &mut Harness, jobs: &[(&str, &str)]) {
    let listed = jobs.iter().map(|(id, state)| (id.to_string(), state.to_string())).collect();
    fleet.tell(Event::Slurm(News::Queue { listed, ended: HashMap::new() }));
}

fn allocation(job: &str) -> Offer {
    let mut offer = offer(&[(9, job)], &[]);
    let details = &mut offer.devices[0].details;
    (details.pool, details.job) = (Some("h".to_owned()), Some(job.to_owned()));
    offer
}

#[test]
fn builds_come_first_and_a_lost_job_is_replaced() {
    let mut fleet = submitted();
    assert!(!fleet.held.is_empty() && fleet.scheduler.take_orders().is_empty());
    fleet.drain();
    sbatch(&mut fleet, Ok("1"));
    squeue(&mut fleet, &[("1", "pending (Priority)")]);
    fleet.pass(3 * PATIENCE);
    assert_eq!(fleet.waiting("run"), Some("Slurm pool h: job 1 is pending (Priority)"));

    let first = fleet.join("first", allocation("1"));
    assert!(fleet.held.values().all(|(_, job)| matches!(job, Job::Execute { .. })));
    let lease = fleet.leases_of(first)[0];
    fleet.finish(first, &[lease]);
    fleet.lose(first);
    squeue(&mut fleet, &[]);
    fleet.pass(3 * PATIENCE);
    sbatch(&mut fleet, Ok("2"));
    fleet.join("second", allocation("2"));
    assert_eq!(fleet.drain(), 5);
    assert_eq!(fleet.statuses("run"), [Status::Ok; 6]);
    assert_eq!(fleet.scheduler.take_orders(), [Order::Cancel("2".to_owned())]);
}

#[test]
fn refusals_back_off_and_then_end_the_wait() {
    let mut fleet = submitted();
    fleet.drain();
    for pause in [POLL, 2 * POLL] {
        sbatch(&mut fleet, Err("bad account"));
        assert!(fleet.waiting("run").unwrap().contains("bad account; trying again"));
        fleet.pass(pause - 1);
        assert_eq!(fleet.scheduler.take_orders(), []);
        fleet.pass(1000);
    }
    sbatch(&mut fleet, Err("bad account"));
    fleet.pass(PATIENCE);
    assert_eq!(fleet.records["run"].1[0].failure.as_deref(), Some("bad account"));
    assert_eq!(fleet.scheduler.take_orders(), []);
}

#[test]
fn jobs_that_are_overdue_needless_or_unknown_are_cancelled() {
    let endings: [fn(&mut Harness); 2] = [|it| it.cancel("run"), |it| it.pass(602_000)];
    for end in endings {
        let mut fleet = submitted();
        fleet.drain();
        sbatch(&mut fleet, Ok("1"));
        squeue(&mut fleet, &[("1", "pending"), ("77", "running")]);
        end(&mut fleet);
        let cancels = ["77", "1"].map(|id| Order::Cancel(id.to_owned()));
        assert_eq!(fleet.scheduler.take_orders(), cancels);
        assert!(fleet.records["run"].1[0].failure.is_some());
    }
}

#[test]
fn an_idle_job_ends_while_its_run_waits_for_something_else() {
    let mut fleet = submitted();
    fleet.drain();
    sbatch(&mut fleet, Ok("1"));
    let stalled = fleet.join("stalled", offer(&[(8, "a")], &[]));
    let job = fleet.join("job", allocation("1"));
    while fleet.round(job) > 0 {}
    fleet.pass(29_000);
    assert_eq!(fleet.scheduler.take_orders(), []);
    fleet.pass(2000);
    assert_eq!(fleet.scheduler.take_orders(), [Order::Cancel("1".to_owned())]);
    fleet.lose(stalled);
    assert!(fleet.records.is_empty());
}
