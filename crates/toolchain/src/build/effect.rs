//! Reduces a build to what it really asks of a compiler, so that one build under two names shows.

use std::collections::BTreeMap;

use archsweep_formats::As;
use archsweep_model::{BuildFailure, BuildSpec, Digest, JitOptions};
use archsweep_nvcc_flags::{Flag, Flags};
use serde::Serialize;

use super::recipe::{Linking, OUTPUT_FLAGS, Recipe};
use crate::{discover::Installed, failure::unsupported, key};

/// Flags that change no device code: those for host code, and those for messages.
const WITHOUT_EFFECT: &[&str] = &[
    "O",
    "g",
    "pg",
    "m",
    "t",
    "Xlinker",
    "cudart",
    "default-stream",
    "allow-unsupported-compiler",
    "forward-unknown-to-host-compiler",
    "w",
    "disable-warnings",
    "res-usage",
    "src-in-ptx",
    "Xfatbin",
];
/// What the host compiler's preprocessor takes from `-Xcompiler`, and so applies to device code.
const FOR_PREPROCESSOR: &[&str] =
    &["D", "U", "I", "include", "isystem", "std", "fsigned-char", "funsigned-char"];
/// Flags that may be given many times, and whose order matters.
const LISTS: &[&str] = &["I", "isystem", "include", "L", "l", "gencode", "code", "Xcudafe"];
const DEFAULTS: [(&str, &str); 6] = [
    ("fmad", "true"),
    ("ftz", "false"),
    ("prec-div", "true"),
    ("prec-sqrt", "true"),
    ("std", "c++17"),
    ("Ofc", "0"),
];
const UNDER_FAST_MATH: [(&str, &str); 3] =
    [("ftz", "true"), ("prec-div", "false"), ("prec-sqrt", "false")];

/// The values of each option, whichever way and in whatever order the flags were written.
#[derive(Default, Serialize)]
struct Options(BTreeMap<String, Vec<String>>);

/// For code that a toolkit compiles or assembles.
pub(super) fn of_kernel(spec: &BuildSpec, recipe: &Recipe) -> Digest {
    let mut flags = for_device(recipe.flags.clone());
    if recipe.linking == Linking::WholeProgram {
        flags.take(&["L", "l"]);
    }
    if recipe.is_jit() {
        flags.take(&["maxrregcount"]);
    }
    let jit = without_default(recipe.jit);
    key::of(&(As(&spec.compiler), recipe.arch, recipe.linking as u8, Options::of(flags), As(jit)))
}

/// Refuses flags that reach no compiler, if one of them asks for other code.
pub(super) fn refuse_lost(flags: &Flags, reason: &str) -> Result<(), BuildFailure> {
    let mut flags = for_device(flags.clone());
    flags.take(&["I", "isystem", "std", "L", "l", "lineinfo"]);
    flags.take(&OUTPUT_FLAGS);
    let has_effect = |it: &&Flag| !Options::of(Flags(vec![(*it).clone()])).0.is_empty();
    flags.0.iter().find(has_effect).map_or(Ok(()), |flag| {
        Err(unsupported(format!("`{}` cannot apply: {reason}", flag.written())))
    })
}

fn for_device(mut flags: Flags) -> Flags {
    let for_host = Flags::parse(&flags.passed_on("Xcompiler"));
    flags.take(&["Xcompiler"]);
    flags.0.extend(for_host.named(FOR_PREPROCESSOR).cloned());
    flags.take(WITHOUT_EFFECT);
    flags.0.retain(|it| !it.name.starts_with('W') && !it.name.starts_with("diag-"));
    flags
}

/// For code that goes to the driver as it is.
pub(super) fn of_prebuilt(jit: JitOptions) -> Digest {
    key::of(&As(without_default(jit)))
}

/// A program's own build may do anything with a flag, so only spellings and order are evened out.
pub(crate) fn of_program(spec: &BuildSpec) -> Digest {
    let host = spec.program().map(|it| &it.host_compiler);
    key::of(&(As(&spec.compiler), spec.arch, host, Options::of(Flags::parse(&spec.flags))))
}

fn without_default(jit: JitOptions) -> JitOptions {
    JitOptions { optimization_level: jit.optimization_level.filter(|&it| it != 4), ..jit }
}

impl Options {
    fn of(mut flags: Flags) -> Self {
        let mut options = Self::default();
        for tool in ["Xcompiler", "Xlinker", "Xnvlink"] {
            let words = flags.passed_on(tool);
            options.0.extend((!words.is_empty()).then(|| (tool.to_owned(), words)));
            flags.take(&[tool]);
        }
        let for_ptxas = flags.passed_on("Xptxas").into_iter();
        let for_ptxas = Vec::from_iter(for_ptxas.map(|it| it.replace("--opt-level", "-O")));
        flags.take(&["Xptxas"]);
        flags.0.iter().for_each(|flag| options.add("", flag));
        for flag in Flags::parse(&for_ptxas).0 {
            if !flag.is(&["v", "w"]) && !flag.name.starts_with("warn-") {
                options.add(if flag.is(&["maxrregcount"]) { "" } else { "ptxas " }, &flag);
            }
        }

        let mut defaults = BTreeMap::from(DEFAULTS);
        if flags.has(&["use_fast_math"]) {
            defaults.extend(UNDER_FAST_MATH);
        }
        if flags.has(&["G"]) {
            options.0.remove("lineinfo");
        } else {
            defaults.insert("ptxas O", "3");
        }
        options.0.retain(|name, values| defaults.get(&**name).is_none_or(|it| *values != [*it]));
        options
    }

    fn add(&mut self, prefix: &str, flag: &Flag) {
        let name = format!("{prefix}{}", flag.name);
        if flag.is(&["D", "U"]) {
            for item in flag.items() {
                let (name, value) = item.split_once('=').unwrap_or((&item, "1"));
                let value = flag.is(&["D"]).then(|| value.to_owned());
                self.0.insert(format!("macro {name}"), Vec::from_iter(value));
            }
        } else if flag.is(LISTS) {
            self.0.entry(name).or_default().extend(flag.items());
        } else if flag.name.is_empty() {
            self.0.entry(name).or_default().push(flag.written());
        } else {
            self.0.insert(name, Vec::from_iter(flag.value.clone()));
        }
    }
}

pub(crate) fn key(spec: &BuildSpec, compiler: Option<&Installed>) -> Digest {
    // The compiler's identity covers only the host compiler that its environment selects.
    let flags = Flags::parse(&spec.flags);
    let host = compiler.filter(|_| flags.has(&["ccbin"])).map(|compiler| {
        key::of_files(&Vec::from_iter(
            compiler.toolkit.host_compiler(&flags, compiler.environment()),
        ))
    });
    key::of(&(As(spec), compiler.map(|it| it.identity), host))
}
