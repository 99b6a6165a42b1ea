//! What a run asks of a scripted cluster's pools and nodes, held against what they gave.

use std::collections::HashMap;

use archsweep_model::{Inventory, Matrix, Run, Scope, Verdict};
use archsweep_slurm::{
    Node,
    pools::{News, Order},
};

use super::{
    harness::{Harness, POLICY, narrowed, scoped},
    samples::{matrix, offer, suite},
};
use crate::Event;

/// A pool, a node, and the capability and UUID of its one device there. `None` is a drained node.
type Place = (&'static str, &'static str, Option<(u8, &'static str)>);

/// Gives the run, and how many jobs it had. The pool `old` is of 8.0, and the others are of 9.0.
fn pool_visits(places: &[Place], every_device: bool, scope: Scope) -> (Run, usize) {
    pool_visits_with(&mut Inventory::default(), places, every_device, scope)
}

fn pool_visits_with(
    inventory: &mut Inventory,
    places: &[Place],
    every_device: bool,
    scope: Scope,
) -> (Run, usize) {
    let pool = |&(name, ..): &Place| {
        let capability = if name == "old" { "8.0" } else { "9.0" };
        (name, serde_json::json!({ "compute_capability": capability, "partition": name }))
    };
    let settings =
        serde_json::json!({ "pools": HashMap::<_, _>::from_iter(places.iter().map(pool)) });
    let mut fleet = Harness::new(POLICY);
    fleet.scheduler.use_slurm(serde_json::from_value(settings).unwrap());
    fleet.join("builder", offer(&[], &[12]));
    fleet.tell(Event::Listed(inventory.of_jobs()));
    fleet.submit(
        "run",
        narrowed(scoped(scope, suite(1, Matrix { every_device, ..matrix(&["-O"]) }))),
    );

    let mut jobs = 0;
    for _second in 0..10 {
        fleet.drain();
        for order in fleet.scheduler.take_orders() {
            match order {
                Order::Survey(pool) => {
                    let nodes = places.iter().filter(|it| it.0 == pool).map(|it| Node {
                        name: it.1.to_owned(),
                        gpus: [(if pool == "old" { "a100" } else { "h100" }.to_owned(), 1)].into(),
                        gres: None,
                        unusable: it.2.is_none().then(|| "drained".to_owned()),
                    });
                    let nodes = Ok(nodes.collect());
                    fleet.tell(Event::Slurm(News::Surveyed(pool, nodes)));
                }
                Order::Submit { ticket, request, .. } => {
                    let is_wanted = |it: &&Place| {
                        it.0 == request.pool
                            && request.node.as_ref().is_none_or(|node| node == it.1)
                    };
                    let (_, node, device) = places.iter().find(is_wanted).unwrap();
                    let (job, mut offer) = (ticket.to_string(), offer(&[device.unwrap()], &[]));
                    let device = &mut offer.devices[0];
                    device.host = node.to_string();
                    if device.uuid.starts_with("behind") {
                        device.class.driver = "older".to_owned();
                    }
                    (device.details.pool, device.details.job) =
                        (Some(request.pool), Some(job.clone()));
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
    (fleet.concluded("run", inventory), jobs)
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
        let (run, _) = pool_visits(&both, every_device, scope);
        assert_eq!((blocking(&run), run.summary.cells_ok), (vec![], 4));
    }

    let one = [both[0], ("old", "n1", None), ("old", "n2", Some((8, "c")))];
    assert_eq!(
        blocking(&pool_visits(&one, true, Scope::default()).0),
        [
            "2 of 3 devices were tested (66.6%), and --min-coverage is 100%",
            "not tested: n1, 1 of its 1 devices in pool old (never seen): \
             Slurm lists the node as drained"
        ]
    );
    assert_eq!(
        blocking(&pool_visits(&one, false, on_hosts("n1")).0),
        ["node n1 of Slurm pool old gave no device: Slurm lists the node as drained"]
    );
}

#[test]
fn a_device_of_two_pools_serves_both() {
    let overlapping = [("long", "n1", Some((9, "a"))), ("short", "n1", Some((9, "a")))];
    let pools = vec!["long".to_owned(), "short".to_owned()];
    for (every_device, cells) in [(true, 2), (false, 4)] {
        let (run, _) = pool_visits(
            &overlapping,
            every_device,
            Scope { pools: pools.clone(), ..Scope::default() },
        );
        assert_eq!((run.summary.cells_ok, blocking(&run).len()), (cells, 0));
    }
}

#[test]
fn no_coverage_excuses_a_whole_pool() {
    let lax = || Scope { may_miss_ppm: 1_000_000, ..Scope::default() };
    let mut places = [("new", "n1", Some((9, "a"))), ("old", "n2", None), ("old", "n3", None)];
    assert_eq!(
        blocking(&pool_visits(&places, true, lax()).0),
        ["Slurm pool old gave no device: n2: Slurm lists the node as drained"]
    );
    places[2].2 = Some((8, "b"));
    assert_eq!(pool_visits(&places, true, lax()).0.summary.verdict, Verdict::Consistent);
}

#[test]
fn a_pool_that_gives_another_capability_is_named_and_not_asked_again() {
    let said = "Slurm pool new gave a GPU of compute capability 7.0, \
                where its settings say a GPU of compute capability 9.0";
    let places = [("new", "n1", Some((7, "a"))), ("new", "n2", Some((9, "b")))];
    let (run, jobs) = pool_visits(&places, false, Scope::default());
    assert_eq!((blocking(&run), jobs), (vec![said], 1));

    let said = format!("node n1 of {said}");
    let lax = Scope { may_miss_ppm: 1_000_000, ..Scope::default() };
    for (every_device, scope) in [(true, lax), (false, on_hosts("n*"))] {
        let (run, jobs) = pool_visits(&places, every_device, scope);
        assert_eq!((blocking(&run), jobs), (vec![&*said], 2));
    }
}

#[test]
fn a_drained_device_of_two_pools_is_missed_once() {
    let places = |shared| {
        let up = [("long", "n1", Some((9, "a"))), ("short", "n2", Some((9, "b")))];
        [up, [("long", "n3", shared), ("short", "n3", shared)]].concat()
    };
    let mut known = Inventory::default();
    pool_visits_with(&mut known, &places(Some((9, "c"))), true, Scope::default());
    for mut inventory in [Inventory::default(), known] {
        let (run, _) = pool_visits_with(&mut inventory, &places(None), true, Scope::default());
        let gaps = blocking(&run);
        assert!(gaps.len() == 2 && gaps[0].starts_with("2 of 3 devices"), "{gaps:?}");
    }
}

#[test]
fn a_pool_with_several_classes_gets_a_job_for_each() {
    let mut places = [("new", "n1", Some((9, "a"))), ("new", "n2", Some((9, "behind")))];
    let inventory = &mut Inventory::default();
    pool_visits_with(inventory, &places, true, Scope::default());
    let (run, jobs) = pool_visits_with(inventory, &places, false, Scope::default());
    assert_eq!((blocking(&run), run.results.plan.classes.len(), jobs), (vec![], 2, 2));

    places[1].2 = None;
    let (run, jobs) = pool_visits_with(inventory, &places, false, Scope::default());
    assert!(jobs == 1 && blocking(&run)[0].contains("driver older) on n2 was not tested"));
}
