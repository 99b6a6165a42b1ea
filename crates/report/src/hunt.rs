//! What a hunt adds to a report: how much it searched, and each finding's reduced kernel.

use archsweep_model::{Hunt, Reduced};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    page::Page,
    words::{self, count, list},
};

const MOST_CODE_LINES: usize = 40;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Search<'a> {
    seed: u64,
    /// Those that were built, run and judged
    kernels: u64,
    kernels_per_second: f64,
    statements: u64,
    statements_per_second: f64,
    /// Kernels that were passed over, since they had the form of a known fault
    avoided: u64,
    duration_ms: u64,
    faults: Vec<FoundFault<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct FoundFault<'a> {
    case: &'a str,
    /// Since the hunt began; null for a fault that the baseline had
    found_ms: Option<u64>,
    /// How many failing kernels were reduced to it
    kernels: u64,
}

impl<'a> Search<'a> {
    pub fn of(hunt: &'a Hunt) -> Self {
        let faults = hunt.faults.iter().map(|it| FoundFault {
            case: &it.case,
            found_ms: it.found_ms,
            kernels: it.kernels,
        });
        Self {
            seed: hunt.seed,
            kernels: hunt.kernels,
            kernels_per_second: hunt.rate(hunt.kernels),
            statements: hunt.statements,
            statements_per_second: hunt.rate(hunt.statements),
            avoided: hunt.avoided,
            duration_ms: hunt.search_ms,
            faults: faults.collect(),
        }
    }
}

pub(crate) fn extent(hunt: &Hunt) -> String {
    let (kernels, took) = (count(hunt.kernels, "kernel"), words::duration(hunt.search_ms));
    let rate = hunt.rate(hunt.kernels);
    format!("{kernels} from seed {} in {took}, {rate:.0} a second", hunt.seed)
}

pub(crate) fn write(page: &mut Page, reduced: &Reduced) {
    let capabilities = list(&reduced.capabilities, usize::MAX);
    let mut reach = format!("  On compute capability {capabilities}");
    reach.extend(reduced.first_bad.map(|it| format!("; first bad in CUDA {it}")));
    reach.extend(reduced.first_fixed.map(|it| format!("; fixed in CUDA {it}")));
    page.line(format!("{reach}. Reduced to {}:", count(reduced.instructions, "instruction")));
    for line in reduced.code.lines().take(MOST_CODE_LINES) {
        page.line(format!("    {line}"));
    }
    page.more("    ", reduced.code.lines().count(), MOST_CODE_LINES, "line");
}
