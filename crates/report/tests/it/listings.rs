//! The tables of runs, fleets, toolkits and plans.

use archsweep_model::{Capability, CompilerOffer, Offer, Progress};
use archsweep_report::{fleet, plan, runs, toolkits};
use insta::assert_snapshot;

use crate::troubled;

#[test]
fn with_entries() {
    let run = troubled().conclude();
    let live = Progress {
        id: "r2".to_owned(),
        suite: "nightly".to_owned(),
        started_ms: run.summary.finished_ms,
        builds: 8,
        builds_done: 3,
        cells: 24,
        cells_done: 5,
        experiments: 0,
        experiments_done: 0,
        waiting: Some("no builder offers toolkit 11.8".to_owned()),
    };
    let compilers = run.results.plan.compilers.iter().map(|id| CompilerOffer {
        id: id.clone(),
        capabilities: vec![Capability::new(7, 5), Capability::new(9, 0)],
        location: format!("/opt/cuda-{}", id.release),
        assembles_ptx: false,
        system: None,
    });
    let (devices, compilers) = (run.results.devices.clone(), compilers.collect::<Vec<_>>());
    let listed = toolkits(&compilers);
    let offers = [
        Offer {
            host: "node1".to_owned(),
            devices,
            compilers: vec![],
            build_slots: 0,
            tools: <_>::default(),
            system: <_>::default(),
        },
        Offer {
            host: "login".to_owned(),
            devices: vec![],
            compilers,
            build_slots: 16,
            tools: <_>::default(),
            system: <_>::default(),
        },
    ];
    let planned = plan(&run.results.suite, &run.results.plan);
    assert_snapshot!([runs(&[live], &[run.summary]), fleet(&offers), listed, planned].join("\n"));
}

#[test]
fn empty_ones_say_what_to_do() {
    assert_snapshot!([runs(&[], &[]), fleet(&[]), toolkits(&[])].concat());
}
