//! Compiles a file as a run of its starter suite would, and links it for the reference executor.

use std::{
    collections::HashMap,
    io::{self, Read},
    path::Path,
    rc::Rc,
};

use archsweep_image::{Contents, names, refine};
use archsweep_loader::{Bundle, bundle::Blob, load_text};
use archsweep_model::{
    Arch, BuildSpec, Capability, Compiler, CompilerOffer, Digest, ImageKind, KernelNames,
    Parameter, Product, Request, Resources, Sources, Status, words,
};
use archsweep_reference::Program;

use crate::{Trials, text::quoted};

/// The starter's two flag sets. `-G` keeps accesses that the optimiser drops.
const FLAGS: [&str; 2] = ["-lineinfo", "-G"];
/// Nearly all code builds for it.
const USUAL_CAPABILITY: Capability = Capability::new(9, 0);
/// A build needs an entry. This one is added to the file, so that it builds whatever its kernels are.
pub(crate) const ADDED_KERNEL: &str = "archsweep_init";

pub(crate) struct Builder<'a> {
    trials: Trials<'a>,
    suite_dir: &'a Path,
    pub source: String,
    pub options: Vec<String>,
    pub needs_nvcc: bool,
    /// The last build with each flag. It has the file's other kernels too.
    modules: [Option<Rc<Module>>; 2],
    /// Why the file does not compile.
    failure: Option<Untried>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Untried {
    NoToolkit,
    NoNvcc,
    NoTime,
    /// With the compiler's first error.
    Compile(String),
    Other(String),
}

pub(crate) struct Module {
    pub program: Program,
    pub capability: Capability,
    pub has_dynamic_shared: bool,
    ptx: Contents,
    cubin: Contents,
    /// The name that was asked for, and what the compiler made of it.
    asked: (String, String),
}

/// One kernel in one build.
pub(crate) struct Built {
    pub module: Rc<Module>,
    pub entry: String,
    pub parameters: Vec<Parameter>,
    pub resources: Resources,
}

impl Built {
    fn find(module: &Rc<Module>, name: &str) -> Option<Self> {
        let name = if module.asked.0 == name { &module.asked.1 } else { name };
        let among = || module.ptx.kernels.keys();
        let entry = only_match(name, among()).or_else(|| {
            let mut alike = among()
                .filter(|it| without_casts(&names::readable(it, false)) == without_casts(name));
            alike.next().filter(|_| alike.next().is_none()).cloned()
        })?;
        let mut parameters = module.ptx.kernels.get(&entry)?.parameters.clone();
        refine(&mut parameters, &entry);
        let resources =
            module.cubin.kernels.get(&entry).and_then(|it| it.resources).unwrap_or_default();
        Some(Self { module: module.clone(), entry, parameters, resources })
    }

    /// Its name in the PTX, and its bytes.
    pub fn variable(&self, name: &str) -> Option<(String, u64)> {
        let lowered = only_match(name, self.module.ptx.variables.iter())?;
        self.module.program.variable_bytes(&lowered).map(|bytes| (lowered, bytes))
    }
}

/// The compiler's `k<(unsigned int)1>` is the source's `k<1>`, which then needs no build of its own.
fn without_casts(name: &str) -> String {
    name.split(['(', ')']).step_by(2).flat_map(str::split_whitespace).collect()
}

fn only_match<'a>(name: &str, among: impl Iterator<Item = &'a String>) -> Option<String> {
    match names::matching(name, &Vec::from_iter(among.map(String::as_str)))[..] {
        [one] => Some(one.to_owned()),
        _ => None,
    }
}

impl<'a> Builder<'a> {
    pub fn new(
        trials: Trials<'a>,
        suite_dir: &'a Path,
        source: String,
        options: Vec<String>,
        needs_nvcc: bool,
    ) -> Self {
        Self {
            trials,
            suite_dir,
            source,
            options,
            needs_nvcc,
            modules: [None, None],
            failure: None,
        }
    }

    /// Makes the first build, by nvcc if NVRTC refuses it. Gives the compiler's error, if any.
    pub fn compile_file(&mut self, first_entry: &str) -> Option<String> {
        self.failure = self.with_flag(0, ADDED_KERNEL).err();
        // The mistakes in a template show only in an instance.
        let has_none = self.failure.is_none() && self.instances() == [ADDED_KERNEL];
        let failure =
            if has_none { self.with_flag(0, first_entry).err() } else { self.failure.clone() };
        let Some(Untried::Compile(error)) = failure else { return None };
        let offer = |is_named| self.offer(is_named).map(|it| it.id.compiler);
        if offer(self.needs_nvcc) != Ok(Compiler::Nvrtc) || offer(true).is_err() {
            return Some(error);
        }
        self.needs_nvcc = true;
        self.compile_file(first_entry)
    }

    /// The kernels that the file makes by itself, as C++ spells them.
    pub fn instances(&self) -> Vec<String> {
        let unasked = self.modules[0].iter().filter(|it| it.asked.0 == ADDED_KERNEL);
        let lowered = unasked.flat_map(|it| it.ptx.kernels.keys());
        let mut names = Vec::from_iter(lowered.map(|it| names::readable(it, false)));
        // Short names have the small blocks and tiles.
        names.sort_by_key(String::len);
        names
    }

