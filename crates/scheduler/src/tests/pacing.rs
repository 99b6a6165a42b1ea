//! Windows and fair shares, in simulated time.

use archsweep_model::{Outcome, Status};

use super::{
    harness::{Harness, POLICY},
    samples::{matrix, offer, suite},
};
use crate::{
    Event,
    dispatch::MOST_IN_FLIGHT,
    task::{AgentKey, Job, Report},
};

fn fleet_with_builder() -> (Harness, AgentKey, AgentKey) {
    let mut fleet = Harness::new(POLICY);
    let builder = fleet.join("builder", offer(&[], &[12]));
    let gpu = fleet.join("gpu", offer(&[(9, "a")], &[]));
    (fleet, builder, gpu)
}

#[test]
fn a_quick_device_holds_more_than_a_round_trip_of_work() {
    const ROUND_TRIP_MS: u64 = 20;
    const CELLS_PER_TRIP: usize = 100;
    let (mut fleet, builder, gpu) = fleet_with_builder();
    fleet.submit("run", suite(6000, matrix(&[])));
    fleet.round(builder);
    for trip in 0..30 {
        let leases = fleet.leases_of(gpu);
        assert!(trip < 8 || leases.len() >= 2 * CELLS_PER_TRIP, "trip {trip}: {}", leases.len());
        fleet.pass(ROUND_TRIP_MS);
        fleet.finish(gpu, &leases[..leases.len().min(CELLS_PER_TRIP)]);
    }
    assert_eq!(fleet.revoked, 0);
}

#[test]
fn a_journal_that_lags_narrows_the_windows_until_it_catches_up() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    fleet.submit("run", suite(MOST_IN_FLIGHT as u32 + 1000, matrix(&[])));
    fleet.round(builder);
    let rounds = [(); 40].map(|()| fleet.round(gpu));
    assert_eq!((rounds[11], rounds[39]), (4096, 2), "{rounds:?}");
    assert!(rounds.iter().sum::<usize>() < MOST_IN_FLIGHT + 40, "{rounds:?}");

    fleet.write_all();
    assert_eq!([(); 4].map(|()| fleet.round(gpu)), [2, 4, 8, 16]);
}

#[test]
fn short_cells_go_in_batches_however_slow_the_round_trip() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    let twin = fleet.join("twin", offer(&[(9, "b")], &[]));
    fleet.submit("run", suite(800, matrix(&[])));
    fleet.round(builder);
    let rounds = [(); 8].map(|()| {
        fleet.pass(3000);
        fleet.round(twin);
        fleet.round(gpu)
    });
    assert_eq!((rounds, fleet.revoked), ([2, 4, 8, 16, 32, 64, 64, 64], 0));

    fleet.pass(11_000);
    assert_eq!(fleet.leases_of(gpu).len(), 2, "a batch of slow cells is recalled in the end");
}

#[test]
fn quick_faults_do_not_go_in_batches_since_each_costs_a_worker() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    fleet.submit("run", suite(100, matrix(&[])));
    fleet.round(builder);
    for _ in 0..4 {
        fleet.pass(1000);
        let leases = fleet.leases_of(gpu);
        assert_eq!(leases.len(), 2);
        let trap = |lease| {
            fleet.held.remove(&lease);
            let outcome = Outcome::without_output(Status::Fault, "a trap");
            (lease, Report::Ran(Outcome { device_us: 1000, ..outcome }, Vec::new()))
        };
        let reports = leases.into_iter().map(trap).collect();
        fleet.tell(Event::Heard { agent: gpu, reports });
    }
}

#[test]
fn slow_cells_spread_over_a_class_and_keep_windows_narrow() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    let gpus = [gpu, fleet.join("twin", offer(&[(9, "b")], &[]))];
    fleet.submit("pair", suite(2, matrix(&[])));
    fleet.round(builder);
    assert_eq!(gpus.map(|gpu| fleet.leases_of(gpu).len()), [1, 1]);

    fleet.device_us = 2_500_000;
    fleet.submit("many", suite(40, matrix(&[])));
    fleet.round(builder);
    for _ in 0..10 {
        fleet.pass(5000);
        assert_eq!(gpus.map(|gpu| fleet.round(gpu)), [2, 2]);
    }
}

#[test]
fn a_wide_window_that_fills_with_slow_cells_is_recalled_for_a_twin() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    fleet.submit("run", suite(240, matrix(&[])));
    fleet.round(builder);
    (0..6).for_each(|_| _ = fleet.round(gpu));
    let hoard = fleet.leases_of(gpu);
    fleet.pass(10_000);
    assert_eq!((hoard.len(), fleet.revoked), (114, 0), "no other device could gain by a recall");

    let twin = fleet.join("twin", offer(&[(9, "b")], &[]));
    fleet.pass(1000);
    assert_eq!(fleet.leases_of(gpu), hoard[..2]);
    assert_eq!(fleet.leases_of(twin).len(), 2);
}

#[test]
fn a_small_run_does_not_wait_for_a_large_one() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    fleet.submit("large", suite(1000, matrix(&[])));
    fleet.round(builder);
    (0..3).for_each(|_| _ = fleet.round(gpu));
    fleet.submit("small", suite(10, matrix(&[])));
    fleet.round(builder);
    (0..2).for_each(|_| _ = fleet.round(gpu));
    assert_eq!(fleet.sealed.keys().collect::<Vec<_>>(), ["small"]);
}

#[test]
fn runs_share_a_device_by_time_and_not_by_cells() {
    let (mut fleet, builder, gpu) = fleet_with_builder();
    let mut slow = matrix(&[]);
    slow.repeats = 30;
    fleet.submit("slow", suite(300, slow));
    fleet.submit("quick", suite(600, matrix(&[])));
    fleet.round(builder);
    let (mut slow_ms, mut quick_ms) = (0u64, 0u64);
    for _ in 0..440 {
        let (&lease, (_, job)) = fleet.held.first_key_value().unwrap();
        let Job::Execute { execution, .. } = job else { panic!("{job:?}") };
        let ms = 20 * u64::from(execution.repeats);
        *(if execution.repeats == 30 { &mut slow_ms } else { &mut quick_ms }) += ms;
        fleet.pass(ms);
        fleet.device_us = ms * 1000;
        fleet.finish(gpu, &[lease]);
    }
    assert!(slow_ms.abs_diff(quick_ms) < (slow_ms + quick_ms) / 5, "{slow_ms} and {quick_ms}");
}
