//! Turns PTX, which any toolkit may have written, into a cubin with one toolkit's back end.

use std::{fs, path::PathBuf, sync::LazyLock};

use archsweep_model::{Arch, BuildFailure, BuildSpec, ImageKind, KernelNames, Release, Status};
use archsweep_nvcc_flags::Flags;
use regex::Regex;
use serde_bytes::ByteBuf;

use super::{
    artifact::{Compiled, assemble},
    effect,
    recipe::{Linking, Recipe, note},
    session::Session,
};
use crate::{
    Built,
    child::{Job, Wanted},
    discover::toolkit::BackEnd,
    failure::{failed, not_run, unsupported},
    workspace::{disk, write_undated},
};

static NEWEST_KNOWN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"current version is '(\d+\.\d+)'").expect("a valid pattern"));

/// The flags that reach the back end.
const FLAGS: [&str; 7] = ["Xptxas", "maxrregcount", "fmad", "G", "lineinfo", "rdc", "dc"];

pub(super) fn recipe(spec: &BuildSpec) -> Result<Recipe, BuildFailure> {
    let mut flags = Flags::parse(&spec.flags);
    let kept = Flags(flags.take(&FLAGS));
    effect::refuse_lost(&flags, "the sources are PTX already")?;
    let mut recipe = Recipe::new(spec, kept.clone(), &kept)?;
    note(&mut recipe.notes, &flags.0, "the sources are PTX already");
    Ok(recipe)
}

pub(super) fn build(
    spec: &BuildSpec,
    names: &KernelNames,
    session: &Session,
    arch: Arch,
    modules: Vec<Vec<u8>>,
) -> Result<Built, BuildFailure> {
    let release = session.compiler.offer.id.release;
    let mut notes = session.recipe.notes.clone();
    let code = compile(session, arch, &modules).or_else(|failure| {
        let Some(known) = newest_known(&failure.message) else {
            return Err(failure);
        };
        // Most modules use nothing that is new in their version, and the back end checks the rest.
        notes
            .push(format!(".version was lowered to {known}, the newest that CUDA {release} reads"));
        let lowered = Vec::from_iter(modules.iter().map(|it| at_most(it, known)));
        compile(session, arch, &lowered).map_err(|failure| match failure.status {
            Status::BuildFailed if failure.repeatable => {
                unsupported(format!("the PTX is too new for CUDA {release}: {}", failure.message))
            }
            _ => failure,
        })
    });
    let Code { parts, log } = code.map_err(|failure| {
        let is_later_target = failure.message.contains("specified by .target is higher");
        if is_later_target { unsupported(failure.message) } else { failure }
    })?;
    let mut product = Compiled::read(ImageKind::Cubin, parts, modules)
        .map_err(|why| failed(format!("cannot read what the back end made: {why}")))?;
    (product.log, product.notes) = (log, notes);
    assemble(spec, names, product, effect::of_kernel(spec, &session.recipe))
}

/// Refuses a module that is for a later GPU than the target.
pub(super) fn check_target(module: &[u8], arch: Arch) -> Result<(), BuildFailure> {
    match archsweep_image::target(&String::from_utf8_lossy(module)) {
        Some(own) if own.capability > arch.capability => {
            Err(unsupported(format!("the PTX is for {own}, so it cannot stand for {arch}")))
        }
        _ => Ok(()),
    }
}

/// A PTX version has the form of a release, and sorts like one.
fn newest_known(message: &str) -> Option<Release> {
    NEWEST_KNOWN.captures(message)?[1].parse().ok()
}

fn at_most(module: &[u8], known: Release) -> Vec<u8> {
    let text = String::from_utf8_lossy(module);
    let header = archsweep_ptx::parse_to(&text, archsweep_ptx::Extent::Header).ok();
    let newer = header.filter(|it| it.version > (known.major.into(), known.minor.into()));
    archsweep_ptx::rewrite(&text, newer.map(|it| (it.version_span, format!(".version {known}"))))
        .into()
}

