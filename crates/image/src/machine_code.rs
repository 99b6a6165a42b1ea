//! One kernel's instructions in a cubin, apart from its neighbours, names and line tables.

use std::collections::HashSet;

use archsweep_model::Digest;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, read::elf::ElfFile64,
};

/// The addresses of variables, through which a table of function pointers is reached.
const ADDRESSES: &str = ".nv.constant4";

/// The size and digest of the kernel's code, with that of every function that it can call.
pub fn measure(cubin: &[u8], kernel: &str) -> Option<(u32, Digest)> {
    let elf = ElfFile64::<Endianness>::parse(cubin).ok()?;
    let mut queue = vec![elf.section_by_name(&format!(".text.{kernel}"))?.index()];
    queue.extend(elf.section_by_name(ADDRESSES).map(|it| it.index()));
    let mut seen = HashSet::<_>::from_iter(queue.iter().copied());
    let (mut bytes, mut parts) = (0u64, Vec::new());
    while let Some(index) = queue.pop() {
        let section = elf.section_by_index(index).ok()?;
        if let Some(function) = section.name().ok()?.strip_prefix(".text.") {
            bytes = bytes.saturating_add(section.size());
            parts.push(Digest::of(section.data().ok()?).0);
            // Literals that do not fit in an instruction.
            if let Some(pool) = elf.section_by_name(&format!(".nv.constant2.{function}")) {
                parts.push(Digest::of(pool.data().ok()?).0);
            }
        }
        let targets = section.relocations().filter_map(|(_, it)| match it.target() {
            RelocationTarget::Symbol(symbol) => elf.symbol_by_index(symbol).ok()?.section_index(),
            _ => None,
        });
        queue.extend(targets.filter(|&it| seen.insert(it)));
    }
    Some((bytes.try_into().ok()?, Digest::of(parts.as_flattened())))
}