    /// One for each flag set.
    pub fn build(&mut self, entry: &str) -> Result<[Built; 2], Untried> {
        self.failure.clone().map_or(Ok(()), Err)?;
        Ok([self.with_flag(0, entry)?, self.with_flag(1, entry)?])
    }

    fn with_flag(&mut self, flag: usize, entry: &str) -> Result<Built, Untried> {
        if let Some(built) = self.modules[flag].as_ref().and_then(|it| Built::find(it, entry)) {
            return Ok(built);
        }
        let module = self.compile(FLAGS[flag], entry)?;
        Built::find(self.modules[flag].insert(module.into()), entry)
            .ok_or_else(|| Untried::Other("the compiler gave no PTX for it".to_owned()))
    }

    /// The newest of the kind that a run would choose.
    fn offer(&self, names_nvcc: bool) -> Result<CompilerOffer, Untried> {
        let offers = self.trials.toolchain.offers();
        let has_nvcc = |release| {
            offers.iter().any(|it| (it.id.release, it.id.compiler) == (release, Compiler::Nvcc))
        };
        let is_nvcc = names_nvcc || offers.iter().all(|it| has_nvcc(it.id.release));
        let chosen = offers.iter().filter(|it| (it.id.compiler == Compiler::Nvcc) == is_nvcc);
        let absent = if names_nvcc { Untried::NoNvcc } else { Untried::NoToolkit };
        chosen.max_by_key(|it| it.id.release).cloned().ok_or(absent)
    }

    /// The source with its headers, as the loader gathers them for any case.
    fn files(&self) -> Result<Bundle, String> {
        let (source, options) = (quoted(&self.source), toml::Value::from(self.options.clone()));
        let case = format!(
            "[[kernel]]\nname = 'any'\nsources = [{source}]\noptions = {options}\ngrid = [1]\nblock = [1]\n\
             args = [{{ name = 'any', type = 'u8', count = 1, output = true }}]"
        );
        load_text("the suite", &case, self.suite_dir, &Request::default())
            .map_err(|it| it.to_string())
    }

    fn compile(&self, flag: &str, entry: &str) -> Result<Module, Untried> {
        let offer = self.offer(self.needs_nvcc)?;
        if self.trials.are_over() {
            return Err(Untried::NoTime);
        }
        let known = || offer.capabilities.iter().copied();
        let capability = known().rfind(|&it| it <= USUAL_CAPABILITY).or(known().next());
        let capability = capability.unwrap_or(USUAL_CAPABILITY);
        let mut bundle = self.files().map_err(Untried::Other)?;
        let mut sources =
            bundle.suite.cases.first().map(|it| Sources::clone(it.sources())).unwrap_or_default();
        let unit = sources.units.first().and_then(|it| sources.key_of(it));
        if let Some(digest) = unit.and_then(|it| sources.files.get_mut(&it)) {
            let mut code = read(&bundle, *digest).map_err(|it| Untried::Other(it.to_string()))?;
            code.extend(
                format!("\n\nextern \"C\" __global__ void {ADDED_KERNEL}() {{}}\n").bytes(),
            );
            *digest = Digest::of(&code);
            bundle.blobs.insert(*digest, Blob::Memory(code.into()));
        }
        let spec = BuildSpec {
            environment: None,
            limit_ms: None,
            sources: sources.into(),
            flags: [flag.to_owned()].into_iter().chain(self.options.iter().cloned()).collect(),
            compiler: Some(offer.id.clone()),
            arch: Some(Arch::real(capability)),
            product: Product::Kernel(KernelNames { entry: entry.to_owned(), symbols: Vec::new() }),
        };

        let built =
            self.trials.toolchain.build(&spec, &|it| read(&bundle, it), &|| self.trials.are_over());
        let built = built.map_err(|failure| {
            let error = words::gist(&failure.message).to_owned();
            match failure.status {
                _ if self.trials.are_over() => Untried::NoTime,
                Status::BuildFailed => Untried::Compile(error),
                _ => Untried::Other(error),
            }
        })?;
        link(built, entry, capability).map_err(Untried::Other)
    }
}

fn read(bundle: &Bundle, digest: Digest) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bundle.open(digest)?.1.read_to_end(&mut bytes).map(|_| bytes)
}

fn link(
    built: archsweep_toolchain::Built,
    entry: &str,
    capability: Capability,
) -> Result<Module, String> {
    let artifact = built.artifact.kernel().ok_or("the build gave no kernel")?;
    let blobs: HashMap<_, _> = built.blobs.into_iter().map(|it| (Digest::of(&it), it)).collect();
    let parts =
        |digests: &[Digest]| Vec::from_iter(digests.iter().filter_map(|it| blobs.get(it).cloned()));
    let ptx = parts(artifact.runnable_ptx());
    let texts = Vec::from_iter(ptx.iter().map(|it| String::from_utf8_lossy(it)));
    let program = Program::link(&Vec::from_iter(texts.iter().map(AsRef::as_ref)));
    Ok(Module {
        program: program.map_err(|it| format!("the reference executor cannot run it: {it}"))?,
        capability,
        has_dynamic_shared: texts.iter().any(|it| it.contains(".extern .shared")),
        ptx: Contents::read(ImageKind::Ptx, &ptx)?,
        cubin: Contents::read(artifact.image.kind, &parts(&artifact.image.parts))?,
        asked: (entry.to_owned(), artifact.lowered_name.clone()),
    })
}
