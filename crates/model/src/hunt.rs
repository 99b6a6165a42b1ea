//! What a hunt searched, and the faults that it kept. Each fault is a case of the run.

use crate::{Capability, Release, word_enum};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hunt {
    pub seed: u64,
    /// The first of the seed's batches of kernels that is not done with.
    pub next: u64,
    /// Those that were built, run and judged, and the statements in them.
    pub kernels: u64,
    pub statements: u64,
    /// Kernels that were passed over, since they had the form of a known fault.
    pub avoided: u64,
    /// The time of the search, with that of reducing.
    pub search_ms: u64,
    pub faults: Vec<Fault>,
    pub gaps: Vec<HuntGap>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub case: String,
    /// The reduced kernel's statements.
    pub code: String,
    /// Loads and stores apart.
    pub instructions: u32,
    /// Since the hunt began. `None` for a fault that the baseline had.
    pub found_ms: Option<u64>,
    /// How many failing kernels were reduced to it.
    pub kernels: u64,
    /// What a later hunt needs in order to run it again and to avoid it.
    pub stored: String,
}

word_enum! {
    HuntGapKind {
        /// Only reference devices ran the kernels.
        NoMachineCode = "no_machine_code",
        /// No kernel was judged for a language and a capability.
        NotSearched = "not_searched",
        /// Kernels had the form of a fault that the newest toolkit has.
        Avoided = "avoided",
        /// A device contradicts the expected result, and no other build bears that result out.
        Unconfirmed = "unconfirmed",
        /// A failure did not come again once its kernel was taken out of its module.
        NotRepeated = "not_repeated",
        /// The search ended before its time or count.
        Stopped = "stopped",
        /// The hunt was stopped before a failure was reduced.
        NotReduced = "not_reduced",
        /// Kernels that some device or toolkit did not run.
        NotRun = "not_run",
    }
}

/// Something that the search could not settle.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HuntGap {
    pub kind: HuntGapKind,
    pub kernels: u64,
    /// A kernel's code, or what an agent said. It may be empty.
    pub detail: String,
    pub blocks: bool,
}

/// What a finding of a hunt has besides.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduced {
    pub code: String,
    pub instructions: u32,
    /// The toolkits that have the fault, oldest first, and where they have it.
    pub toolkits: Vec<Release>,
    pub capabilities: Vec<Capability>,
    /// The oldest of `toolkits`, if an older one was tried and is right.
    pub first_bad: Option<Release>,
    /// The oldest that is right after the last of `toolkits`.
    pub first_fixed: Option<Release>,
}

impl Hunt {
    /// For each second of the search.
    pub fn rate(&self, count: u64) -> f64 {
        count as f64 * 1000.0 / self.search_ms.max(1) as f64
    }
}

impl HuntGap {
    pub(crate) fn describe(&self) -> String {
        let kernels = crate::words::count(self.kernels, "generated kernel");
        let what = match self.kind {
            HuntGapKind::NoMachineCode => {
                "no GPU ran the kernels, so the hunt sees faults of front ends and crashes of \
                 compilers, and cannot see wrong code from ptxas"
                    .to_owned()
            }
            HuntGapKind::Unconfirmed => format!(
                "{kernels} gave another result than expected in every build, so nothing shows \
                 whether the device, the compiler or archsweep is at fault"
            ),
            HuntGapKind::NotRepeated => {
                format!("{kernels} failed in the search, and not when run again")
            }
            HuntGapKind::NotSearched => {
                "the hunt was too short to try any kernel of these".to_owned()
            }
            HuntGapKind::Avoided => format!(
                "{kernels} had the form of a fault above, and were passed over; another fault in those forms is not seen"
            ),
            HuntGapKind::Stopped => "the search was stopped before its end".to_owned(),
            HuntGapKind::NotReduced => format!("{kernels} failed, and the hunt was stopped first"),
            HuntGapKind::NotRun => format!("{kernels} did not run everywhere"),
        };
        if self.detail.is_empty() { what } else { format!("{what}:\n{}", self.detail) }
    }
}
