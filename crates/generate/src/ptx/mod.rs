//! Kernels as PTX, whose answers the reference executor gives.

mod float;
mod integer;
mod together;
mod write;

use archsweep_model::HazardKind;
use archsweep_reference::{Buffer, End, Launch, Program, buffer_address};

pub(crate) use self::write::{body, level, module, statements};
use crate::{
    kernel::{Column, Kernel, LANES},
    module::{ENTRY, Module, UNIFORMS, UNWRITTEN},
    operation::Row,
};

pub(crate) fn rows() -> impl Iterator<Item = Row> {
    [integer::ROWS, float::ROWS, together::ROWS].into_iter().flatten().copied()
}

/// `None` unless PTX allows this result alone.
pub(crate) fn execute(kernel: &Kernel) -> Option<Vec<Column>> {
    let module = Module::of(&[kernel]);
    let unwritten = UNWRITTEN.to_le_bytes().repeat(kernel.stores().len().max(1) * LANES);
    let pointers = (0..2).map(|it| buffer_address(it).to_le_bytes().to_vec());
    let launch = Launch {
        entry: ENTRY.to_owned(),
        grid: [1; 3],
        block: [LANES as u32, 1, 1],
        capability: Some(module.needs),
        parameters: pointers.chain(UNIFORMS.map(|it| it.to_le_bytes().to_vec())).collect(),
        buffers: vec![
            Buffer { bytes: module.inputs, ..Buffer::default() },
            Buffer { bytes: unwritten, output: true, ..Buffer::default() },
        ],
        ..Launch::default()
    };
    let report = Program::link(&[&module.source]).ok()?.run(launch, &|| false).ok()?;
    // These two are undefined in C++ alone.
    let is_defined = |kind| matches!(kind, HazardKind::WideShift | HazardKind::FloatToInteger);
    let is_exact = report.end == End::Finished
        && report.open.is_empty()
        && report.hazards.iter().all(|it| is_defined(it.kind));
    let words = report.buffers.get(1).filter(|_| is_exact)?.bytes.as_chunks().0;
    Some(words.as_chunks().0.iter().map(|it: &[_; LANES]| it.map(u64::from_le_bytes)).collect())
}
