//! What a build's target and flags ask for, whichever compiler does the work.

use archsweep_model::{Arch, ArchKind, BuildFailure, BuildSpec, JitOptions};
use archsweep_nvcc_flags::{Flag, Flags};

use crate::{
    child::Wanted,
    failure::{failed, unsupported},
};

const TARGET_FLAGS: [&str; 3] = ["arch", "code", "gencode"];
/// Flags that choose what a compiler writes and where.
pub(super) const OUTPUT_FLAGS: [&str; 17] = [
    "c",
    "dw",
    "E",
    "o",
    "odir",
    "x",
    "ptx",
    "cubin",
    "fatbin",
    "dlink",
    "shared",
    "run",
    "keep",
    "keep-dir",
    "save-temps",
    "dryrun",
    "v",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linking {
    WholeProgram,
    Separate,
    Optimised,
}

pub(crate) struct Recipe {
    /// `None` when the flags name the targets.
    pub arch: Option<Arch>,
    pub linking: Linking,
    /// Those that are left for the compiler.
    pub flags: Flags,
    pub jit: JitOptions,
    pub notes: Vec<String>,
}

impl Recipe {
    /// `inherited` is `flags` with those that the compiler itself takes from its environment.
    pub fn new(
        spec: &BuildSpec,
        mut flags: Flags,
        inherited: &Flags,
    ) -> Result<Self, BuildFailure> {
        if let Some(word) = flags.named(&[""]).next() {
            return Err(failed(format!("`{}` is not a flag", word.written())));
        }
        if let (Some(arch), Some(flag)) = (spec.arch, inherited.named(&TARGET_FLAGS).next()) {
            return Err(unsupported(format!(
                "`{}` names a target, and the matrix asks for {arch}; \
                 remove the flag, or use the target as_built",
                flag.written()
            )));
        }
        let mut notes = Vec::new();
        note(&mut notes, &flags.take(&OUTPUT_FLAGS), "archsweep chooses what the compiler writes");

        let several = spec.sources.units.len() > 1;
        let linking = match inherited.last("rdc") {
            Some(other) if other != "true" && other != "false" => {
                return Err(failed(format!("-rdc takes true or false, not `{other}`")));
            }
            _ if inherited.has(&["dlto", "lto"]) => Linking::Optimised,
            Some("true") => Linking::Separate,
            _ if inherited.has(&["dc"]) => Linking::Separate,
            Some(_) if several => {
                return Err(unsupported("several source files cannot be linked with -rdc=false"));
            }
            None if several => {
                notes.push("-rdc=true was added: several source files must be linked".into());
                Linking::Separate
            }
            _ => Linking::WholeProgram,
        };
        flags.take(&["rdc", "dc", "dlto", "lto"]);
        if linking == Linking::WholeProgram {
            note(
                &mut notes,
                &flags.take(&["Xnvlink"]),
                "nothing is linked without -rdc=true or -dlto",
            );
        }

        if linking == Linking::Separate {
            let for_optimiser = |it: &mut Flag| {
                it.is(&["Xnvlink"]) && it.items().iter().all(|it| it.starts_with("-Xnvvm="))
            };
            let needless = Vec::from_iter(flags.0.extract_if(.., for_optimiser));
            note(&mut notes, &needless, "the link-time optimiser runs only with -dlto");
        }

        let mut recipe =
            Self { arch: spec.arch, linking, flags, jit: JitOptions::default(), notes };
        if recipe.is_jit() {
            recipe.leave_back_end_to_driver(inherited)?;
        }
        Ok(recipe)
    }

    pub fn links(&self) -> bool {
        self.linking != Linking::WholeProgram
    }

    pub fn is_jit(&self) -> bool {
        self.arch.is_some_and(|it| it.kind == ArchKind::Virtual)
    }

    /// The form that each source file is compiled to.
    pub fn unit_form(&self) -> Wanted {
        match self.linking {
            Linking::Optimised => Wanted::LtoIr,
            _ if self.is_jit() => Wanted::Ptx,
            _ => Wanted::Cubin,
        }
    }

    pub fn leave_back_end_to_driver(&mut self, all: &Flags) -> Result<(), BuildFailure> {
        let for_linker = self.flags.named(&["Xnvlink"]).next();
        if let (Linking::Separate, Some(flag)) = (self.linking, for_linker) {
            let flag = flag.written();
            return Err(unsupported(format!("the driver links PTX, and cannot be given `{flag}`")));
        }
        self.jit = jit_options(all, &mut self.notes)?;
        self.flags.take(&["Xptxas"]);
        Ok(())
    }
}

pub(super) fn note(notes: &mut Vec<String>, flags: &[Flag], reason: &str) {
    notes.extend(flags.iter().map(|it| format!("{} was left out: {reason}", it.written())));
}

/// What the driver takes of a program's flags, which nvcc writes beside the PTX.
pub fn jit_of_program(flags: &[String]) -> JitOptions {
    jit_options(&Flags::parse(flags), &mut Vec::new()).unwrap_or_default()
}

/// The flags of `ptxas` as options of the driver's compiler, which takes its place for PTX.
pub(super) fn jit_options(
    flags: &Flags,
    notes: &mut Vec<String>,
) -> Result<JitOptions, BuildFailure> {
    let number = |name: &str, value: Option<&str>| {
        let number = value.and_then(|it| it.parse::<u32>().ok());
        number.map(Some).ok_or_else(|| failed(format!("{name} needs a whole number")))
    };
    let mut jit = JitOptions::default();
    if flags.has(&["maxrregcount"]) {
        jit.max_registers = number("-maxrregcount", flags.last("maxrregcount"))?;
    }
    let words = flags.passed_on("Xptxas");
    let words = Vec::from_iter(words.iter().map(|it| it.replace("--opt-level", "-O")));
    for flag in Flags::parse(&words).0 {
        let written = format!("-Xptxas={}", flag.written());
        match flag.name.as_str() {
            "O" => jit.optimization_level = number(&written, flag.value.as_deref())?,
            "maxrregcount" => jit.max_registers = number(&written, flag.value.as_deref())?,
            name if name == "v" || name == "w" || name.starts_with("warn-") => {
                notes.push(format!("{written} was left out: ptxas does not run for PTX"));
                continue;
            }
            _ => {
                return Err(unsupported(format!(
                    "`{written}` cannot apply to PTX: the driver compiles it, and has no such option"
                )));
            }
        }
        notes.push(format!("{written} became an option of the driver's compiler"));
    }
    Ok(jit)
}
