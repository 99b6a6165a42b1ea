//! What is known of the cost of one cell's kernel.

use crate::{Artifact, CellId, Figure, Resources, Results, Usage};

/// All that is known of one cell's kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Figures {
    pub resources: Resources,
    pub code_bytes: Option<u32>,
    pub usage: Usage,
}

impl Figures {
    /// `None` for PTX that no driver has compiled.
    pub fn of(results: &Results, cell: CellId) -> Option<Self> {
        let (outcome, built) = (
            &results.cells.get(cell as usize)?.outcome,
            results.artifact(cell).and_then(Artifact::kernel),
        );
        // The compiler's figures include spills; the driver's are all there is for PTX.
        let resources = built.and_then(|it| it.resources).or(outcome.kernel().resources)?;
        let code_bytes = built.and_then(|it| it.code.bytes);
        Some(Self { resources, code_bytes, usage: outcome.usage() })
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        let Resources { registers, stack_bytes, spill_bytes, shared_bytes } = self.resources;
        let small = match figure {
            Figure::Registers => Some(registers),
            Figure::Stack => Some(stack_bytes),
            // Spills go to the stack, so a kernel without one has none.
            Figure::Spills => spill_bytes.or((stack_bytes == 0).then_some(0)),
            Figure::Shared => Some(shared_bytes),
            Figure::Code => self.code_bytes,
            Figure::Occupancy => self.usage.occupancy,
            Figure::Time => return self.usage.time_ns,
        };
        small.map(u64::from)
    }
}
