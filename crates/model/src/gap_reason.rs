//! Every reason for a gap, with its kind and its sentence.

use std::{collections::BTreeSet, sync::Arc};

use bytesize::ByteSize;

use crate::{
    Capability, Compiler, Date, DeviceClass, Figure, GapKind, HuntGap, Release, Target, words::list,
};

/// Texts in it are names, or what a tool or an agent said.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Rejected(String),
    Stopped,
    NotRun(Arc<str>),
    /// A cell failed, and no finding has it.
    UntoldFailure,
    Unsupported(Arc<str>),
    /// Cells whose failure is known or waived.
    AcceptedFailure,

    NoDeviceOf {
        capability: Capability,
        is_reference: bool,
    },
    NoReferenceDevice,
    NoDevice,
    /// With that compiler, or with any.
    NoToolkit(Option<Compiler>),
    NoDeviceFrom(Capability),
    NoAdmittedDevice,
    /// The case's own keys leave it no cell.
    RuledOut {
        memory_bytes: Option<u64>,
        excludes: bool,
    },
    Uncovered(Slice),

    AllUnsupported,
    /// `beside_inexact` if reference cells ran too, whose results a GPU's cannot be held against.
    OneCell {
        beside_inexact: bool,
        has_expected: bool,
    },
    /// The cells are one build under several names, on one device.
    OneBuild,
    OneInexact,
    /// These two ran the same software with the same settings.
    SameEnvironments([String; 2]),
    IdleToolkit(Release, Idle),
    VoidOutput {
        output: String,
        void: Void,
    },
    ExpectedUnchecked,
    OnlyTimings,

    LimitUnchecked {
        figure: Figure,
        why: String,
    },

    /// `may_be_an_edit` where the baseline cannot tell a change of the sources from one of the launch.
    StaleBaseline {
        may_be_an_edit: bool,
    },
    HazardsLost(String),
    /// `is_cut_short` if some blocks of the sample did not end.
    HazardsSampled {
        is_cut_short: bool,
    },
    HazardsBeyondExecutor(String),
    HazardsNoPtx,
    HazardsForgotten,
    HazardsOfFences,
    RecordingOff,
    NoKernels(&'static str),
    /// So many ranks ran on the cell's GPU.
    RanksOnOneGpu(u64),
    /// This launch, of this kernel, is the first that cells gave other values.
    OtherInputs(u64, String),
    /// What the recorder did not see.
    Unrecorded(String),
    KernelsNotCompared {
        kernels: Vec<String>,
        why: String,
    },
    KernelHazards {
        kernels: Vec<String>,
        why: String,
    },
    LostCase,
    LostDevice(String),
    LostBuild {
        target: Target,
        flags: Vec<String>,
        host_compiler: Option<String>,
    },

    /// No device matches what `--host` or `--pool` named.
    UnmatchedHost(String),
    UnmatchedPool(String),
    /// `place` is a pool, or a node of one.
    NoDeviceGiven {
        place: String,
        failure: String,
    },
    /// A pool gave another kind of device than it stands for.
    Misfit(String),
    UnknownFleet(String),
    DevicesTested {
        tested: u64,
        all: u64,
        least_ppm: u64,
    },
    UntestedDevice {
        host: String,
        name: String,
        uuid: String,
        last: Option<Date>,
        why: Option<String>,
    },
    /// With its host, and why.
    UnusableDevice(String, String),
    /// A twin ran the cells in its place.
    FailedDevice(Arc<str>),
    UnseenDevices {
        node: String,
        pool: String,
        unseen: u32,
        listed: u32,
        why: Option<String>,
    },
    /// The inventory has it on these hosts.
    UntestedClass {
        class: DeviceClass,
        hosts: BTreeSet<String>,
    },
    IdleHost(String),
    UntestedPool(String),

    Hunt(HuntGap),
    NothingHunted,

    /// A gap of one of several runs that are reported as one.
    InRun {
        run: String,
        kind: GapKind,
        said: String,
    },
}

/// A part of the matrix that must have a cell that can exist.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slice {
    Capability(Capability),
    Target(Target),
    ToolkitOn(Release, Capability),
    HostCompiler(String),
    Environment(String),
    FlagSet(String),
}

