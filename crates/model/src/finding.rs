//! What comparing found.

use std::sync::Arc;

pub use crate::SourceLine;
use crate::{
    Accuracy, CellId, Digest, ElementType, ProgramKernels, Reduced, Replayed, Status, word_enum,
};

word_enum! {
    /// Something whose value changes a result.
    Axis {
        ComputeCapability = "compute_capability",
        Target = "target",
        Toolkit = "toolkit",
        Flags = "flags",
        HostCompiler = "host_compiler",
        Environment = "environment",
        Host = "host",
        Driver = "driver",
        Device = "device",
        Repeat = "repeat",
        Baseline = "baseline",
    }
}

word_enum! {
    Cause {
        Contraction = "contraction",
        FastMath = "fast_math",
        MathLibrary = "math_library",
        ArchPath = "arch_path",
        /// A macro or a flag selected other code.
        OtherSource = "other_source",
        HardwareArithmetic = "hardware_arithmetic",
        /// A CUDA library gave another result for equal inputs.
        Library = "library",
        Race = "race",
        Uninitialised = "uninitialised",
        OutOfBounds = "out_of_bounds",
        UndefinedBehaviour = "undefined_behaviour",
        Nondeterministic = "nondeterministic",
        Miscompile = "miscompile",
        FrontEnd = "front_end",
        Device = "device",
        BuildFailure = "build_failure",
        LaunchFailure = "launch_failure",
        Resources = "resources",
        /// A toolkit or driver no longer supports a device.
        Unsupported = "unsupported",
        Unknown = "unknown",
    }
}

impl Cause {
    /// Whether it changes only how floats are rounded, or in which order they are summed.
    pub fn is_rounding(self) -> bool {
        use Cause::*;
        matches!(self, Contraction | FastMath | MathLibrary | HardwareArithmetic | Nondeterministic)
    }
}

word_enum! {
    /// What was seen, whatever its cause.
    Symptom {
        /// Cells disagree with each other.
        Differs = "differs",
        /// Cells contradict the expected output.
        Unexpected = "unexpected",
        /// Repeats disagree.
        Varies = "varies",
        /// Cells ended with a failure and no output.
        Fails = "fails",
        /// The kernel wrote to a guard band.
        Overruns = "overruns",
        /// The kernel left elements of an output unwritten.
        Unwritten = "unwritten",
        /// Digests differ, and an array that would say by how much cannot be read.
        Unreadable = "unreadable",
        /// The reference executor saw a race or a bad access, whether or not cells agree.
        Hazard = "hazard",
        /// Cells cross one of the case's limits.
        Exceeds = "exceeds",
        /// Code was built with a `-G` that its flag set does not have.
        StrayDebug = "stray_debug",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub case: String,
    pub symptom: Symptom,
    /// The outputs that it concerns; all of them split the cells in the same way.
    pub outputs: Vec<String>,
    /// Empty when every cell shares the fault.
    pub axes: Vec<Axis>,
    /// Those of `axes` that change together in this run, so that it cannot tell which one matters.
    pub confounded: Vec<Axis>,
    pub cause: Cause,
    pub waived: bool,
    /// `None` in a run with no baseline.
    pub standing: Option<Standing>,
    /// Why it is new, where the baseline has one like it or cannot speak for its case.
    pub new_because: Option<String>,
    pub groups: Vec<Group>,
    pub evidence: Vec<Evidence>,
    /// Where in the user's source the fault lies, if that is known.
    pub line: Option<SourceLine>,
    /// `None` if no experiments were asked for.
    pub explanation: Option<Explanation>,
    /// Inside a program: the kernel that has the fault, or the first that explains the program's output.
    pub kernel: Option<String>,
    pub replayed: Option<Replayed>,
    /// In a hunt.
    pub reduced: Option<Reduced>,
}

impl Finding {
    /// Whether it fails the run: it is neither waived nor known.
    pub fn fails(&self) -> bool {
        !self.waived && self.standing != Some(Standing::Known)
    }

    /// The kernel, if the finding is about that alone and not about the program's outputs.
    pub fn own_kernel(&self) -> Option<&String> {
        self.kernel.as_ref().filter(|_| {
            self.replayed.is_some() || self.outputs.is_empty() && self.symptom == Symptom::Differs
        })
    }

    /// The cells that it is about: every side of a difference, and otherwise those at fault.
    pub fn parties(&self) -> impl Iterator<Item = (CellId, GroupVerdict)> {
        let groups = self.groups.iter().enumerate().filter(|(at, group)| match self.symptom {
            Symptom::Differs | Symptom::Unreadable => true,
            Symptom::Unexpected => group.verdict != GroupVerdict::Right,
            _ => *at == 0,
        });
        groups.flat_map(|(_, group)| group.cells.iter().map(|&cell| (cell, group.verdict)))
    }
}

/// What the experiments add up to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Explanation {
    /// The cause in one plain sentence.
    pub summary: String,
    /// What to do next. Under an unknown cause, what would settle it.
    pub next: Vec<String>,
    /// Only ever something that an experiment showed to work.
    pub workaround: Option<String>,
    pub ruled_out: Vec<Cause>,
    /// Equal in findings that one change explains, such as one math function under many kernels.
    pub root: Option<String>,
    /// The experiments that were run for it, as positions in the run's list.
    pub experiments: Vec<u32>,
    pub code: Vec<CodeDifference>,
    /// The source lines whose rounding makes the difference.
    pub lines: Vec<SourceLine>,
}

