//! What is read back after each launch: guard bands and outputs.

use std::{collections::HashSet, io};

use archsweep_model::{KernelRun, Outcome, Status};

use crate::{
    Context, Executed, Failure, Layout, Machine, Span,
    guard::{self, Band},
    outputs::Collector,
    transfer::Mover,
};

/// The byte in the guard bands of each slot.
type Guards<'a> = &'a dyn Fn(usize) -> u8;

fn unstored(error: io::Error) -> Failure {
    Failure::new(Status::NotRun, format!("cannot store an output: {error}"))
}

/// Who gets the bytes of a span after each launch.
#[derive(Clone, Copy)]
enum Reader {
    Guard {
        band: usize,
        slot: usize,
    },
    Output(usize),
    /// A small input, which is read only to keep the copy in one piece.
    Nobody,
}

/// What is checked after each launch. The lists are in the order in which they lie on the device.
#[derive(Default)]
pub(super) struct Checks<'a> {
    /// Small buffers with their guard bands, which are always copied.
    small: Vec<(Span, Reader)>,
    /// The bands of large buffers, each with its slot. These and large outputs are copied only
    /// when the machine does not vouch for them.
    large_bands: Vec<(usize, usize)>,
    large_outputs: Vec<usize>,
    bands: Vec<Band<'a>>,
    outputs: Vec<(Span, Collector<'a>)>,
}

impl<'a> Checks<'a> {
    pub fn new(layout: &'a Layout, context: &'a Context<'a>) -> Self {
        let mut checks = Self::default();
        for (index, slot) in layout.slots.iter().enumerate() {
            let guard = |checks: &mut Self, side: usize| {
                let Some(guards) = slot.guards.filter(|it| it[side].len > 0) else { return };
                let band = checks.bands.len();
                checks.bands.push(Band::new(slot, guards[side]));
                if slot.is_large() {
                    checks.large_bands.push((band, index));
                } else {
                    checks.small.push((guards[side], Reader::Guard { band, slot: index }));
                }
            };
            guard(&mut checks, 0);
            if slot.buffer.output.is_some() {
                let output = checks.outputs.len();
                checks
                    .outputs
                    .push((slot.data, Collector::new(slot.buffer, layout.only_digests, context)));
                if slot.is_large() {
                    checks.large_outputs.push(output);
                } else {
                    checks.small.push((slot.data, Reader::Output(output)));
                }
            } else if slot.guards.is_some() && !slot.is_large() {
                checks.small.push((slot.data, Reader::Nobody));
            }
            guard(&mut checks, 1);
        }
        checks
    }

    /// `poison` is that of the launch. Without it, only the guard bands are read.
    pub fn read(
        &mut self,
        mover: &mut Mover<impl Machine>,
        guards: Guards,
        poison: Option<u8>,
    ) -> Result<(), Failure> {
        let mut small = self.small.clone();
        small.retain(|it| poison.is_some() || matches!(it.1, Reader::Guard { .. }));
        let large = if poison.is_some() { self.large_outputs.clone() } else { Vec::new() };
        let poison = poison.unwrap_or_default();
        // Comes first even when it is empty, since it waits for the kernel.
        self.copy(&small, false, mover, guards, poison)?;

        let bands =
            self.large_bands.iter().map(|&(band, slot)| (self.bands[band].span, band, slot));
        let filled = bands.clone().map(|(span, _, slot)| (span, guards(slot)));
        if !mover.finds_intact(&Vec::from_iter(filled))? {
            let bands = bands.map(|(span, band, slot)| (span, Reader::Guard { band, slot }));
            let bands = Vec::from_iter(bands);
            self.copy(&bands, false, mover, guards, poison)?;
        }
        for output in large {
            let (span, collector) = &mut self.outputs[output];
            let (span, digest) = (*span, mover.digest(*span)?);
            if !digest.is_some_and(|it| collector.recognises(it, poison)) {
                let part = [(span, Reader::Output(output))];
                self.copy(&part, digest.is_some(), mover, guards, poison)?;
            }
        }
        Ok(())
    }

    /// Checks these parts on the host. `is_new` says that their arrays must be kept.
    fn copy(
        &mut self,
        parts: &[(Span, Reader)],
        is_new: bool,
        mover: &mut Mover<impl Machine>,
        guards: Guards,
        poison: u8,
    ) -> Result<(), Failure> {
        let outputs = parts.iter().filter_map(|(_, reader)| match reader {
            Reader::Output(output) => Some(*output),
            Reader::Guard { .. } | Reader::Nobody => None,
        });
        outputs.clone().try_for_each(|it| self.outputs[it].1.begin(is_new)).map_err(unstored)?;
        mover.read(&Vec::from_iter(parts.iter().map(|it| it.0)), |index, offset, bytes| {
            match parts[index].1 {
                Reader::Guard { band, slot } => {
                    self.bands[band].check(offset, bytes, guards(slot));
                }
                Reader::Output(output) => self.outputs[output].1.push(bytes).map_err(unstored)?,
                Reader::Nobody => {}
            }
            Ok(())
        })?;
        for output in outputs {
            let (span, output) = &mut self.outputs[output];
            while !output.end(poison) {
                output.begin(true).map_err(unstored)?;
                mover.read(&[*span], |_, _, bytes| output.push(bytes).map_err(unstored))?;
            }
        }
        Ok(())
    }

    pub fn conclude(self) -> Result<Executed, Failure> {
        let mut arrays = Vec::new();
        let outputs = self.outputs.into_iter().map(|(_, output)| output.finish(&mut arrays));
        let outputs = outputs.collect::<io::Result<_>>().map_err(unstored)?;
        let mut seen = HashSet::new();
        arrays.retain(|(digest, _)| seen.insert(*digest));
        let overruns: Vec<_> = self.bands.iter().filter_map(Band::overrun).collect();
        let reason = (!overruns.is_empty()).then(|| guard::describe(&overruns).into());
        let status = if overruns.is_empty() { Status::Ok } else { Status::Fault };
        let ran = KernelRun { overruns, ..KernelRun::default() }.into();
        let outcome = Outcome { status, reason, ran, ..Outcome::ok(outputs) };
        Ok(Executed { outcome, arrays, spent: self.bands.iter().any(Band::is_breached) })
    }
}
