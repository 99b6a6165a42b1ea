//! Moves data through a machine's staging memory, in as few copies and waits as fit.

use std::ops::Range;

use archsweep_model::Digest;

use crate::{Context, Failure, Layout, Machine, Phase, layout::Span};

/// Chunks are cut at multiples of this, so that none splits an element.
const WIDEST_ELEMENT: usize = 8;
/// Up to this size, moving needless bytes is cheaper than another call to the driver.
pub(super) const SMALL_BYTES: u64 = 256 << 10;

/// One copy between the device and staging memory.
struct Batch {
    span: Span,
    staged: usize,
}

pub(super) struct Mover<'a, M> {
    machine: &'a mut M,
    context: &'a Context<'a>,
    /// Staging memory below this is in use until the next wait.
    used: usize,
    /// Still growing, so not yet queued.
    batch: Option<Batch>,
    /// Whether the queue holds work too long to charge to the kernel.
    is_heavy: bool,
    /// Whether all of the cell's data is so little that moving it may count as the kernel's time.
    is_light: bool,
}

type Queue<M> = fn(&mut M, Span, usize) -> Result<(), Failure>;

impl<'a, M: Machine> Mover<'a, M> {
    pub fn new(machine: &'a mut M, layout: &Layout, context: &'a Context<'a>) -> Self {
        let bytes = layout.slots.iter().map(|it| it.data.len).fold(0, u64::saturating_add);
        let is_light = bytes <= SMALL_BYTES;
        Self { machine, context, used: 0, batch: None, is_heavy: false, is_light }
    }

    /// Sets `span` to what `produce` makes, chunk by chunk, given each chunk's offset.
    pub fn write(
        &mut self,
        span: Span,
        mut produce: impl FnMut(u64, &mut [u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut done = 0;
        while done < span.len {
            let Some(staged) = self.stage(span, done, M::upload)? else {
                self.queue(M::upload)?;
                self.wait()?;
                continue;
            };
            let len = staged.len() as u64;
            produce(done, &mut self.machine.staging()[staged])?;
            done += len;
        }
        Ok(())
    }

    pub fn fill(&mut self, span: Span, byte: u8) -> Result<(), Failure> {
        if span.len > SMALL_BYTES {
            self.is_heavy = true;
            return self.machine.fill(span, byte);
        }
        self.write(span, |_, chunk| {
            chunk.fill(byte);
            Ok(())
        })
    }

    /// Queues the kernel behind all that was written. It has ended once `read` returns.
    pub fn launch(&mut self, shared: u8) -> Result<(), Failure> {
        self.queue(M::upload)?;
        if self.is_heavy {
            self.wait()?;
        }
        (self.context.enter)(Phase::Kernel);
        // The downloads that follow are queued behind the uploads, so they may share their memory.
        self.used = 0;
        self.machine.launch(shared)
    }

    /// Gives `consume` each span in order, chunk by chunk, with its index and the chunk's offset.
    pub fn read(
        &mut self,
        spans: &[Span],
        mut consume: impl FnMut(usize, u64, &[u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut chunks: Vec<(usize, u64, Range<usize>)> = Vec::new();
        let mut deliver = |mover: &mut Self, chunks: &mut Vec<(usize, u64, Range<usize>)>| {
            mover.queue(M::download)?;
            mover.wait()?;
            let staging = mover.machine.staging();
            chunks
                .drain(..)
                .try_for_each(|(index, at, staged)| consume(index, at, &staging[staged]))
        };
        for (index, &span) in spans.iter().enumerate() {
            let mut done = 0;
            while done < span.len {
                let Some(staged) = self.stage(span, done, M::download)? else {
                    deliver(self, &mut chunks)?;
                    continue;
                };
                let len = staged.len() as u64;
                chunks.push((index, done, staged));
                done += len;
            }
        }
        deliver(self, &mut chunks)
    }

    /// See `Machine::digest`. Nothing may have been written to `span` since the last wait.
    pub fn digest(&mut self, span: Span) -> Result<Option<Digest>, Failure> {
        self.machine.digest(span)
    }

    /// See `Machine::keep`.
    pub fn keep(&mut self, span: Span, digest: Digest) -> Result<(), Failure> {
        self.queue(M::upload)?;
        self.machine.keep(span, digest)
    }

    /// Whether `span` holds the array with this digest, or could be given it without an upload.
    pub fn has_or_recalls(&mut self, span: Span, digest: Digest) -> Result<bool, Failure> {
        Ok(self.digest(span)? == Some(digest)
            || self.machine.recall(span, digest)? && self.digest(span)? == Some(digest))
    }

    pub fn finds_intact(&mut self, bands: &[(Span, u8)]) -> Result<bool, Failure> {
        Ok(bands.is_empty() || self.machine.finds_intact(bands)?)
    }

    /// Finds room for as much as fits of `span` from `done` on, or `None` when staging is full.
    fn stage(
        &mut self,
        span: Span,
        done: u64,
        queue: Queue<M>,
    ) -> Result<Option<Range<usize>>, Failure> {
        let room = (self.machine.staging().len() - self.used) / WIDEST_ELEMENT * WIDEST_ELEMENT;
        if room == 0 {
            return Ok(None);
        }
        let (offset, len) = (span.offset + done, (span.len - done).min(room as u64));
        match &mut self.batch {
            Some(Batch { span: open, .. }) if open.area == span.area && open.end() == offset => {
                open.len += len;
            }
            _ => {
                self.queue(queue)?;
                self.batch = Some(Batch { span: Span { offset, len, ..span }, staged: self.used });
            }
        }
        let start = self.used;
        self.used += len as usize;
        Ok(Some(start..self.used))
    }

    fn queue(&mut self, queue: Queue<M>) -> Result<(), Failure> {
        self.batch.take().map_or(Ok(()), |batch| queue(self.machine, batch.span, batch.staged))
    }

    fn wait(&mut self) -> Result<(), Failure> {
        self.machine.wait()?;
        if !self.is_light {
            (self.context.enter)(Phase::Moving);
        }
        (self.used, self.is_heavy) = (0, false);
        Ok(())
    }
}
