//! PTX modules, or a `.cubin` or `.fatbin` file, which are read and need no toolkit.

use archsweep_model::{BuildFailure, BuildSpec, ImageKind, KernelNames, SourceKind};
use archsweep_nvcc_flags::Flags;

use super::{
    artifact::{Compiled, assemble},
    back_end, effect,
    recipe::{jit_options, note},
};
use crate::{Built, failure::failed};

pub(super) fn read(
    spec: &BuildSpec,
    names: &KernelNames,
    kind: SourceKind,
    parts: Vec<Vec<u8>>,
) -> Result<Built, BuildFailure> {
    let mut flags = Flags::parse(&spec.flags);
    let (units, are_several) = (spec.sources.units.join(", "), parts.len() > 1);
    if let Some(arch) = spec.arch.filter(|_| kind == SourceKind::Ptx && spec.compiler.is_none()) {
        parts.iter().try_for_each(|module| back_end::check_target(module, arch))?;
    }
    let product = match kind {
        SourceKind::Cubin => Compiled::read(ImageKind::Cubin, parts, Vec::new()),
        SourceKind::Fatbin => Compiled::read(ImageKind::Fatbin, parts, Vec::new()),
        SourceKind::Ptx | SourceKind::Cuda => Compiled::read(ImageKind::Ptx, parts.clone(), parts),
    };
    let mut product = product.map_err(|why| failed(format!("{units}: {why}")))?;
    product.needs_link |= are_several;
    if kind == SourceKind::Ptx {
        let back_end = Flags(flags.take(&["Xptxas", "maxrregcount"]));
        product.jit = jit_options(&back_end, &mut product.notes)?;
    }
    let reason = match kind {
        SourceKind::Ptx => format!("the driver compiles {units} as it is"),
        _ => format!("{units} is already compiled"),
    };
    effect::refuse_lost(&flags, &reason)?;
    note(&mut product.notes, &flags.0, &reason);
    let recipe = effect::of_prebuilt(product.jit);
    assemble(spec, names, product, recipe)
}
