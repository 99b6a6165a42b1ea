//! The kernels and variables that a PTX module declares.

use archsweep_model::{Arch, Parameter, ParameterKind};
use archsweep_ptx::{Extent, Linkage, Space, Type, Variable};

use crate::{Contents, Kernel};

pub(super) fn read(bytes: &[u8], contents: &mut Contents) -> Result<(), String> {
    let module = archsweep_ptx::parse_to(&String::from_utf8_lossy(bytes), Extent::Declarations)
        .map_err(|error| format!("it is not PTX: {error}"))?;
    contents.is_debug |= module.target.iter().any(|it| it == "debug");
    for function in module.functions.into_iter().filter(|it| it.is_kernel && it.body.is_some()) {
        let parameters = function.signature.parameters.iter().map(parameter).collect();
        contents.kernels.entry(function.name).or_insert(Kernel { parameters, resources: None });
    }
    for variable in module.variables.iter().filter(|it| it.linkage != Linkage::Extern) {
        if matches!(variable.space, Space::Global | Space::Const) {
            contents.add_variable(&variable.name, variable.space == Space::Global);
        }
    }
    Ok(())
}

fn parameter(declared: &Variable) -> Parameter {
    let kind = match declared.ty {
        _ if !declared.dimensions.is_empty() || declared.vector > 1 => ParameterKind::Aggregate,
        _ if declared.is_pointer => ParameterKind::Pointer(None),
        Type::Float(_) => ParameterKind::Float,
        Type::Unsigned(64) | Type::Signed(64) => ParameterKind::IntegerOrPointer,
        Type::Unsigned(_) | Type::Signed(_) => ParameterKind::Integer,
        _ => ParameterKind::Unknown,
    };
    Parameter { size: declared.bytes().try_into().unwrap_or(u32::MAX), kind }
}

/// The architecture that a module was written for.
pub fn target(module: &str) -> Option<Arch> {
    archsweep_ptx::parse_to(module, Extent::Header)
        .ok()?
        .target
        .iter()
        .find_map(|it| it.parse().ok())
}
