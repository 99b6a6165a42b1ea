//! Whether device code prints, and what.

use archsweep_ptx::{Constant, Initial, Module, Operand};
use object::{Endianness, Object, read::elf::ElfFile64};

/// What the compiler makes of `printf`.
const FUNCTION: &str = "vprintf";
/// Part of the names of the calls that launch a kernel from the device.
const LAUNCH: &str = "LaunchDevice";

pub(crate) fn is_declared(module: &Module) -> bool {
    module.functions.iter().any(|it| it.name == FUNCTION)
}

/// By the module's code, or perhaps by a kernel that it launches.
pub(crate) fn is_called(module: &Module) -> bool {
    let prints = |name: &str| name == FUNCTION || name.contains(LAUNCH) && is_declared(module);
    let calls = module.instructions().filter(|it| it.mnemonic[0] == "call");
    calls.flat_map(|it| &it.operands).any(|it| matches!(it, Operand::Name(it) if prints(it)))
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