/// How the code of two builds differs, with names of registers and labels left out of account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeDifference {
    pub language: Language,
    /// The build whose lines start with `-`.
    pub from: String,
    /// The build whose lines start with `+`.
    pub to: String,
    pub text: String,
}

word_enum! {
    /// Comes from evidence such as an expected output, never from a group's size.
    GroupVerdict {
        Right = "right",
        Wrong = "wrong",
        Unknown = "unknown",
    }
}

/// Cells that behave alike.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    /// The shortest condition that picks out these cells, such as `toolkit 13.0, without -G`.
    pub when: String,
    pub cells: Vec<CellId>,
    pub verdict: GroupVerdict,
    /// How the cells failed, if they did.
    pub status: Option<Status>,
    /// The distinct things that went wrong in these cells, commonest first.
    pub messages: Vec<Arc<str>>,
    /// One for each output; none for the group that the others are measured from.
    pub differences: Vec<Difference>,
    /// Under a cause that is rounding.
    pub accuracy: Option<Accuracy>,
}

word_enum! {
    /// What an array is measured from.
    Basis {
        Expected = "expected",
        FirstGroup = "first_group",
        /// An earlier group that differs in this finding's cause alone, where the first also
        /// differs in another.
        Counterpart = "counterpart",
        /// Another repeat.
        Repeat = "repeat",
        Baseline = "baseline",
    }
}

/// How one array differs from another.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub output: String,
    pub element: ElementType,
    pub digest: Digest,
    pub basis: Basis,
    pub basis_digest: Digest,
    /// In the whole output.
    pub elements: u64,
    /// Elements that are not equal, any NaN being equal to any NaN.
    pub differing: u64,
    /// Those of `differing` that lie outside the tolerance: all of them if there is none.
    pub beyond_tolerance: u64,
    /// The first element outside the tolerance, or else the first that differs.
    pub first: Option<Sample>,
    /// The largest distances between finite values. For integers one ULP is 1.
    pub max_ulp: u64,
    pub max_abs: f64,
    pub max_rel: f64,
    /// Elements that are NaN on one side only.
    pub nan: u64,
    /// Other differing elements with an infinity on either side.
    pub infinity: u64,
    /// Elements that are zeros of opposite sign.
    pub signed_zero: u64,
    /// Elements that are NaN on both sides, with other bits.
    pub nan_payload: u64,
    /// `None` when no element differs, and in the records of older releases.
    pub spread: Option<Spread>,
}

/// How far apart the differing elements are and where they lie, in a size that no output changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spread {
    /// Entry `k` counts the finite distances of at least `2^k` ULP and less than twice that.
    pub ulp: Vec<u64>,
    /// The length of the stretches that the output is cut into. The last may be shorter.
    pub stretch: u64,
    /// The differing elements in each stretch.
    pub places: Vec<u64>,
    /// The indices of the first and the last differing element.
    pub span: [u64; 2],
}

impl Spread {
    const MOST_STRETCHES: u64 = 64;

    pub fn new(elements: u64, first: u64) -> Self {
        // A power of two, so that the edges of warps and blocks are edges here too.
        let stretch = elements.div_ceil(Self::MOST_STRETCHES).next_power_of_two();
        let places = vec![0; elements.div_ceil(stretch) as usize];
        Self { ulp: Vec::new(), stretch, places, span: [first; 2] }
    }

    /// Elements come in rising order. `ulp` is `None` unless both values are finite.
    pub fn add(&mut self, index: u64, ulp: Option<u64>) {
        self.places[(index / self.stretch) as usize] += 1;
        self.span[1] = index;
        if let Some(power) = ulp.and_then(u64::checked_ilog2).map(|it| it as usize) {
            self.ulp.resize(self.ulp.len().max(power + 1), 0);
            self.ulp[power] += 1;
        }
    }
}

/// One element on both sides. The values are text, which holds any `u64`, NaN and `-0.0` exactly.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    pub index: u64,
    pub value: String,
    pub basis_value: String,
}

/// An experiment, and what it showed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Evidence {
    pub experiment: String,
    pub observed: String,
}

word_enum! {
    NoteKind {
        WithinTolerance = "within_tolerance",
        NanPayload = "nan_payload",
        AllZero = "all_zero",
        /// Something that correct code may do too, such as a shift past the width.
        Hazard = "hazard",
        /// A reference result that the PTX leaves open, so that it was not held against others.
        Inexact = "inexact",
        /// An error that every cell shares, within the tolerance of the expected output.
        Accuracy = "accuracy",
        /// Nothing could tell whether a program ignored a CUDA error.
        NotChecked = "not_checked",
        /// Figures of a program's text that follow the clock, and were left out.
        Timings = "timings",
        /// A control's outputs differ, in a way that says nothing against the other cells.
        Control = "control",
        /// What an environment loaded.
        Environment = "environment",
    }
}

/// Worth telling, but no failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub case: String,
    pub kind: NoteKind,
    pub output: Option<String>,
    /// One plain sentence, which does not name the case.
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Comparison {
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    /// One for each program that was recorded.
    pub programs: Vec<ProgramKernels>,
}

word_enum! {
    Language {
        Ptx = "ptx",
        Sass = "sass",
    }
}

word_enum! {
    /// How a finding stands to the baseline.
    Standing {
        New = "new",
        Known = "known",
    }
}

impl Basis {
    /// Whether it is known to be right, and not merely another result.
    pub fn is_answer(self) -> bool {
        !matches!(self, Self::FirstGroup | Self::Counterpart | Self::Repeat | Self::Baseline)
    }
}
