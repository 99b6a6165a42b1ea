//! Records of each format, which every later release must read, and a format to come.

use archsweep_model::{
    BuildFailure, BuildOutcome, BuildSpec, Capability, Compiler, CompilerId, CompilerOffer, Device,
    DeviceClass, DeviceKind, Hazard, HazardKind, KernelNames, KernelRun, Mode, Openness, Place,
    Product, Release, Sanitizer, SourceLine, Sources, Trial, TrialResources, TrialStep,
};
use archsweep_scheduler::{Ending, Proposal};
use tempfile::{TempDir, tempdir};

use super::*;
use crate::journal::database::{Database, VERSION_KEY};

/// One record a line: the key, a space and the value, which is in hexadecimal if it is not JSON.
const FORMAT_2: &str = include_str!("format-2.txt");

fn one_of_each() -> Vec<Entry> {
    let (release, capability) = (Release::new(12, 4), Capability::new(9, 0));
    let id = CompilerId { release, compiler: Compiler::Nvcc, version: "12.4.131".into() };
    let offer = CompilerOffer {
        id,
        capabilities: vec![capability],
        location: "/opt/cuda".into(),
        assembles_ptx: false,
        system: None,
    };
    let class = DeviceClass {
        kind: DeviceKind::Gpu,
        driver: "550.54".into(),
        driver_cuda: release,
        name: "NVIDIA H100".into(),
        compute_capability: capability,
    };
    let device = Device {
        class,
        uuid: "GPU-7".into(),
        host: "n7".into(),
        memory_bytes: 80 << 30,
        platform: None,
        details: Default::default(),
    };
    let failure = BuildFailure::new(Status::BuildFailed, "k.cu(3): error");
    let outcome = BuildOutcome { result: Err(failure), cached: true };
    let resources = TrialResources {
        compilers: vec![CompilerOffer { assembles_ptx: true, ..offer.clone() }],
        devices: Vec::new(),
        sanitizer_on: vec!["GPU-7".into()],
        disassembler: true,
        budget_us: 300,
    };
    let ending = Ending {
        artifact: None,
        outcome: hazardous(),
        listing: Some(Digest([1; 32])),
        device: Some(device.clone()),
    };
    vec![
        submitted("a"),
        Entry::Planned { run: "a".into(), compilers: vec![offer] },
        Entry::DeviceJoined { run: "a".into(), index: 0, device },
        Entry::Built { run: "a".into(), build: 10, outcome },
        finished("a", 255, "illegal address"),
        Entry::Equipped { run: "a".into(), resources },
        Entry::Proposed { run: "a".into(), first: 0, proposals: vec![proposal()] },
        Entry::Tried { run: "a".into(), trial: 0, ending },
    ]
}

fn proposal() -> Proposal {
    let sources = Sources { files: [].into(), workdir: String::new(), units: vec!["k.cu".into()] };
    let build = BuildSpec {
        environment: None,
        limit_ms: None,
        sources: sources.into(),
        flags: vec!["-G".into()],
        compiler: None,
        arch: None,
        product: Product::Kernel(KernelNames { entry: "k".into(), symbols: Vec::new() }),
    };
    let mode = Mode {
        sanitizer: Some(Sanitizer::Racecheck),
        first_pattern: 3,
        fixed_shared: Some(0),
        ..Mode::default()
    };
    let task =
        TrialStep::Execute { launch: None, repeats: 2, mode, place: Place::Device("GPU-7".into()) };
    let trial = Trial {
        case: 0,
        label: "again".into(),
        build,
        files: vec!["x".into()],
        task,
        given: None,
        is_owed: false,
        within: None,
    };
    Proposal { trial, artifact: None }
}

fn hazardous() -> Outcome {
    let line = Some(SourceLine { file: "k.cu".into(), line: 7 });
    Outcome {
        hazards: vec![Hazard { line, count: 9, ..Hazard::new(HazardKind::Race, "lane 1") }],
        ran: KernelRun { open: Some(vec![Openness::Clock]), ..KernelRun::default() }.into(),
        device_us: 40,
        ..Outcome::ok(Vec::new())
    }
}

/// A journal of the fixture's records, with one of them then set to `value`.
fn fixture_with(fixture: &str, key: &[u8], value: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let mut database = Database::open(folder.path()).unwrap();
    let records = fixture.lines().map(|line| line.split_once(' ').unwrap());
    let bytes = |value: &str| hex::decode(value).unwrap_or_else(|_| value.into());
    database
        .commit(records.map(|(key, value)| (key.into(), Some(bytes(value)))).collect())
        .unwrap();
    database.commit([(key.to_vec(), Some(value.into()))].into()).unwrap();
    folder
}

#[test]
fn every_kind_of_entry_comes_back() {
    let folder = tempdir().unwrap();
    write(&Journal::open(folder.path()).unwrap().0, one_of_each()).unwrap();
    assert_eq!(replay(folder.path()), one_of_each());
}

#[test]
fn each_format_is_read_and_carried_on() {
    let (folder, mut expected) = (fixture_with(FORMAT_2, VERSION_KEY, "2"), one_of_each());
    assert_eq!(replay(folder.path()), expected);

    let more = vec![finished("a", 3, "trap"), finished("a", 255, "written again")];
    write(&Journal::open(folder.path()).unwrap().0, more.clone()).unwrap();
    expected.splice(4..5, more);
    assert_eq!(replay(folder.path()), expected);
    let database = Database::open(folder.path()).unwrap();
    assert_eq!(database.scan(VERSION_KEY).next().unwrap().unwrap().1, "2");
}

#[test]
fn a_newer_format_is_named_and_left_alone() {
    let folder = fixture_with(FORMAT_2, VERSION_KEY, "3");
    for _ in 0..2 {
        let newer = JournalError::Newer { path: folder.path().into(), found: 3, known: 2 };
        assert_eq!(Journal::open(folder.path()).unwrap_err(), newer);
    }
}

#[test]
fn a_record_that_cannot_be_read_is_named() {
    for key in ["run/a/6cell:000000ff", "run/a/6cells:00000000"] {
        let folder = fixture_with(FORMAT_2, key.as_bytes(), "{");
        let message = Journal::open(folder.path()).unwrap_err().to_string();
        assert!(message.contains(&format!("is damaged (record {key}")), "{message}");
    }
}
