//! How a cell is run, and how it ended.

use archsweep_model::{
    Hazard, KernelRun, Mode, Outcome, OutputResult, Overrun, Ran, SourceLine, Unwritten, Usage,
};

use super::{all, digest_bytes, digests, each, from_json, to_json, word};
use crate::{
    WireError,
    v1::{self, hazard, outcome, output_result},
};

impl From<Outcome> for v1::Outcome {
    fn from(outcome: Outcome) -> Self {
        let KernelRun { overruns, resources, usage, check, reach, open } = outcome.kernel().clone();
        let program = outcome.program().map(to_json);
        let Outcome { status, reason, outputs, hazards, device_us, ran: _ } = outcome;
        let reasons = open.map(|open| open.iter().map(ToString::to_string).collect());
        let overrun = |Overrun { buffer, offset, bytes }| v1::Overrun { buffer, offset, bytes };
        Self {
            status: status.to_string(),
            reason: reason.as_deref().map(str::to_owned),
            outputs: each(outputs),
            overruns: overruns.into_iter().map(overrun).collect(),
            resources: resources.map(Into::into),
            occupancy: usage.occupancy,
            time_ns: usage.time_ns,
            hazards: each(hazards),
            check: check.as_ref().map(to_json),
            reach: reach.as_ref().map(to_json),
            open: reasons.map(|reasons| outcome::Open { reasons }),
            device_us,
            program,
        }
    }
}

impl TryFrom<v1::Outcome> for Outcome {
    type Error = WireError;

    fn try_from(wire: v1::Outcome) -> Result<Self, WireError> {
        let overrun = |v1::Overrun { buffer, offset, bytes }| Overrun { buffer, offset, bytes };
        let open = wire.open.map(|open| open.reasons.iter().map(|it| word(it)).collect());
        let kernel = KernelRun {
            overruns: wire.overruns.into_iter().map(overrun).collect(),
            resources: wire.resources.map(Into::into),
            usage: Usage { occupancy: wire.occupancy, time_ns: wire.time_ns },
            check: wire.check.as_deref().map(from_json).transpose()?,
            reach: wire.reach.as_deref().map(from_json).transpose()?,
            open: open.transpose()?,
        };
        Ok(Self {
            status: word(&wire.status)?,
            reason: wire.reason.map(Into::into),
            outputs: all(wire.outputs)?,
            hazards: all(wire.hazards)?,
            device_us: wire.device_us,
            ran: wire
                .program
                .as_deref()
                .map(from_json)
                .transpose()?
                .map_or(kernel.into(), Ran::Program),
        })
    }
}

impl From<OutputResult> for v1::OutputResult {
    fn from(OutputResult { digests, unwritten }: OutputResult) -> Self {
        let unwritten =
            unwritten.map(|Unwritten { count, first }| output_result::Unwritten { count, first });
        Self { digests: digest_bytes(&digests), unwritten }
    }
}

impl TryFrom<v1::OutputResult> for OutputResult {
    type Error = WireError;

    fn try_from(wire: v1::OutputResult) -> Result<Self, WireError> {
        if wire.digests.is_empty() {
            return Err(WireError::malformed("an output has no array"));
        }
        let unwritten = |output_result::Unwritten { count, first }| Unwritten { count, first };
        Ok(Self { digests: digests(&wire.digests)?, unwritten: wire.unwritten.map(unwritten) })
    }
}

impl From<Hazard> for v1::Hazard {
    fn from(Hazard { kind, text, line, count, lacks }: Hazard) -> Self {
        let line = line.map(|SourceLine { file, line }| hazard::SourceLine { file, line });
        Self { kind: kind.to_string(), text, line, count, lacks: lacks.map(|it| it.to_string()) }
    }
}

impl TryFrom<v1::Hazard> for Hazard {
    type Error = WireError;

    fn try_from(
        v1::Hazard { kind, text, line, count, lacks }: v1::Hazard,
    ) -> Result<Self, WireError> {
        let line = line.map(|hazard::SourceLine { file, line }| SourceLine { file, line });
        let lacks = lacks.as_deref().map(word).transpose()?;
        Ok(Self { kind: word(&kind)?, text, line, count, lacks })
    }
}

impl From<Mode> for v1::Mode {
    fn from(Mode { sanitizer, first_pattern, fixed_shared, check }: Mode) -> Self {
        let sanitizer = sanitizer.map(|tool| tool.to_string());
        Self {
            sanitizer,
            first_pattern,
            fixed_shared: fixed_shared.map(u32::from),
            check: check.map(|it| it.to_string()),
        }
    }
}

impl TryFrom<v1::Mode> for Mode {
    type Error = WireError;

    fn try_from(wire: v1::Mode) -> Result<Self, WireError> {
        let too_large = |_| WireError::malformed("Mode.fixed_shared is not a byte");
        Ok(Self {
            sanitizer: wire.sanitizer.as_deref().map(word).transpose()?,
            first_pattern: wire.first_pattern,
            check: wire.check.as_deref().map(word).transpose()?,
            fixed_shared: wire.fixed_shared.map(u8::try_from).transpose().map_err(too_large)?,
        })
    }
}
