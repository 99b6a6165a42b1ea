//! The model's types as reports show them. These names are a promise to scripts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use archsweep_formats::{Convert, is_default};
use archsweep_model::*;
use schemars::JsonSchema;
use serde::Serialize;

/// The edge of reports.
pub struct Reported;

pub type Shown<T> = <T as Convert<Reported>>::Form;

pub(crate) fn shown<T: Convert<Reported>>(value: &T) -> Shown<T> {
    value.form()
}

/// For a field that keeps the model's type.
pub(crate) fn show<T: Convert<Reported>, S: serde::Serializer>(
    value: &T,
    to: S,
) -> Result<S::Ok, S::Error> {
    value.form().serialize(to)
}

archsweep_formats::forms! {
    Reported, [derive(JsonSchema), schemars(inline)]:
    struct Selection {
        cases: Option<Choice> = default, hosts: Option<Choice> = default,
        pools: Option<Choice> = default,
        /// The suite's cases that were not chosen
        left_out: BTreeSet<String> = default,
    }
    struct Counts {
        /// The findings that fail the run
        new: u64,
        known: u64, waived: u64,
        /// The gaps that make the run incomplete
        gaps: u64,
        /// Those of them that the baseline covered
        lost: u64,
    }
    struct Choice { named: Vec<String>, chosen: u64, total: u64, }
    struct DeviceClass {
        kind: DeviceKind, compute_capability: Capability, name: String, driver: String,
        driver_cuda: Release,
    }
    struct Device {
        class: DeviceClass, uuid: String, host: String, memory_bytes: u64,
        platform: Option<Platform> = default, details: Box<Details> = default,
    }
    struct Platform { cpu: Label, glibc: Option<(u16, u16)>, }
    #[derive(Default)]
    struct Details {
        pool: Option<String>,
        /// The Slurm job that brought the device
        job: Option<String>,
        vbios: Option<String>, ecc_corrected: Option<u64>, ecc_uncorrected: Option<u64>,
        is_under_mps: bool = default, unusable_neighbours: Vec<String> = default,
    }
    struct Resources {
        registers: u32, stack_bytes: u32, spill_bytes: Option<u32>, shared_bytes: u32,
    }
    struct Usage { occupancy: Option<u32>, time_ns: Option<u64>, }
    struct Figures {
        #[serde(flatten)] resources: Resources, code_bytes: Option<u32>,
        #[serde(flatten)] usage: Usage,
    }
    struct Overrun { buffer: String, offset: i64, bytes: u64, }
    struct Hazard {
        kind: HazardKind, text: String, line: Option<SourceLine>, count: u64,
        /// What a flag or lock needs in order to end a race
        lacks: Option<Lack> = default,
    }
    struct SourceLine { file: String, line: u32, }
    struct Check { hazards: Vec<Hazard> = default, unchecked: Option<Unchecked> = default, }
    #[serde(tag = "kind")]
    enum Unchecked {
        NoPtx, Sample { blocks: u64, finished: u64, abandoned: u64 }, Executor { reason: String },
        History, Fences, Lost { reason: String },
    }
    struct Stamp { nvcc: String, host: Option<String>, }
    struct DeviceCode {
        file: String, targets: BTreeSet<Arch>, release: Option<Release>, debug: bool,
        kernels: BTreeMap<String, Option<Resources>>,
    }
    struct Timings {
        output: String, count: u64,
        /// The first line of each wording, with its marks
        lines: Vec<String>,
        /// Whether the rest of the output holds no result
        is_all: bool,
    }
    struct Finding {
        case: String, symptom: Symptom, outputs: Vec<String>, axes: Vec<Axis>,
        confounded: Vec<Axis>, cause: Cause, waived: bool, standing: Option<Standing> = default,
        new_because: Option<String> = default, groups: Vec<Group>, evidence: Vec<Evidence>,
        line: Option<SourceLine>, explanation: Option<Explanation>,
        kernel: Option<String> = default,
        /// In a hunt
        reduced: Option<Reduced> = default,
    }
    struct Reduced {
        code: String,
        /// Loads and stores apart
        instructions: u32,
        /// Those that have the fault, and where they have it
        toolkits: Vec<Release>, capabilities: Vec<Capability>,
        /// Null unless an older toolkit was tried and is right
        first_bad: Option<Release>,
        first_fixed: Option<Release>,
    }
    struct ProgramKernels {
        case: String, first_difference: Option<FirstDifference>, kernels: Vec<JudgedKernel>,
    }
    struct FirstDifference { launch: u64, kernel: String, }
    struct JudgedKernel {
        name: String, signature: String, launches: u64, compared: u64, verdict: KernelVerdict,
        cause: Option<Cause>, detail: Option<String> = default, lines: Vec<SourceLine> = default,
    }
    struct Explanation {
        summary: String, next: Vec<String>, workaround: Option<String>, ruled_out: Vec<Cause>,
        /// Equal in findings that one change explains
        root: Option<String>,
        experiments: Vec<u32>, code: Vec<CodeDifference>,
        /// The source lines whose rounding makes the difference
        lines: Vec<SourceLine> = default,
    }
    struct CodeDifference { language: Language, from: String, to: String, text: String, }
    struct Group {
        /// The condition that picks out these cells
        when: String,
        cells: Vec<u32>, verdict: GroupVerdict, status: Option<Status>, messages: Vec<Arc<str>>,
        differences: Vec<Difference>,
        /// How far its floats lie from what the PTX gives in higher precision
        accuracy: Option<Accuracy> = default,
    }
    struct Accuracy { elements: u64, max_ulp: f64, rms_ulp: f64, }
    struct Difference {
        output: String, element: ElementType, digest: Digest, basis: Basis, basis_digest: Digest,
        elements: u64, differing: u64, beyond_tolerance: u64, first: Option<Sample>, max_ulp: u64,
        #[schemars(with = "Option<f64>")] max_abs: f64,
        #[schemars(with = "Option<f64>")] max_rel: f64, nan: u64, infinity: u64, signed_zero: u64,
        nan_payload: u64, spread: Option<Spread> = default,
    }
    struct Spread {
        /// Entry k counts distances from 2^k to below 2^(k+1)
        ulp: Vec<u64>,
        /// The elements that each of `places` covers
        stretch: u64,
        /// The differing elements in each stretch
        places: Vec<u64>,
        /// The first and the last differing index
        span: [u64; 2],
    }
    struct Sample { index: u64, value: String, basis_value: String, }
    struct Evidence { experiment: String, observed: String, }
    struct Note { case: String, kind: NoteKind, output: Option<String>, text: String, }
    struct Gap {
        kind: GapKind, reason: String, cases: Vec<String>, cells: u64,
        /// Whether it makes the run incomplete
        blocks: bool,
    }
    struct AgainstBaseline {
        file: String, compared: u64, fixed: Vec<Gone>,
        /// Known findings that this run could not have shown
        unchecked: Vec<Gone>,
        /// Cases whose sources or build changed
        edited: Vec<String>,
        /// Cases whose launch or inputs changed
        stale: Vec<String>,
        added: Vec<String>,
    }
    struct Gone { case: String, symptom: Symptom, cause: Cause, }
    struct WaiverUse {
        waiver: Waiver, state: WaiverState,
        /// Positions in the report's findings
        findings: Vec<u32>,
        miss: Option<String>,
    }
    struct Waiver {
        origin: String, case: String, cause: Cause, symptom: Option<Symptom> = default,
        status: Option<Status> = default, when: Option<Exclusion>, within: Option<Tolerance>,
        reason: String, until: Date, kernel: Option<String> = default,
    }
    struct Exclusion {
        toolkit: Option<Release>, target: Option<Target>, flags: Option<String>,
        host_compiler: Option<String> = default, compute_capability: Option<Capability>,
        environment: Option<String> = default,
    }
    struct Tolerance { ulp: Option<u64>, abs: Option<f64>, rel: Option<f64>, }
    struct Upgrade {
        from: String, to: String, verdict: UpgradeVerdict, compared: u64, uncompared: u64,
        changes: Vec<Change>,
    }
    struct Change {
        kind: ChangeKind, case: String, devices: Vec<String>, cells: u64, detail: String,
        blocks: bool,
    }
}
