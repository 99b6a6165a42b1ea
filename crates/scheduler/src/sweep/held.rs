//! Results that stand, though their cells stay open until there is more to say of them.
//!
//! Each is journalled at once, so a restart or an early end loses only the remark.

use std::mem;

use archsweep_model::{CellId, Device, Outcome};

use super::Sweep;
use crate::{Entry, graph::Outbox};

impl Sweep {
    pub fn hold(&mut self, cell: CellId, device: &Device, outcome: &Outcome, out: &mut Outbox) {
        let result = self.result(Some(device), outcome.clone());
        out.entries.push(Entry::Finished { run: self.id.clone(), cell, result: result.clone() });
        self.held.insert(cell, result);
    }

    /// Ends a held cell, with the remark after its reason.
    pub fn release(&mut self, cell: CellId, remark: &str, out: &mut Outbox) {
        let Some(mut result) = self.held.remove(&cell) else { return };
        result.outcome.reason = result.outcome.reason.map(|it| format!("{it}{remark}").into());
        self.finish_cell(cell, result, out);
    }

    pub fn release_all(&mut self, out: &mut Outbox) {
        for (cell, result) in mem::take(&mut self.held) {
            self.finish_cell(cell, result, out);
        }
    }
}
