//! Runs on every device, or on a part of the fleet.

use archsweep_model::{Device, Inventory, Matrix, Offer, Run, Scope, Verdict};

use super::{
    harness::{Harness, PATIENCE, POLICY, narrowed, scoped},
    samples::{matrix, offer, suite},
};

fn node(number: u32) -> Offer {
    let mut offer = offer(&[(9, &format!("GPU-{number}"))], &[]);
    offer.devices[0].host = format!("n{number}");
    offer
}

/// Of the `present` nodes, the last `lost` go away before they have done anything.
fn sweep(present: u32, lost: u32, scope: Scope, inventory: &mut Inventory) -> Run {
    let mut fleet = Harness::new(POLICY);
    fleet.join("builder", offer(&[], &[12]));
    let agents = Vec::from_iter((0..present).map(|it| fleet.join(&it.to_string(), node(it))));
    fleet.submit("run", scoped(scope, suite(1, Matrix { every_device: true, ..matrix(&[]) })));
    agents.iter().rev().take(lost as usize).for_each(|&agent| fleet.lose(agent));
    fleet.drain();
    fleet.pass(PATIENCE);
    fleet.concluded("run", inventory)
}

#[test]
fn a_partial_sweep_says_so_and_names_the_rest() {
    let inventory = &mut Inventory::default();
    assert_eq!(sweep(50, 0, Scope::default(), inventory).summary.verdict, Verdict::Consistent);
    for (may_miss_ppm, verdict) in [(139_999, Verdict::Incomplete), (140_000, Verdict::Consistent)]
    {
        let run = sweep(45, 2, Scope { may_miss_ppm, ..Scope::default() }, inventory);
        assert_eq!(run.summary.verdict, verdict, "{:#?}", run.gaps);
        assert!(run.gaps[0].reason.starts_with("43 of 50 devices were tested (86%)"));
        for (gap, n) in run.gaps[1..8].iter().zip(43..) {
            assert_eq!(
                gap.reason,
                format!("not tested: n{n}, Model 9 GPU-{n} (last tested 1970-01-01)")
            );
        }
    }
    let lax = Scope { may_miss_ppm: 1_000_000, ..Scope::default() };
    assert_eq!(sweep(3, 2, lax, inventory).summary.verdict, Verdict::Incomplete, "one cell ran");

    let hosts = |names: &[&str]| Scope {
        hosts: names.iter().map(|it| it.to_string()).collect(),
        ..Scope::default()
    };
    let run = sweep(45, 0, hosts(&["n1*"]), inventory);
    assert_eq!((run.summary.verdict, run.summary.cells), (Verdict::Consistent, 11));
    let run = sweep(45, 0, hosts(&["n1*", "typo"]), inventory);
    assert_eq!(
        (run.summary.verdict, &*run.gaps[0].reason),
        (Verdict::Incomplete, "no device on host typo was on offer")
    );
}

#[test]
fn no_coverage_excuses_a_whole_pool_or_model_of_the_inventory() {
    let blocking = |change: &dyn Fn(&mut Device)| {
        let inventory = &mut Inventory::default();
        sweep(4, 0, Scope::default(), inventory);
        change(&mut inventory.devices.get_mut("GPU-3").unwrap().device);
        let run = sweep(3, 0, Scope { may_miss_ppm: 500_000, ..Scope::default() }, inventory);
        let gaps = Vec::from_iter(run.gaps.into_iter().filter(|it| it.blocks).map(|it| it.reason));
        assert_eq!(run.summary.verdict == Verdict::Consistent, gaps.is_empty());
        gaps
    };
    assert!(blocking(&|it| it.class.name = "Rare".to_owned())[0].starts_with("Rare (9.0, driver"));
    assert_eq!(
        blocking(&|it| it.details.pool = Some("lab".to_owned())),
        ["no device in pool lab was tested"]
    );
}

#[test]
fn a_narrowed_run_keeps_off_the_twins_of_its_devices() {
    let mut fleet = Harness::new(POLICY);
    let builder = fleet.join("builder", offer(&[], &[12]));
    let [other, own] = [0, 1].map(|it| fleet.join(&it.to_string(), node(it)));
    let scope = Scope { hosts: vec!["n1".to_owned(), "n3".to_owned()], ..Scope::default() };
    fleet.submit("run", narrowed(scoped(scope, suite(40, matrix(&[])))));
    fleet.round(builder);
    let [late_other, late_own] = [2, 3].map(|it| fleet.join(&it.to_string(), node(it)));
    let works = [other, own, late_other, late_own].map(|it| !fleet.leases_of(it).is_empty());
    assert_eq!(works, [false, true, false, true]);
    assert_eq!(fleet.drain(), 80);
}