/// Why a toolkit that a case names built nothing of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Idle {
    NoBuild,
    Excluded,
    NotCalled,
}

/// Why an output's values say nothing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Void {
    MostlyNan,
    /// In this line.
    PrintsNan(String),
    Unchanged,
    LooseTolerance,
    Unreadable,
}

impl Reason {
    pub fn describe(&self) -> (GapKind, String) {
        use GapKind::*;
        let because =
            |why: &Option<String>| String::from_iter(why.iter().map(|it| format!(": {it}")));
        match self {
            Self::Rejected(message) => (Rejected, message.clone()),
            Self::Stopped => (NotRun, "the run was stopped before its end".into()),
            Self::Hunt(gap) => (Unchecked, gap.describe()),
            Self::NothingHunted => (NotRun, "the hunt judged no generated kernel".into()),
            Self::NotRun(said) => (NotRun, said.to_string()),
            Self::UntoldFailure => (NotRun, "cells failed, and gave no result".into()),
            Self::Unsupported(said) => (Unsupported, said.to_string()),
            Self::AcceptedFailure => {
                (Unsupported, "known or waived failures gave no result".into())
            }

            Self::NoDeviceOf { capability, is_reference } => {
                let device = if *is_reference { "reference device" } else { "device" };
                (Missing, format!("no {device} of compute capability {capability} was on offer"))
            }
            Self::NoReferenceDevice => (
                Missing,
                "no reference device was on offer; start an agent with --reference".into(),
            ),
            Self::NoDevice => (Missing, "no device was on offer".into()),
            Self::NoToolkit(compiler) => {
                let (with, option) = match compiler {
                    Some(Compiler::Nvcc) => (" with nvcc", " --full"),
                    Some(Compiler::Nvrtc) => (" with NVRTC", ""),
                    None => ("", ""),
                };
                let advice = format!("try `archsweep toolkit install 13.0{option}`");
                (Missing, format!("no toolkit{with} was on offer; {advice}"))
            }
            Self::NoDeviceFrom(least) => {
                (Missing, format!("no device has compute capability {least} or above"))
            }
            Self::NoAdmittedDevice => {
                let which = "a compute capability that both the matrix and `requires` allow";
                (Missing, format!("no device on offer has {which}"))
            }
            Self::RuledOut { memory_bytes, excludes } => {
                (Missing, ruled_out(*memory_bytes, *excludes))
            }
            Self::Uncovered(slice) => (Uncovered, slice.describe()),

            Self::AllUnsupported => (NothingToCompare, "every cell is unsupported".into()),
            Self::OneCell { beside_inexact, has_expected } => {
                (NothingToCompare, one_cell(*beside_inexact, *has_expected))
            }
            Self::OneBuild => {
                let what = "its cells are one build under several names, so nothing was compared";
                let advice = "add a toolkit, or a flag set or target that changes the build";
                (NothingToCompare, format!("{what}; {advice}"))
            }
            Self::SameEnvironments([a, b]) => {
                let what = "ran the same programs and libraries, so nothing was compared";
                let advice = "check that each one's software is what runs, or name the variable \
                              that sets them apart in `env`";
                (NothingToCompare, format!("the environments {a} and {b} {what}; {advice}"))
            }
            Self::IdleToolkit(release, idle) => {
                let why = match idle {
                    Idle::NoBuild => "the case is already built",
                    Idle::Excluded => "`exclude` leaves it no cell",
                    Idle::NotCalled => {
                        "the `build` never called its nvcc, and none of its libraries was used"
                    }
                };
                (Uncovered, format!("toolkit {release} built nothing: {why}"))
            }
            Self::VoidOutput { output, void } => {
                (NothingToCompare, format!("`{output}` {}", void.describe()))
            }
            Self::OneInexact => {
                let advice = "only another reference cell would do";
                let what = "one inexact reference result and nothing to compare it with";
                (NothingToCompare, format!("{what}; {advice}"))
            }
            Self::OnlyTimings => {
                let advice = "have it print a result or a checksum, or name a file in `outputs`";
                (NothingToCompare, format!("the program prints nothing but timings; {advice}"))
            }
            Self::ExpectedUnchecked => {
                let why = "every result is an inexact one of a reference device";
                (NothingToCompare, format!("`expected` was not checked: {why}"))
            }

            Self::LimitUnchecked { figure, why } => {
                (Unchecked, format!("the limit on `{figure}` was not checked: {why}"))
            }

            Self::StaleBaseline { may_be_an_edit } => {
                let what = match may_be_an_edit {
                    true => {
                        "sources, launch or inputs changed, and this older baseline cannot tell which"
                    }
                    false => "launch or inputs changed, so the baseline cannot judge it",
                };
                (
                    Stale,
                    format!("the case's {what}; check its results, and save the baseline again"),
                )
            }
            Self::HazardsLost(said) => {
                (Unchecked, format!("the check for hazards did not run: {said}"))
            }
            Self::HazardsSampled { is_cut_short } => {
                let part = if *is_cut_short { ", and not to the end of each" } else { "" };
                let what = format!("hazards were looked for in a sample of the blocks only{part}");
                (Unchecked, format!("{what}; --reference runs them all"))
            }
            Self::HazardsBeyondExecutor(said) => {
                (Unchecked, format!("the check for hazards ended early: {said}"))
            }
            Self::HazardsForgotten => {
                let why = "too many threads share some memory for all their accesses to be kept";
                (Unchecked, format!("races were not ruled out: {why}; a smaller launch would do"))
            }
            Self::HazardsOfFences => (
                Unchecked,
                "a missing fence around `wgmma` or bulk copies was not looked for".into(),
            ),
            Self::HazardsNoPtx => {
                (Unchecked, "hazards were not looked for: the build has no PTX".into())
            }
            Self::RecordingOff => {
                let what = "the program's kernels were neither compared nor checked for hazards";
                (Unchecked, format!("recording is off, so {what}"))
            }
            Self::NoKernels(why) => (Unchecked, format!("no kernel was compared: {why}")),
            Self::RanksOnOneGpu(ranks) => {
                let what = "so nothing that passes between GPUs was tested";
                (Unchecked, format!("the program's {ranks} ranks were given one GPU, {what}"))
            }
            Self::OtherInputs(launch, kernel) => {
                let kernel = crate::words::short_name(kernel);
                let what = "so what the kernels make of them was compared in replays only";
                let advice = "seed the program's generators, or name its results in `outputs`";
                (
                    Unchecked,
                    format!(
                        "the cells' inputs differ from launch {launch}, of `{kernel}`, {what}; {advice}"
                    ),
                )
            }
            Self::Unrecorded(said) => {
                (Unchecked, format!("the record of its kernels is not whole: {said}"))
            }
            Self::KernelsNotCompared { kernels, why } => {
                (Unchecked, format!("not compared: {}; {why}", named(kernels)))
            }
            Self::KernelHazards { kernels, why } => {
                (Unchecked, format!("hazards were not ruled out in {}: {why}", named(kernels)))
            }

            Self::LostCase => (Lost, "in the baseline, and no longer in the suite".into()),
            Self::LostDevice(name) => {
                (Lost, format!("the baseline covers {name}, and this run does not"))
            }
            Self::LostBuild { target, flags, host_compiler } => {
                let host = String::from_iter(host_compiler.iter().map(|it| format!(" and {it}")));
                let what = format!("target {target} with flags `{}`{host}", flags.join(" "));
                (Lost, format!("the baseline covers {what}, and this run does not"))
            }

            Self::UnmatchedHost(name) => {
                (Missing, format!("no device on host {name} was on offer"))
            }
            Self::UnmatchedPool(name) => {
                (Missing, format!("no device in pool {name} was on offer"))
            }
            Self::NoDeviceGiven { place, failure } => {
                (Missing, format!("{place} gave no device: {failure}"))
            }
            Self::Misfit(said) => (Missing, said.clone()),
            Self::UnknownFleet(cause) => (Missing, format!("the fleet's size is unknown: {cause}")),
            Self::DevicesTested { tested, all, least_ppm } => {
                let share = (tested * 1000 / all.max(&1)) as f64 / 10.0;
                let least = format!("--min-coverage is {}%", *least_ppm as f64 / 1e4);
                (Missing, format!("{tested} of {all} devices were tested ({share}%), and {least}"))
            }
            Self::UntestedDevice { host, name, uuid, last, why } => {
                let last =
                    last.map_or("never tested".to_owned(), |day| format!("last tested {day}"));
                (Missing, format!("not tested: {host}, {name} {uuid} ({last}){}", because(why)))
            }
            Self::UnusableDevice(host, why) => (Missing, format!("not tested: {host}, {why}")),
            Self::FailedDevice(said) => (Missing, format!("a twin ran cells in place of {said}")),
            Self::UnseenDevices { node, pool, unseen, listed, why } => {
                let which = format!("{unseen} of its {listed} devices in pool {pool}");
                (Missing, format!("not tested: {node}, {which} (never seen){}", because(why)))
            }
            Self::UntestedClass { class, hosts } => {
                let DeviceClass { name, compute_capability, driver, .. } = class;
                let what = format!("{name} ({compute_capability}, driver {driver})");
                let advice = "if it has left the fleet, use `archsweep inventory --forget`";
                (Missing, format!("{what} on {} was not tested; {advice}", list(hosts, 4)))
            }
            Self::IdleHost(host) => (Missing, format!("no device on host {host} was tested")),
            Self::UntestedPool(pool) => (Missing, format!("no device in pool {pool} was tested")),

            Self::InRun { run, kind, said } => (*kind, format!("in run {run}: {said}")),
        }
    }
}

