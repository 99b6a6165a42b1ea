//! Finds the bytes of a guard band that a kernel changed.

use archsweep_model::{Overrun, words::count};

use crate::{
    layout::{Slot, Span},
    pattern::is_all,
};

/// One band over all launches, since a write that happens to equal one pattern shows under the next.
pub(super) struct Band<'a> {
    slot: &'a Slot,
    pub span: Span,
    /// Empty while the band is intact.
    changed: Vec<bool>,
}

impl<'a> Band<'a> {
    pub fn new(slot: &'a Slot, span: Span) -> Self {
        Self { slot, span, changed: Vec::new() }
    }

    /// Looks at the part of the band that starts at `offset`.
    pub fn check(&mut self, offset: u64, bytes: &[u8], pattern: u8) {
        if is_all(bytes, pattern) {
            return;
        }
        self.changed.resize(self.span.len as usize, false);
        for (changed, &byte) in self.changed[offset as usize..].iter_mut().zip(bytes) {
            *changed |= byte != pattern;
        }
    }

    pub fn overrun(&self) -> Option<Overrun> {
        let first = self.changed.iter().position(|&changed| changed)? as u64;
        Some(Overrun {
            buffer: self.slot.name.clone(),
            offset: (self.span.offset + first).wrapping_sub(self.slot.data.offset).cast_signed(),
            bytes: self.changed.iter().filter(|&&changed| changed).count() as u64,
        })
    }

    /// Whether writes reached the half away from the buffer, and so may have gone further still.
    pub fn is_breached(&self) -> bool {
        let (low, high) = self.changed.split_at(self.changed.len() / 2);
        if self.span.offset < self.slot.data.offset { low } else { high }.contains(&true)
    }
}

pub(super) fn describe(overruns: &[Overrun]) -> String {
    let one = |Overrun { buffer, offset, bytes }: &Overrun| {
        let side = if *offset < 0 { "before the start" } else { "past the end" };
        format!("{} {side} of `{buffer}`", count(bytes, "byte"))
    };
    format!("the kernel wrote {}", overruns.iter().map(one).collect::<Vec<_>>().join(" and "))
}
