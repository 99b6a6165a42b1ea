//! A build as nvcc commands that someone can type.

use archsweep_model::{Arch, ArchKind, BuildFailure, BuildSpec, JitOptions};
use archsweep_nvcc_flags::Flags;

use super::recipe::{Linking, Recipe};

pub struct NvccSteps {
    /// For every step, besides `-arch`.
    pub flags: Vec<String>,
    pub arch: Option<Arch>,
    /// One for each unit of the sources.
    pub units: Vec<NvccStep>,
    /// Takes what the units' steps wrote.
    pub link: Option<NvccStep>,
    /// The outputs that the driver loads.
    pub images: Vec<String>,
    pub driver_links: bool,
    pub jit: JitOptions,
}

pub struct NvccStep {
    pub options: Vec<&'static str>,
    /// A plain file name.
    pub output: String,
}

impl NvccSteps {
    pub fn of(spec: &BuildSpec) -> Result<Self, BuildFailure> {
        let flags = Flags::parse(&spec.flags);
        let recipe = Recipe::new(spec, flags.clone(), &flags)?;
        super::shell_text::check_flags(&recipe.flags)?;
        let step = |options: &[&'static str], name: &str, form: &str| NvccStep {
            options: options.to_vec(),
            output: format!("{name}.{}", &form[1..]),
        };
        let form = match recipe.arch {
            None => "-fatbin",
            Some(_) if recipe.is_jit() => "-ptx",
            Some(_) => "-cubin",
        };
        let unit = |index: usize| {
            let name = format!("unit-{}", index + 1);
            match recipe.linking {
                Linking::WholeProgram => step(&[form], &name, form),
                Linking::Separate => step(&["-rdc=true", form], &name, form),
                Linking::Optimised => step(&["-dlto", "-fatbin"], &name, "-fatbin"),
            }
        };
        let units: Vec<_> = (0..spec.sources.units.len()).map(unit).collect();
        let link = match (recipe.linking, recipe.is_jit()) {
            (Linking::WholeProgram, _) | (Linking::Separate, true) => None,
            (Linking::Separate, false) => {
                Some(step(&["-rdc=true", "-dlink", form], "linked", form))
            }
            (Linking::Optimised, false) => Some(step(&["-dlto", "-dlink", form], "linked", form)),
            (Linking::Optimised, true) => {
                Some(step(&["-dlto", "-dlink", "-cubin", "-Xnvlink=--emit-ptx"], "linked", form))
            }
        };
        let last = link.as_ref().map_or(&units[..], std::slice::from_ref);
        let real = |arch| Arch { kind: ArchKind::Real, ..arch };
        Ok(Self {
            flags: recipe.flags.0.iter().flat_map(|it| it.words.clone()).collect(),
            arch: if recipe.linking == Linking::Optimised {
                recipe.arch.map(real)
            } else {
                recipe.arch
            },
            images: last.iter().map(|it| it.output.clone()).collect(),
            driver_links: recipe.linking == Linking::Separate && recipe.is_jit(),
            jit: recipe.jit,
            units,
            link,
        })
    }
}
