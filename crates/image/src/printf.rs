//! Whether device code prints, and what.

use archsweep_ptx::{Constant, Initial, Module, Operand};
use object::{Endianness, Object, read::elf::ElfFile64};

/// What the compiler makes of `printf`.
const FUNCTION: &str = "vprintf";

pub(crate) fn is_called(module: &Module) -> bool {
    let calls = module.instructions().filter(|it| it.mnemonic[0] == "call");
    calls.flat_map(|it| &it.operands).any(|it| matches!(it, Operand::Name(it) if it == FUNCTION))
}

pub(crate) fn is_linked(cubin: &[u8]) -> bool {
    ElfFile64::<Endianness>::parse(cubin).is_ok_and(|it| it.symbol_by_name(FUNCTION).is_some())
}

/// The module's string literals.
pub(crate) fn formats(module: &Module) -> impl Iterator<Item = String> {
    module.variables.iter().filter(|it| it.name.contains("$str")).map(|literal| {
        let bytes = literal.initialiser.iter().flatten().map_while(|it| match it.1 {
            Initial::Constant(Constant::Integer(byte @ 1..)) => Some(byte as u8),
            _ => None,
        });
        String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
    })
}
