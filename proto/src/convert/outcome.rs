//! How a cell is run, and how it ended.

use std::sync::Arc;

use archsweep_model::*;

use super::{Wire, wire};
use crate::{
    WireError,
    messages::{CellDone, Done, ListingDone},
    v1::{
        hazard, kernel_run, listing_done, outcome, output_result, {self},
    },
};

wire!(
    Mode = v1::Mode {
        sanitizer,
        first_pattern,
        fixed_shared,
        check,
        envelope,
        capability,
        only_digests
    }
);
wire!(Done = v1::Done { builds, cells, listings });
wire!(CellDone = v1::CellDone { lease, outcome });
wire!(Outcome = v1::Outcome { status, reason, outputs, hazards, device_us, ran, machine_fault });
wire!(Overrun = v1::Overrun { buffer, offset, bytes });
wire!(Unwritten = output_result::Unwritten { count, first });
wire!(Hazard = v1::Hazard { kind, text, line, count, lacks, address });
wire!(SourceLine = hazard::SourceLine { file, line });
wire! { Vec<Openness> = kernel_run::Open { reasons } as (reasons) }
wire! { ListingDone = v1::ListingDone { lease, result } as (Self { lease, listing: result }) }

wire! {
    OutputResult = v1::OutputResult { digests, unwritten },
    refuse |it| it.digests.is_empty() => "an output has no array"
}

impl Wire<Option<outcome::Ran>> for Ran {
    fn write(self) -> Option<outcome::Ran> {
        Some(match self {
            Self::Nothing => return None,
            Self::Kernel(run, usage) => {
                outcome::Ran::Kernel((Arc::unwrap_or_clone(run), usage).write())
            }
            Self::Program(run) => outcome::Ran::Program(run.write()),
        })
    }

    fn read(wire: Option<outcome::Ran>) -> Result<Self, WireError> {
        Ok(match wire {
            None => Self::Nothing,
            Some(outcome::Ran::Kernel(it)) => {
                let (run, usage): (KernelRun, Usage) = Wire::read(it)?;
                Self::Kernel(run.into(), usage)
            }
            Some(outcome::Ran::Program(it)) => Self::Program(Wire::read(it)?),
        })
    }
}

wire! {
    (KernelRun, Usage) = v1::KernelRun { overruns, resources, occupancy, time_ns, check, reach, open, envelope, digests }
    as ((
        KernelRun { overruns, resources, check, reach, open, envelope, digests },
        Usage { occupancy, time_ns }
    ))
}

wire! {
    Result<Digest, String> = listing_done::Result:
    [it] (Ok(it)) = (listing_done::Result::Listing(it))
    [it] (Err(it)) = (listing_done::Result::Failure(it))
}