/// An ordinary run on these nodes, which connect first.
fn run_on(nodes: Vec<Offer>, scope: Scope, inventory: &mut Inventory) -> Run {
    let mut fleet = Harness::new(POLICY);
    fleet.join("builder", offer(&[], &[12]));
    for node in nodes {
        inventory.admit(node.devices.clone());
        fleet.join(&node.devices[0].uuid.clone(), node);
    }
    fleet.submit("run", narrowed(scoped(scope, suite(1, matrix(&["-O"])))));
    fleet.drain();
    fleet.pass(PATIENCE);
    fleet.concluded("run", inventory)
}

#[test]
fn a_driver_that_left_is_a_gap_unless_its_class_was_upgraded() {
    let upgraded = |number| {
        let mut node = node(number);
        node.devices[0].class.driver = "newer".to_owned();
        node
    };
    let inventory = &mut Inventory::default();
    let mut passes =
        |nodes| run_on(nodes, Scope::default(), inventory).summary.verdict == Verdict::Consistent;
    assert!(passes(vec![node(0), node(1), upgraded(2)]));
    assert!(passes(vec![node(0), upgraded(2)]), "a twin stands in");
    assert!(!passes(vec![upgraded(2)]), "the older driver is gone");
    assert!(passes(vec![upgraded(0)]), "n1 was down during the upgrade");
    assert!(passes(vec![upgraded(0), node(1)]));
    assert!(!passes(vec![upgraded(0)]), "n1 has kept its driver since");
}

#[test]
fn no_host_that_is_named_stands_in_for_another() {
    let hosts = |names: &[&str]| Scope {
        hosts: names.iter().map(|it| it.to_string()).collect(),
        ..Scope::default()
    };
    let inventory = &mut Inventory::default();
    let run = run_on(Vec::from_iter((0..3).map(node)), hosts(&["n0", "n2"]), inventory);
    let ran =
        run.results.cells.iter().map(|it| &*run.results.devices[it.device.unwrap() as usize].host);
    assert_eq!(Vec::from_iter(ran), ["n0", "n0", "n2", "n2"]);
    assert_eq!(run.summary.verdict, Verdict::Consistent);
    for named in [&["n0", "n2"][..], &["n*"]] {
        let run = run_on(vec![node(0), node(1)], hosts(named), inventory);
        assert_eq!(run.summary.verdict, Verdict::Incomplete, "{named:?}");
    }

    let mut fleet = Harness::new(POLICY);
    fleet.join("builder", offer(&[], &[12]));
    let [_, lost] = [0, 1].map(|it| fleet.join(&it.to_string(), node(it)));
    fleet.submit("run", narrowed(scoped(hosts(&["n0", "n1"]), suite(1, matrix(&["-O"])))));
    fleet.lose(lost);
    fleet.drain();
    fleet.pass(PATIENCE);
    let gaps = fleet.concluded("run", &mut Inventory::default()).gaps;
    assert!(gaps.iter().any(|it| it.blocks && it.reason == "no device on host n1 was tested"));
}

#[test]
fn one_device_in_two_pools_is_not_compared_with_itself() {
    for (second, verdict) in [(0, Verdict::Incomplete), (1, Verdict::Consistent)] {
        let mut fleet = Harness::new(POLICY);
        fleet.join("builder", offer(&[], &[12]));
        for (pool, mut node) in [("long", node(0)), ("short", node(second))] {
            node.devices[0].details.pool = Some(pool.to_owned());
            fleet.join(pool, node);
        }
        let scope = Scope { pools: vec!["*".to_owned()], ..Scope::default() };
        fleet.submit("run", narrowed(scoped(scope, suite(1, matrix(&[])))));
        fleet.drain();
        let run = fleet.concluded("run", &mut Inventory::default());
        assert_eq!((run.summary.cells_ok, run.summary.verdict), (2, verdict));
    }
}
