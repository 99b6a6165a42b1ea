//! Devices that fault where their twins do not.

use archsweep_model::{Outcome, Request, Status, Verdict};

use super::{
    harness::{Harness, PATIENCE, POLICY, answer},
    samples::{IDLE_FLAG, matrix, offer, suite},
};
use crate::{
    Event,
    task::{AgentKey, Job, Report},
};

const CASES: u32 = 40;

fn twins() -> (Harness, [AgentKey; 2]) {
    let mut fleet = Harness::new(POLICY);
    fleet.join("builder", offer(&[], &[12]));
    let agents = ["good", "bad"].map(|name| fleet.join(name, offer(&[(9, name)], &[])));
    (fleet, agents)
}

/// Answers the oldest lease, with a fault where `faults` says so of its device and its case.
fn answer_one(fleet: &mut Harness, faults: fn(&str, u32) -> bool) -> bool {
    let Some((lease, (agent, job))) = fleet.held.pop_first() else { return false };
    let report = match &job {
        Job::Execute { device, execution } if faults(device, execution.launch.grid[0]) => {
            Report::Ran(Outcome::without_output(Status::Fault, "an ECC error"), Vec::new())
        }
        job => answer(job),
    };
    fleet.tell(Event::Heard { agent, reports: vec![(lease, report)] });
    true
}

/// The reasons of the cells that faulted.
fn sweep(fleet: &mut Harness, run: &str, faults: fn(&str, u32) -> bool) -> Vec<String> {
    fleet.submit(run, suite(CASES, matrix(&[])));
    while answer_one(fleet, faults) {}
    let statuses = fleet.statuses(run);
    assert!(statuses.iter().all(|it| matches!(it, Status::Ok | Status::Fault)), "{statuses:?}");
    let faulted = (0..statuses.len()).filter(|&cell| statuses[cell] == Status::Fault);
    faulted.map(|cell| fleet.reason(run, cell).to_owned()).collect()
}

#[test]
fn a_device_that_keeps_faulting_is_set_aside_for_an_hour_and_its_faults_are_kept() {
    let (mut fleet, _) = twins();
    let broken = |device: &str, _| device == "bad";
    let reasons = sweep(&mut fleet, "first", broken);
    assert!((3..CASES as usize / 2).contains(&reasons.len()), "{reasons:?}");
    let told = "an ECC error; the same cell passed on its twin good on node";
    assert!(reasons.iter().all(|it| it.starts_with(told)), "{reasons:?}");
    assert!(reasons.iter().any(|it| it.contains("bad on node is set aside")), "{reasons:?}");

    fleet.join("bad", offer(&[(9, "bad")], &[]));
    assert!(sweep(&mut fleet, "second", broken).is_empty());
    fleet.pass(60 * 60 * 1000);
    assert!(!sweep(&mut fleet, "third", broken).is_empty());
}

#[test]
fn a_kernel_that_faults_everywhere_blames_no_device() {
    let (mut fleet, _) = twins();
    assert_eq!(sweep(&mut fleet, "run", |_, case| case <= 20), ["an ECC error"; 20]);
}

#[test]
fn faults_between_passed_cells_set_no_device_aside() {
    let (mut fleet, _) = twins();
    let mut reasons = Vec::new();
    for run in ["a", "b", "c", "d"] {
        reasons.extend(sweep(&mut fleet, run, |device, case| device == "bad" && case <= 2));
    }
    assert!(reasons.len() >= 3 && !reasons.concat().contains("set aside"), "{reasons:?}");
}

#[test]
fn a_fault_stands_when_its_twin_is_lost() {
    let (mut fleet, agents) = twins();
    fleet.submit("run", suite(1, matrix(&[])));
    for _build_then_cell in 0..2 {
        answer_one(&mut fleet, |_, _| true);
    }
    agents.into_iter().for_each(|agent| fleet.lose(agent));
    fleet.pass(PATIENCE);
    assert_eq!(fleet.statuses("run"), [Status::Fault]);
}

#[test]
fn a_fault_that_waits_for_its_twin_outlasts_a_stop_and_a_restart() {
    fn restart(fleet: &mut Harness) {
        fleet.write_all();
        fleet.restart();
        fleet.join("builder", offer(&[], &[12]));
        fleet.join("good", offer(&[(9, "good")], &[]));
        fleet.drain();
    }
    let endings: [fn(&mut Harness); 3] = [|it| it.cancel("run"), |it| it.pass(1000), restart];
    for end in endings {
        let (mut fleet, _) = twins();
        let request = Request { timeout_ms: Some(1000), ..Request::default() };
        fleet.submit_on(request, "run", suite(1, matrix(&[IDLE_FLAG])));
        for _two_builds_then_one_cell_for_both in 0..3 {
            answer_one(&mut fleet, |_, _| true);
        }
        assert!(fleet.sealed.is_empty() && fleet.held.len() == 1, "the twin has the cell");
        end(&mut fleet);
        assert_eq!(fleet.statuses("run"), [Status::Fault; 2]);
        assert_eq!(
            fleet.concluded("run", &mut Default::default()).summary.verdict,
            Verdict::Differences
        );
    }
}

#[test]
fn a_twins_answer_outlasts_a_restart() {
    let (mut fleet, _) = twins();
    fleet.submit("run", suite(1, matrix(&[])));
    fleet.slow_reviews = true;
    for _build_then_cell in 0..2 {
        answer_one(&mut fleet, |_, _| true);
    }
    fleet.drain();
    fleet.write_all();
    fleet.slow_reviews = false;
    fleet.restart();
    fleet.pass(PATIENCE);
    assert!(fleet.reason("run", 0).starts_with("an ECC error; the same cell passed on its twin"));
}
