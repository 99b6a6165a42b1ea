//! What a run asks of a scripted cluster's pools and nodes, held against what they gave.

use std::collections::HashMap;

use archsweep_model::{
    run::{Run, Verdict},
    suite::{Matrix, Scope},
};

use super::{
    harness::{Harness, POLICY},
    samples::{matrix, offer, suite},
};
use crate::{
    Inventory,
    scheduler::Event,
    slurm::{
        Node,
        pools::{News, Order},
    },
};

/// A pool, a node, and the capability and UUID of its one device there. `None` is a drained node.
type Place = (&'static str, &'static str, Option<(u8, &'static str)>);

/// Gives the run, and how many jobs it had. The pool `old` is of 8.0, and the others are of 9.0.
fn tour(places: &[Place], every_device: bool, scope: Scope) -> (Run, usize) {
    let pool = |&(name, ..): &Place| {
        let capability = if name == "old" { "8.0" } else { "9.0" };
        (name, serde_json::json!({ "compute_capability": capability, "partition": name }))
    };
    let settings =
        serde_json::json!({ "pools": HashMap::<_, _>::from_iter(places.iter().map(pool)) });
    let mut fleet = Harness::new(POLICY);
    fleet.scheduler.use_slurm(serde_json::from_value(settings).unwrap());
    fleet.join("builder", offer(&[], &[12]));
    fleet.submit("run", suite(1, Matrix { every_device, scope, ..matrix(&["-O"]) }));

    let mut jobs = 0;
    for _second in 0..10 {
        fleet.drain();
        for order in fleet.scheduler.take_orders() {
            match order {
                Order::Survey(pool) => {
                    let nodes = places.iter().filter(|it| it.0 == pool).map(|it| Node {
                        name: it.1.to_owned(),
                        devices: 1,
                        gres: None,
                        unusable: it.2.is_none().then(|| "drained".to_owned()),
                    });
                    let nodes = Ok(nodes.collect());
                    fleet.tell(Event::Slurm(News::Surveyed(pool, nodes)));
                }
                Order::Submit { ticket, want, .. } => {
                    let is_wanted = |it: &&Place| {
                        it.0 == want.pool && want.node.as_ref().is_none_or(|node| node == it.1)
                    };
                    let (_, node, device) = places.iter().find(is_wanted).unwrap();
                    let (job, mut offer) = (ticket.to_string(), offer(&[device.unwrap()], &[]));
                    let device = &mut offer.devices[0];
                    device.host = node.to_string();
                    (device.details.pool, device.details.job) =
                        (Some(want.pool), Some(job.clone()));
                    fleet.tell(Event::Slurm(News::Submitted(ticket, Ok(job.clone()))));
                    fleet.join(&job, offer);
                    jobs += 1;
                    // The next job starts only after the scheduler has had its say on this one.
                    fleet.drain();
                }
                Order::Cancel(_) => {}
            }
        }
        fleet.pass(1000);
    }
    (fleet.concluded("run", &mut Inventory::default()), jobs)
}

fn blocking(run: &Run) -> Vec<&str> {
    let gaps = Vec::from_iter(run.gaps.iter().filter(|it| it.blocks).map(|it| &*it.reason));
    let verdict = if gaps.is_empty() { Verdict::Consistent } else { Verdict::Incomplete };
    assert_eq!(run.summary.verdict, verdict, "{gaps:?}");
    gaps
}

fn on_hosts(name: &str) -> Scope {
    Scope { hosts: vec![name.to_owned()], ..Scope::default() }
}

#[test]
fn each_pool_of_a_node_is_visited_and_counted() {
    let both = [("new", "n1", Some((9, "a"))), ("old", "n1", Some((8, "b")))];
    for (every_device, scope) in [(true, Scope::default()), (false, on_hosts("n1"))] {
        let (run, _) = tour(&both, every_device, scope);
        assert_eq!((blocking(&run), run.summary.cells_ok), (vec![], 4));
    }

    let one = [both[0], ("old", "n1", None), ("old", "n2", Some((8, "c")))];
    assert_eq!(
        blocking(&tour(&one, true, Scope::default()).0),
        [
            "2 of 3 devices were tested (66.6%), and --min-coverage is 100%",
            "not tested: n1, 1 of its 1 devices in pool old (never seen): \
             Slurm lists the node as drained"
        ]
    );
    assert_eq!(
        blocking(&tour(&one, false, on_hosts("n1")).0),
        ["node n1 of Slurm pool old gave no device: Slurm lists the node as drained"]
    );
}

#[test]
fn a_device_of_two_pools_serves_both_and_runs_once() {
    let overlapping = [("long", "n1", Some((9, "a"))), ("short", "n1", Some((9, "a")))];
    let pools = vec!["long".to_owned(), "short".to_owned()];
    for every_device in [true, false] {
        let (run, _) =
            tour(&overlapping, every_device, Scope { pools: pools.clone(), ..Scope::default() });
        assert_eq!((run.summary.cells_ok, run.gaps), (2, vec![]));
    }
}

#[test]
fn no_coverage_excuses_a_whole_pool() {
    let lax = || Scope { may_miss_ppm: 1_000_000, ..Scope::default() };
    let mut places = [("new", "n1", Some((9, "a"))), ("old", "n2", None), ("old", "n3", None)];
    assert_eq!(
        blocking(&tour(&places, true, lax()).0),
        ["Slurm pool old gave no device: n2: Slurm lists the node as drained"]
    );
    places[2].2 = Some((8, "b"));
    assert_eq!(tour(&places, true, lax()).0.summary.verdict, Verdict::Consistent);
}

#[test]
fn a_pool_that_gives_another_capability_is_named_and_not_asked_again() {
    let said = "Slurm pool new gave a GPU of compute capability 7.0, \
                where its settings say a GPU of compute capability 9.0";
    let places = [("new", "n1", Some((7, "a"))), ("new", "n2", Some((9, "b")))];
    let (run, jobs) = tour(&places, false, Scope::default());
    assert_eq!((blocking(&run), jobs), (vec![said], 1));

    let said = format!("node n1 of {said}");
    let lax = Scope { may_miss_ppm: 1_000_000, ..Scope::default() };
    for (every_device, scope) in [(true, lax), (false, on_hosts("n*"))] {
        let (run, jobs) = tour(&places, every_device, scope);
        assert_eq!((blocking(&run), jobs), (vec![&*said], 2));
    }
}
