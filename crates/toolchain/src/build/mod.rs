//! Turns a build's sources into an artifact: compile each unit, link, then read the result.

mod advice;
pub mod artifact;
pub(crate) mod back_end;
pub(crate) mod by_hand;
pub(crate) mod effect;
mod inputs;
mod nvcc;
mod nvrtc;
mod prebuilt;
pub(crate) mod recipe;
pub(crate) mod session;
pub(crate) mod shell_text;

use std::{collections::HashMap, slice, time::Duration};

use archsweep_model::{
    ArchKind, BuildFailure, BuildSpec, ImageKind, KernelNames, SourceKind, Status,
};
use archsweep_nvcc_flags::Flags;

use crate::{
    BuildLimits, Built,
    build::{
        artifact::{Compiled, Resolver},
        recipe::{Linking, Recipe},
        session::Session,
    },
    child::Patience,
    discover::{Installed, Toolkit},
    failure::{failed, not_run, unsupported},
    inputs::InputLog,
    workspace::{
        Reader, Workspace, {self},
    },
};

/// One compiled source file.
struct Object {
    code: Vec<u8>,
    /// Empty if the compiler gave none.
    ptx: Vec<u8>,
    log: String,
    notes: Vec<String>,
    /// The names in the code of those that were asked for.
    lowered: Vec<String>,
}

/// The steps that nvcc and NVRTC each take in their own way.
trait Steps {
    /// Compiles the unit at `index`, instantiating the templates among `names`.
    fn compile(&self, index: usize, unit: &str, names: &[String]) -> Result<Object, BuildFailure>;

    /// `None` leaves linking to the driver.
    fn link(&self, objects: &[Object]) -> Result<Option<Object>, BuildFailure>;
}

pub(crate) fn build(
    spec: &BuildSpec,
    names: &KernelNames,
    (compiler, limits): (Option<&Installed>, BuildLimits),
    read: Reader,
    cancelled: &dyn Fn() -> bool,
    inputs: &InputLog,
) -> Result<Built, BuildFailure> {
    let units = &spec.sources.units;
    let digests = units.iter().map(|unit| workspace::unit_digest(&spec.sources, unit));
    let digests = digests.collect::<Result<Vec<_>, _>>()?;
    if spec.flags.iter().chain(names.all()).any(|it| it.contains(['\0', '\n'])) {
        return Err(failed("a flag or a name has a line break or a zero byte in it"));
    }
    let kind = spec.sources.kind();
    let may_be_several = matches!(kind, SourceKind::Cuda | SourceKind::Ptx);
    if units.is_empty()
        || units.iter().any(|unit| SourceKind::of(unit) != kind)
        || units.len() > 1 && !may_be_several
    {
        return Err(failed("a case needs CUDA source files, PTX files, or one .cubin or .fatbin"));
    }
    let read_units = || {
        let read_one = |(unit, &digest): (&String, _)| {
            let bytes = workspace::read_source(read, unit, digest)?;
            Ok(if kind == SourceKind::Ptx { workspace::without_bom(&bytes).into() } else { bytes })
        };
        units.iter().zip(&digests).map(read_one).collect::<Result<Vec<_>, BuildFailure>>()
    };
    let assemble_for = spec.arch.filter(|arch| {
        kind == SourceKind::Ptx && spec.compiler.is_some() && arch.kind == ArchKind::Real
    });
    if kind != SourceKind::Cuda && assemble_for.is_none() {
        return prebuilt::read(spec, names, kind, read_units()?);
    }
    let compiler = compiler.ok_or_else(|| match &spec.compiler {
        Some(id) => not_run(format!("this builder has no {} {}", id.compiler, id.version)),
        None => not_run("no compiler was chosen for these sources"),
    })?;

    let flags = Flags::parse(&spec.flags);
    let recipe = match compiler.toolkit {
        _ if assemble_for.is_some() => back_end::recipe(spec)?,
        Toolkit::Nvcc(_) => {
            Recipe::new(spec, flags.clone(), &flags.within(compiler.environment()))?
        }
        Toolkit::Nvrtc(_) => {
            nvrtc::adapt(Recipe::new(spec, flags.clone(), &flags)?, &compiler.offer.id)?
        }
    };
    check_target(&recipe, compiler)?;
    let workspace = Workspace::lay_out(spec, read)?;
    let patience =
        Patience::for_kernel(limits, spec.limit_ms.map(Duration::from_millis), cancelled);
    let session = Session { compiler, recipe, workspace, patience, inputs };
    if let (Toolkit::Nvcc(_), None) = (&compiler.toolkit, assemble_for) {
        shell_text::check_nvcc_paths(&spec.sources)?;
        shell_text::check_flags(&session.recipe.flags)?;
        shell_text::check_folder(&session.workspace.outputs())?;
    }
    inputs::expect(spec, &session, read);
    if let Some(arch) = assemble_for {
        return back_end::build(spec, names, &session, arch, read_units()?);
    }
    match &compiler.toolkit {
        Toolkit::Nvcc(program) => {
            run(spec, names, &session, &nvcc::Nvcc { session: &session, program })
        }
        Toolkit::Nvrtc(files) => run(spec, names, &session, &nvrtc::Nvrtc::new(&session, files)?),
    }
}

