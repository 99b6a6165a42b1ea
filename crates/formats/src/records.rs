//! Fleets, plans, findings and judgements, as runs and the journal hold them.

use std::sync::Arc;

use archsweep_model::*;

use crate::{convert::stored, is_default};

stored! {
    struct DeviceClass {
        kind: DeviceKind, compute_capability: Capability, name: String, driver: String,
        driver_cuda: Release,
    }
    struct Device {
        class: DeviceClass, uuid: String, host: String, memory_bytes: u64,
        platform: Option<Platform> = default, details: Box<Details> = default,
    }
    #[derive(Default)]
    struct Details {
        pool: Option<String>, job: Option<String>, vbios: Option<String>,
        ecc_corrected: Option<u64>, ecc_uncorrected: Option<u64>,
        is_under_mps: bool = default, unusable_neighbours: Vec<String> = default,
    }
    struct Platform { cpu: Label, glibc: Option<(u16, u16)>, }
    struct CompilerOffer {
        id: CompilerId, capabilities: Vec<Capability>, location: String,
        assembles_ptx: bool = default, system: Option<System> = default,
    }
    struct System {
        cpu: String = default, glibc: String = default, host_compilers: Vec<HostCompiler> = default,
    }
    struct HostCompiler { name: String, version: String, location: String, }
    struct Listed {
        device: Device, tested_ms: Option<u64>, is_outdated: bool = default,
        seen_ms: Option<u64> = default, set_aside_ms: Option<u64> = default,
    }
    struct PlannedBuild {
        case: u32, flags: u32, compiler: Option<u32>, arch: Option<Arch>, lines: bool = default,
        host_compiler: Option<u32> = default, platform: Option<Platform> = default,
        environment: Option<u32> = default,
    }
    enum Work { Build(id: u32), Impossible { status: Status, reason: Arc<str> }, }
    struct CellResult { outcome: Outcome, device: Option<u32>, same_as: Option<u32>, }
    struct Trial {
        case: u32, label: String, build: BuildSpec, files: Vec<String> = default, task: TrialStep,
        within: Option<LaunchId>, given: Option<Arc<KernelArtifact>>, is_owed: bool = default,
    }
    enum TrialStep {
        Build, Disassemble,
        Execute { launch: Option<Arc<Launch>>, repeats: u32, mode: Mode, place: Place },
        Record { task: RecorderTask, repeats: u32, place: Place },
    }
    enum Place { Class(class: DeviceClass), Device(uuid: String), Reference, }
    struct TrialResult {
        trial: Trial, artifact: Option<Artifact>, outcome: Outcome, listing: Option<Digest>,
        device: Option<Device>,
    }
    struct TrialResources {
        compilers: Vec<CompilerOffer>, devices: Vec<Device>, sanitizer_on: Vec<String>,
        disassembler: bool, budget_us: u64,
    }
    struct Progress {
        id: String, suite: String, started_ms: u64, builds: u64, builds_done: u64, cells: u64,
        cells_done: u64, experiments: u64, experiments_done: u64, waiting: Option<String>,
    }
    struct Summary {
        id: String, suite: String, started_ms: u64, finished_ms: u64, verdict: Verdict,
        stopped: Option<String>, cells: u64, cells_ok: u64, findings: u64,
        selection: Option<String> = default, counts: Option<Counts> = default,
    }
    struct Counts { new: u64, known: u64, waived: u64, gaps: u64, lost: u64, }
    struct Finding {
        case: String, symptom: Symptom, outputs: Vec<String> = default, axes: Vec<Axis>,
        confounded: Vec<Axis> = default, cause: Cause, waived: bool = default,
        standing: Option<Standing> = default, new_because: Option<String> = default,
        groups: Vec<Group>, evidence: Vec<Evidence> = default, line: Option<SourceLine>,
        explanation: Option<Explanation>,
        kernel: Option<String> = default, replayed: Option<Replayed>,
        reduced: Option<Reduced> = default,
    }
    struct Reduced {
        code: String, instructions: u32, toolkits: Vec<Release>, capabilities: Vec<Capability>,
        first_bad: Option<Release>, first_fixed: Option<Release>,
    }
    struct Explanation {
        summary: String = default, next: Vec<String> = default, workaround: Option<String>,
        ruled_out: Vec<Cause> = default, root: Option<String>, experiments: Vec<u32> = default,
        code: Vec<CodeDifference> = default, lines: Vec<SourceLine> = default,
    }
    struct CodeDifference { language: Language, from: String, to: String, text: String, }
    struct Group {
        when: String, cells: Vec<u32>, verdict: GroupVerdict, status: Option<Status>,
        messages: Vec<Arc<str>> = default, differences: Vec<Difference> = default,
        accuracy: Option<Accuracy> = default,
    }
    struct Difference {
        output: String, element: ElementType, digest: Digest, basis: Basis, basis_digest: Digest,
        elements: u64, differing: u64, beyond_tolerance: u64, first: Option<Sample>, max_ulp: u64,
        max_abs: f64, max_rel: f64, nan: u64, infinity: u64, signed_zero: u64, nan_payload: u64,
        spread: Option<Spread> = default,
    }
    struct Spread { ulp: Vec<u64>, stretch: u64, places: Vec<u64>, span: [u64; 2], }
    struct Sample { index: u64, value: String, basis_value: String, }
    struct Evidence { experiment: String, observed: String, }
    struct Note { case: String, kind: NoteKind, output: Option<String>, text: String, }
    struct Gap { kind: GapKind, reason: String, cases: Vec<String>, cells: u64, blocks: bool, }
    struct Judgement {
        baseline: Option<AgainstBaseline>, waivers: Vec<WaiverUse> = default,
        upgrades: Vec<Upgrade> = default,
    }
    struct AgainstBaseline {
        file: String = default, compared: u64 = default, fixed: Vec<Gone> = default,
        unchecked: Vec<Gone> = default, edited: Vec<String> = default, stale: Vec<String> = default,
        added: Vec<String> = default,
    }
    struct Gone { case: String, symptom: Symptom, cause: Cause, }
    struct WaiverUse {
        waiver: Waiver, state: WaiverState, findings: Vec<u32>, miss: Option<String>,
    }
    struct Upgrade {
        from: String, to: String, verdict: UpgradeVerdict, compared: u64, uncompared: u64,
        whole_cases: Option<Vec<String>> = default, changes: Vec<Change>,
    }
    struct Change {
        kind: ChangeKind, case: String, devices: Vec<String>, cells: u64, detail: String,
        blocks: bool,
    }
}
