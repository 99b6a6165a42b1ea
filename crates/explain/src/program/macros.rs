//! Whether a change makes a program's sources select other code.
//!
//! A macro's name in the sources only says which experiment to try. Both builds are made again with
//! one value for it, and it is the cause if they then agree.

use archsweep_model::{Cause, words::list};

use super::step::Step;
use crate::{
    claim::{Claim, Notes},
    comparer::Comparer,
    flags::{
        Kind, {self},
    },
    source::{Source, Word},
    trials::{
        Observation, Wait, {self},
    },
};

const ARCH: &str = "__CUDA_ARCH__";
/// Those that a flag of nvcc or of the host compiler defines.
const OF_FLAGS: [&str; 12] = [
    "__CUDACC_DEBUG__",
    "__CUDACC_RDC__",
    "__CUDACC_EXTENDED_LAMBDA__",
    "__USE_FAST_MATH__",
    "__CUDA_FTZ",
    "__FAST_MATH__",
    "__OPTIMIZE__",
    "__FMA__",
    "__AVX__",
    "__AVX2__",
    "__AVX512F__",
    "_OPENMP",
];

const NEXT: &str = "Compare the code that each build selects.";

pub(super) fn is_code(word: &Word) -> bool {
    crate::source::is_code(word.path)
}

pub(super) fn claim<'a>(step: &Step<'_, 'a>, notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
    let (comparer, what) = (step.comparer, &step.what);
    // Such a flag does nothing but choose text, so it is its own experiment.
    if step.is_only(|it| flags::kind(it) == Kind::Source && it.name != "std") {
        let summary = format!("{what} selects other source, which gives another output.");
        return Ok(Some(Claim::new(Cause::OtherSource, notes, summary).then(NEXT)));
    }
    let mut held = held(step);
    if held.is_empty() {
        return Ok(None);
    }
    let sources = step.ends.map(|it| Source::of(comparer.trials, &it.setup));
    let used = Vec::from_iter(sources[0].words().filter(is_code).map(|it| it.text));
    held.retain(|it| used.contains(&it.0));
    if held.is_empty() {
        return Ok(None);
    }
    let edit = |word: &Word| {
        let (name, value) = held.iter().find(|it| it.0 == word.text && is_code(word))?;
        let is_asked_for =
            word.neighbours[0] == "defined" || word.directive.is_some_and(|it| it.ends_with("def"));
        match value {
            None => Some(format!("archsweep_no{name}")),
            Some(_) if is_asked_for => None,
            // The pass for the host has no architecture.
            Some(value) if matches!(word.directive, Some("if" | "elif")) => {
                Some(format!("(defined({name}) * {value})"))
            }
            Some(value) => Some(value.to_string()),
        }
    };
    let [a, b] = trials::both(sources.each_ref().map(|it| comparer.trials.run(&it.edited(edit))))?;
    let names = Vec::from_iter(held.iter().map(|it| it.0));
    let named = list(&names, names.len());
    notes.add(&[&a, &b], format!("both with one value for {named}"), comparer.tell(&a, &b));
    let is_as_before = step.ends.iter().any(|end| comparer.compare(&a, end) == Some(true));
    if comparer.compare(&a, &b) != Some(true) || !is_as_before {
        return Ok(None);
    }
    let cause = if names == [ARCH] { Cause::ArchPath } else { Cause::OtherSource };
    let summary = format!("{what} changes {named}, by which the sources select other code.");
    let line = sources[0].only_line(|it| is_code(it) && names.contains(&it.text));
    Ok(Some(Claim { line, ..Claim::new(cause, notes, summary).then(NEXT) }))
}

/// The macros that the change may alter, each with its value at the first end. `None` undefines it.
fn held(step: &Step) -> Vec<(&'static str, Option<u32>)> {
    let (change, first): (_, &Observation) = (&step.change, step.ends[0]);
    let mut held = Vec::new();
    if change.has_flags() {
        held.extend(OF_FLAGS.map(|name| (name, None)));
    }
    if let Some(arch) = first.setup.build.arch.filter(|_| change.target) {
        held.push((ARCH, Some(arch.capability.number() * 10)));
    }
    let parts = |version: &str| {
        let mut parts = version.split('.').map(|it| it.parse::<u32>().ok());
        [(); 3].map(|()| parts.next().flatten().unwrap_or(0))
    };
    if let Some(nvcc) = first.setup.build.compiler.as_ref().filter(|_| change.toolkit) {
        let [major, minor, build] = parts(&nvcc.version);
        let joined = major.saturating_mul(1000).saturating_add(minor.saturating_mul(10));
        let names = [
            "__CUDACC_VER_MAJOR__",
            "__CUDACC_VER_MINOR__",
            "__CUDACC_VER_BUILD__",
            "CUDART_VERSION",
            "CUDA_VERSION",
        ];
        held.extend(names.into_iter().zip([major, minor, build, joined, joined].map(Some)));
    }
    let stamps = first.artifact.iter().filter_map(|it| it.package()).flat_map(|it| &it.stamps);
    let host = stamps.filter_map(|it| it.host.as_deref()).next();
    if let Some(host) = host.filter(|_| change.host_compiler) {
        let names = ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"];
        held.extend(names.into_iter().zip(parts(host).map(Some)));
    }
    held
}
