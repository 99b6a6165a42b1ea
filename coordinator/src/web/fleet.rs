//! Who is here and who is missing: the inventory beside the agents that are connected.

use std::collections::{BTreeSet, HashSet};

use archsweep_model::{Device, DeviceKind, Inventory, Listed, Offer, Time};
use serde::Serialize;

use crate::{absences::Absences, engine::Handle};

#[derive(Serialize)]
pub struct Fleet {
    /// Those that need attention come first.
    members: Vec<Member>,
    agents: Vec<Agent>,
    /// Why the inventory cannot be read, so that nobody is known to be missing.
    trouble: Option<String>,
}

/// A device, or a host that has none.
#[derive(Default, Serialize)]
struct Member {
    state: State,
    host: String,
    pool: Option<String>,
    device: Option<Described>,
    /// `None` while it is connected, and where the time is not known.
    seen_ms: Option<Time>,
    tested_ms: Option<Time>,
    set_aside_ms: Option<Time>,
    back_ms: Option<Time>,
    why: Option<String>,
}

#[derive(Serialize)]
struct Described {
    name: String,
    kind: DeviceKind,
    capability: String,
    driver: String,
    uuid: String,
    /// Whether the inventory keeps its tests.
    is_listed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Missing,
    Unusable,
    SetAside,
    Connected,
    /// A Slurm job brought it, so it is away between runs.
    InSlurm,
}

#[derive(Serialize)]
struct Agent {
    host: String,
    devices: usize,
    compilers: Vec<String>,
    build_slots: u32,
}

/// It blocks.
pub fn of(engine: &Handle, offers: Vec<Offer>) -> Fleet {
    let read = engine.inventory.as_ref().map_or(Ok(Inventory::default()), |it| it.current());
    let trouble = read.as_ref().err().map(ToString::to_string);
    let absences = engine.absences.lock().clone();
    let members = members(&read.unwrap_or_default(), &offers, &absences, engine.clock.now());
    let agents =
        offers.into_iter().map(|Offer { host, devices, compilers, build_slots, .. }| {
            let compilers =
                compilers.iter().map(|it| format!("{} {}", it.id.compiler, it.id.release));
            Agent { host, devices: devices.len(), compilers: compilers.collect(), build_slots }
        });
    Fleet { members, agents: agents.collect(), trouble }
}

fn members(inventory: &Inventory, offers: &[Offer], absences: &Absences, now: Time) -> Vec<Member> {
    let offered = || offers.iter().flat_map(|it| &it.devices);
    let mut members = Vec::from_iter(offered().map(|device| {
        let back_ms = absences.aside.get(&device.uuid).copied();
        let state = if back_ms.is_some() { State::SetAside } else { State::Connected };
        Member { state, back_ms, ..member(device, inventory.devices.get(&device.uuid)) }
    }));

    let here = HashSet::<_>::from_iter(offered().map(|it| &it.uuid));
    members.extend(inventory.devices.values().filter(|it| !here.contains(&it.device.uuid)).map(
        |it| {
            let state =
                if it.device.details.job.is_some() { State::InSlurm } else { State::Missing };
            // A coordinator that was killed has not written that its agents went.
            let seen_ms = it.seen_ms.max(it.tested_ms);
            Member { state, seen_ms, ..member(&it.device, Some(it)) }
        },
    ));

    let unusable = offered().flat_map(|device| {
        device.details.unusable_neighbours.iter().map(move |why| (&device.host, why))
    });
    members.extend(BTreeSet::from_iter(unusable).into_iter().map(|(host, why)| Member {
        state: State::Unusable,
        host: host.clone(),
        why: Some(why.clone()),
        ..Member::default()
    }));

    let hosts = HashSet::<_>::from_iter(offers.iter().map(|it| &it.host));
    let gone = absences.left(now).filter(|it| !hosts.contains(&it.0)).cloned();
    members.extend(gone.map(|(host, left)| Member { host, seen_ms: Some(left), ..<_>::default() }));
    members.sort_by(|a, b| (a.state, &a.host).cmp(&(b.state, &b.host)));
    members
}

fn member(Device { class, uuid, host, details, .. }: &Device, listed: Option<&Listed>) -> Member {
    Member {
        host: host.clone(),
        pool: details.pool.clone(),
        device: Some(Described {
            name: class.name.clone(),
            kind: class.kind,
            capability: class.compute_capability.to_string(),
            driver: class.driver.clone(),
            uuid: uuid.clone(),
            is_listed: listed.is_some(),
        }),
        tested_ms: listed.and_then(|it| it.tested_ms),
        set_aside_ms: listed.and_then(|it| it.set_aside_ms),
        ..Member::default()
    }
}

#[test]
fn a_node_of_slurms_is_not_missing_and_a_builder_is_for_a_week() {
    use archsweep_testkit::small_suites::device;

    let (mut inventory, mut absences) = <(Inventory, Absences)>::default();
    let mut of_job = device("9.0", "9.0");
    of_job.details.job = Some("17".to_owned());
    inventory.admit(vec![of_job, device("8.0", "8.0")]);
    absences.note_leaving("builder", 5);
    let states = |now| {
        let members = members(&inventory, &[], &absences, now);
        serde_json::to_string(&Vec::from_iter(members.iter().map(|it| it.state))).unwrap()
    };
    assert_eq!(states(10), r#"["missing","missing","in_slurm"]"#);
    assert_eq!(states(8 * 24 * 3600 * 1000), r#"["missing","in_slurm"]"#);
}
