//! Seeded schedules of faults, each of which must end with the cells of an undisturbed run.

use std::{collections::BTreeMap, sync::Arc};

use archsweep_model::{Matrix, Offer, Outcome, Release, Results, Status, Suite};

use super::{
    harness::{Harness, POLICY, answer},
    samples::{BAD_FLAG, IDLE_FLAG, matrix, offer, suite},
};
use crate::{Event, Policy, task::Report};

const STEPS: u32 = 120;
const RUNS: [&str; 3] = ["a", "b", "c"];

fn schedules() -> std::ops::Range<u64> {
    0..std::env::var("ARCHSWEEP_SCHEDULES").map_or(100, |it| it.parse().unwrap())
}

fn agents() -> [(&'static str, Offer); 4] {
    [
        ("builder", offer(&[], &[12, 13])),
        ("new", offer(&[(9, "n1"), (9, "n2")], &[13])),
        ("twin", offer(&[(9, "n3")], &[])),
        ("old", offer(&[(7, "o1")], &[12])),
    ]
}

/// It has twins, failed builds, unsupported cells, wrong arguments and pinned cells.
fn varied_suite() -> Suite {
    let toolkits = Some(vec![Release::new(12, 0), Release::new(13, 0)]);
    let mut suite = suite(5, Matrix { toolkits, ..matrix(&[IDLE_FLAG, BAD_FLAG, "-G"]) });
    Arc::make_mut(&mut suite.cases[0].kernel_mut().unwrap().launch).args.clear();
    Arc::make_mut(&mut suite.cases[1].matrix).every_device = true;
    suite
}

/// Outcomes by coordinates, and how many cells really ran.
fn cells(results: &Results) -> (BTreeMap<String, Outcome>, usize) {
    let cells = results.plan.cells.iter().zip(&results.cells).map(|(it, result)| {
        let class = &results.plan.classes[it.class as usize].name;
        (
            format!("{:?}", (it.case, it.toolkit, it.flags, class, &it.pinned)),
            result.outcome.clone(),
        )
    });
    let ran = results.cells.iter().filter(|it| it.device.is_some() && it.same_as.is_none());
    (cells.collect(), ran.count())
}

fn started(policy: Policy) -> (Harness, [Option<u64>; 4]) {
    let mut fleet = Harness::new(policy);
    let connections = agents().map(|(name, offer)| Some(fleet.join(name, offer)));
    RUNS.iter().for_each(|run| fleet.submit(run, varied_suite()));
    fleet.write_all();
    (fleet, connections)
}

/// Plays one schedule, then lets the whole fleet finish what is left.
fn disturbed(seed: u64, policy: Policy) -> Harness {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut fleet, mut connections) = started(policy);
    let mut seen = Vec::new();
    for _ in 0..STEPS {
        let which = random.usize(..connections.len());
        match (random.u32(..100), connections[which]) {
            (0..2, _) => {
                fleet.restart();
                connections = [None; 4];
            }
            (2, _) if seed.is_multiple_of(2) => fleet.cancel(RUNS[2]),
            (3..20, _) => _ = fleet.write_one(),
            (20..30, _) => fleet.pass(random.u64(..3000)),
            (30..33, _) | (_, None) => {
                let (name, offer) = agents()[which].clone();
                connections[which] = Some(fleet.join(name, offer));
            }
            (33..40, Some(agent)) => {
                fleet.lose(agent);
                connections[which] = None;
            }
            (40..50, Some(agent)) => {
                seen.retain(|(lease, _)| !fleet.held.contains_key(lease));
                fleet.tell(Event::Heard { agent, reports: seen.clone() });
            }
            (50..54, Some(agent)) => {
                if let Some(lease) = random.choice(fleet.leases_of(agent)) {
                    fleet.held.remove(&lease);
                    let reports = vec![(lease, Report::Unusable("a blob is absent".to_owned()))];
                    fleet.tell(Event::Heard { agent, reports });
                }
            }
            (_, Some(agent)) => {
                let mut leases = fleet.leases_of(agent);
                seen.extend(leases.iter().map(|lease| (*lease, answer(&fleet.held[lease].1))));
                random.shuffle(&mut leases);
                fleet.finish(agent, &leases[..random.usize(..=leases.len())]);
            }
        }
    }
    agents().into_iter().for_each(|(name, offer)| _ = fleet.join(name, offer));
    fleet.drain();
    assert_eq!(fleet.sealed.len(), RUNS.len(), "seed {seed}");
    fleet
}

fn undisturbed() -> (BTreeMap<String, Outcome>, usize) {
    let (mut fleet, _) = started(POLICY);
    fleet.drain();
    for status in [Status::Ok, Status::Unsupported, Status::BuildFailed, Status::LaunchFailed] {
        assert!(fleet.statuses(RUNS[0]).contains(&status));
    }
    cells(fleet.results(RUNS[0]))
}

/// Returns how many cells were `not_run`.
fn check_partial(results: &Results, expected: &BTreeMap<String, Outcome>, seed: u64) -> usize {
    let (mut actual, _) = cells(results);
    assert!(actual.keys().eq(expected.keys()), "seed {seed}");
    actual.retain(|cell, outcome| *outcome != expected[cell]);
    assert!(actual.values().all(|outcome| outcome.status == Status::NotRun), "seed {seed}");
    actual.len()
}

#[test]
fn faults_change_no_cell() {
    let expected = undisturbed();
    let policy = Policy { wait_for_agents_ms: 1 << 40, silence_ms: 8000, max_attempts: 2 * STEPS };
    let mut cancelled_cells = 0;
    for seed in schedules() {
        for (header, results) in disturbed(seed, policy).sealed.values() {
            match header.stopped {
                None => assert_eq!(cells(results), expected, "seed {seed}"),
                Some(_) => {
                    assert_eq!(header.id, RUNS[2], "seed {seed}");
                    cancelled_cells += check_partial(results, &expected.0, seed);
                }
            }
        }
    }
    assert!(cancelled_cells > 0);
}

#[test]
fn with_little_patience_a_cell_is_right_or_not_run() {
    let (expected, _) = undisturbed();
    let policy = Policy { wait_for_agents_ms: 2000, silence_ms: 8000, max_attempts: 2 };
    let given_up = schedules()
        .map(|seed| check_partial(disturbed(seed, policy).results(RUNS[0]), &expected, seed));
    assert!(given_up.sum::<usize>() > 0);
}