impl Void {
    fn describe(&self) -> String {
        const ALLOW: &str = "mend the inputs, or give it `allow_nan = true` if that is right";
        match self {
            Self::MostlyNan => format!("is mostly NaN, which agrees with any NaN; {ALLOW}"),
            Self::PrintsNan(line) => format!("has NaN as its result, in {line:?}; {ALLOW}"),
            Self::Unchanged => {
                let advice = "check the launch, or give it `expected` if that is right";
                format!("is what it was before the launch, so the kernel showed nothing; {advice}")
            }
            Self::LooseTolerance => {
                "has a tolerance over 1,000 times its largest value, which any result would meet"
                    .into()
            }
            Self::Unreadable => "cannot be read, so its values were not looked at".into(),
        }
    }
}

impl Slice {
    fn describe(&self) -> String {
        match self {
            Self::Capability(it) => format!("nothing could run on compute capability {it}"),
            Self::Target(it) => format!("nothing could run for target {it}"),
            Self::ToolkitOn(release, it) => {
                format!("toolkit {release} was not tested on compute capability {it}")
            }
            Self::HostCompiler(name) => format!("nothing could run with host compiler {name}"),
            Self::Environment(name) => format!("nothing could run in the environment {name}"),
            Self::FlagSet(name) => format!("nothing could run with the flag set `{name}`"),
        }
    }
}

/// The plan keeps no device's memory, so with both keys either may be the reason.
fn ruled_out(memory_bytes: Option<u64>, excludes: bool) -> String {
    match (memory_bytes.map(ByteSize), excludes) {
        (Some(least), false) => {
            format!("no device for the case has the {least} that it `requires`")
        }
        (Some(least), true) => {
            format!("`exclude`, and the {least} that it `requires`, leave no cell")
        }
        (None, true) => "`exclude` leaves no cell on the devices and toolkits on offer".to_owned(),
        (None, false) => "the matrix has no cell on the devices and toolkits on offer".to_owned(),
    }
}

fn one_cell(beside_inexact: bool, has_expected: bool) -> String {
    let (which, comma) = match beside_inexact {
        true => ("one cell ran on a GPU, the others are inexact", ","),
        false => ("one cell ran", ""),
    };
    let advice = "add a toolkit, flag set or target, or an `expected` output";
    match has_expected {
        true => format!("{which}, so outputs without `expected` were not checked; {advice}"),
        false => format!("{which}{comma} and nothing to compare it with; {advice}"),
    }
}

fn named(kernels: &[String]) -> String {
    list(kernels.iter().map(|it| format!("`{}`", crate::words::short_name(it))), 3)
}