fn check_target(recipe: &Recipe, compiler: &Installed) -> Result<(), BuildFailure> {
    let offer = &compiler.offer;
    match recipe.arch {
        Some(arch) if !offer.capabilities.contains(&arch.capability) => {
            let known = Vec::from_iter(offer.capabilities.iter().map(ToString::to_string));
            let (release, known) = (offer.id.release, known.join(", "));
            Err(unsupported(format!("CUDA {release} cannot build for {arch}; it targets {known}")))
        }
        _ => Ok(()),
    }
}

/// Most names can be found in the compiled code. The compiler is asked about a template, which it
/// may have to instantiate, and about a name that was not found, which may be a macro or an alias.
fn run(
    spec: &BuildSpec,
    names: &KernelNames,
    session: &Session,
    steps: &dyn Steps,
) -> Result<Built, BuildFailure> {
    let is_template = |name: &&String| name.contains('<') && !name.ends_with(')');
    let mut asked = Vec::from_iter(names.all().filter(is_template).cloned());
    let mut product = produce(spec, session, steps, &asked)?;
    let mut missing = Resolver::new(&product).missing(names);
    missing.retain(|name| !asked.contains(name));
    if !missing.is_empty() {
        asked.extend(missing);
        product = produce(spec, session, steps, &asked)?;
    }
    artifact::assemble(spec, names, product, effect::of_kernel(spec, &session.recipe))
}

fn produce(
    spec: &BuildSpec,
    session: &Session,
    steps: &dyn Steps,
    names: &[String],
) -> Result<Compiled, BuildFailure> {
    let recipe = &session.recipe;
    let (mut objects, mut lowered, mut refusals) = (Vec::new(), HashMap::new(), HashMap::new());
    for (index, unit) in spec.sources.units.iter().enumerate() {
        let mut open =
            Vec::from_iter(names.iter().filter(|&it| !lowered.contains_key(it)).cloned());
        let object =
            compile_known(&|names| steps.compile(index, unit, names), &mut open, &mut refusals)?;
        lowered.extend(open.into_iter().zip(object.lowered.iter().cloned()));
        objects.push(object);
    }
    let linked =
        if recipe.linking == Linking::WholeProgram { None } else { steps.link(&objects)? };

    let all = || objects.iter().chain(&linked);
    let kind = match recipe.arch {
        None => ImageKind::Fatbin,
        Some(_) if recipe.is_jit() => ImageKind::Ptx,
        Some(_) => ImageKind::Cubin,
    };
    let finals = linked.as_ref().map_or(&objects[..], slice::from_ref);
    // After link-time optimisation, the units' own PTX is not what runs.
    let with_ptx = if recipe.linking == Linking::Optimised { finals } else { &objects };
    let ptx = with_ptx.iter().filter(|it| !it.ptx.is_empty()).map(|it| session.tidy_ptx(&it.ptx));
    let ptx = Vec::from_iter(ptx);
    let parts = match kind {
        ImageKind::Ptx => ptx.clone(),
        _ => finals.iter().map(|it| it.code.clone()).collect(),
    };
    let mut product = Compiled::read(kind, parts, ptx)
        .map_err(|why| failed(format!("cannot read what the compiler made: {why}")))?;
    product.needs_link = recipe.linking != Linking::WholeProgram && linked.is_none();
    product.jit = recipe.jit;
    product.log = Vec::from_iter(all().map(|it| it.log.trim_end())).join("\n");
    product.notes = recipe.notes.iter().chain(all().flat_map(|it| &it.notes)).cloned().collect();
    product.notes.dedup();
    product.lowered = lowered;
    product.refusals = refusals;
    Ok(product)
}

/// Compiles a unit with those of `names` that it declares, and leaves only those in `names`.
fn compile_known(
    compile: &dyn Fn(&[String]) -> Result<Object, BuildFailure>,
    names: &mut Vec<String>,
    refusals: &mut HashMap<String, String>,
) -> Result<Object, BuildFailure> {
    let refusal = match compile(names) {
        Err(failure) if failure.status == Status::BuildFailed && !names.is_empty() => failure,
        result => return result,
    };
    let mut object = compile(&[])?;
    if let [name] = &names[..] {
        refusals.insert(name.clone(), refusal.message);
        names.clear();
    }
    for name in std::mem::take(names) {
        names.push(name);
        match compile(names) {
            Ok(with_name) => object = with_name,
            Err(failure) if failure.status == Status::BuildFailed => {
                refusals.extend(names.pop().map(|name| (name, failure.message)));
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(object)
}

/// For a by-product, which an older toolkit may refuse to give.
fn optional<T: Default>(result: Result<T, BuildFailure>) -> Result<T, BuildFailure> {
    match result {
        Err(failure) if failure.status == Status::BuildFailed => Ok(T::default()),
        result => result,
    }
}