struct Code {
    /// Relocatable where the toolkit has no linker, which leaves linking to the driver.
    parts: Vec<Vec<u8>>,
    log: String,
}

fn compile(session: &Session, arch: Arch, modules: &[Vec<u8>]) -> Result<Code, BuildFailure> {
    let BackEnd { ptxas, nvlink, library } = &session.compiler.back_end;
    let flags = &session.recipe.flags;
    let by_library = |library: &PathBuf, inputs: &[Vec<u8>], given| {
        let mut options = vec![format!("-arch={arch}")];
        options.extend(flags.has(&["G"]).then(|| "-g".into()));
        if given == Wanted::Ptx {
            options.extend(ptxas_options(flags).iter().map(|it| format!("-Xptxas={it}")));
        }
        // Text is read up to a zero byte.
        let end: &[u8] = if given == Wanted::Ptx { b"\0" } else { b"" };
        let inputs = inputs.iter().map(|it| ByteBuf::from([it, end].concat())).collect();
        let (library, release) = (library.clone(), session.compiler.offer.id.release);
        let wanted = Wanted::Cubin;
        let reply = session.call(Job::Link { library, release, options, inputs, given, wanted })?;
        Ok(Code { parts: vec![reply.code], log: reply.log })
    };
    let Some(ptxas) = ptxas else {
        let release = session.compiler.offer.id.release;
        let missing = || not_run(format!("this CUDA {release} has neither ptxas nor nvJitLink"));
        return by_library(library.as_ref().ok_or_else(missing)?, modules, Wanted::Ptx);
    };

    let folder = session.workspace.outputs();
    let path = |name: &str| folder.join(name).to_string_lossy().into_owned();
    let run = |program: &PathBuf, mut arguments: Vec<String>, output: &str| {
        arguments.extend([format!("-arch={arch}"), "-o".into(), output.into()]);
        let job = Job::Run { program: program.clone(), arguments, temp: folder.clone() };
        let log = session.call(job)?.log;
        Ok::<_, BuildFailure>(Code { parts: vec![fs::read(output).map_err(disk)?], log })
    };
    let is_whole = session.recipe.linking == Linking::WholeProgram;
    let (mut all, mut objects) = (Code { parts: Vec::new(), log: String::new() }, Vec::new());
    for (number, module) in (1..).zip(modules) {
        let [input, output] = ["ptx", "cubin"].map(|it| path(&format!("source-{number}.{it}")));
        write_undated(input.as_ref(), module).map_err(disk)?;
        let mut arguments = ptxas_options(flags);
        if flags.has(&["G"]) {
            arguments.extend(["-g", "--dont-merge-basicblocks", "--return-at-end"].map(Into::into));
        }
        arguments.extend((!is_whole).then(|| "--compile-only".into()).into_iter().chain([input]));
        let object = run(ptxas, arguments, &output)?;
        all.parts.extend(object.parts);
        all.log += &object.log;
        objects.push(output);
    }
    let linked = match (nvlink, library) {
        _ if is_whole => return Ok(all),
        (Some(nvlink), _) => run(nvlink, objects, &path("linked.cubin"))?,
        (None, Some(library)) => by_library(library, &all.parts, Wanted::Cubin)?,
        (None, None) => return Ok(all),
    };
    Ok(Code { log: all.log + &linked.log, ..linked })
}

/// What nvcc hands to `ptxas` for these flags, but for `-G`.
fn ptxas_options(flags: &Flags) -> Vec<String> {
    let mut options = vec!["-v".to_owned()];
    options.extend(flags.last("fmad").map(|it| format!("--fmad={it}")));
    options.extend(flags.last("maxrregcount").map(|it| format!("--maxrregcount={it}")));
    if flags.has(&["lineinfo"]) && !flags.has(&["G"]) {
        options.push("--generate-line-info".into());
    }
    options.extend(flags.passed_on("Xptxas"));
    options
}
