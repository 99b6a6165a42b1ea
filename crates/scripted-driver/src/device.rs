//! Memory, modules and launches.

use std::{collections::BTreeMap, env, fs, mem, path::Path, sync::Arc};

use archsweep_image::{Contents, loaded::Loaded};
use archsweep_model::{Arch, Capability, Digest, ImageKind, KernelCode};
use archsweep_reference::{Buffer, End, Launch, Program};
use sha2::{Digest as _, Sha256};

use crate::{
    machine::{MACHINE, Unit},
    textures::Textures,
};

pub const INVALID_VALUE: u32 = 1;
pub const NOT_FOUND: u32 = 500;
/// The handle of the first kernel.
pub const FUNCTIONS: u64 = 0x1000;
pub const ILLEGAL_ADDRESS: u32 = 700;
const LAUNCH_FAILED: u32 = 719;
const NO_BINARY: u32 = 209;
const PTX_TOO_NEW: u32 = 222;

pub type Result<T = ()> = std::result::Result<T, u32>;

#[derive(Default)]
pub struct Device {
    /// Among those that are visible, the GPU that has the context.
    pub ordinal: usize,
    pub memory: BTreeMap<u64, Vec<u8>>,
    allocated: u64,
    /// The handle of a module or a graph is its position plus one.
    modules: Vec<Module>,
    pub kernels: Vec<Kernel>,
    pub graphs: Vec<Vec<Node>>,
    /// The stream that is being captured, with its launches so far.
    pub capture: Option<(u64, Vec<Node>)>,
    /// Fills of the default stream, which other streams overtake: address, byte and length.
    pub waiting: Vec<(u64, u8, u64)>,
    pub textures: Textures,
    /// The error of a kernel that has faulted. Its launch succeeded, and every wait since fails.
    death: Option<u32>,
}

struct Module {
    images: Vec<Loaded>,
    /// What a test's `ptxas` left for this cubin.
    ptx: Option<Vec<u8>>,
    is_optimised: bool,
    variables: BTreeMap<String, u64>,
}

pub struct Kernel {
    module: usize,
    code: KernelCode,
    program: Arc<Program>,
}

#[derive(Clone)]
pub struct Node {
    pub function: u64,
    pub shape: [u32; 7],
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
    pub parameters: Vec<Vec<u8>>,
    /// What `cuGraphKernelNodeGetParams` points to.
    pub pointers: Vec<u64>,
}

impl Kernel {
    pub fn parameter_sizes(&self) -> Vec<u64> {
        self.code.artifact.parameters.iter().flatten().map(|it| it.size.into()).collect()
    }
}

impl Device {
    pub fn unit(&self) -> Unit {
        MACHINE.visible().get(self.ordinal).copied().unwrap_or(Unit(0, 0))
    }

    /// Addresses and what new memory holds differ from process to process, as on a GPU.
    pub fn allocate(&mut self, bytes: u64) -> u64 {
        let process = std::process::id();
        let address = 0x7000_0000_0000 + (u64::from(process % 2048) << 32) + self.allocated;
        let bytes = bytes.next_multiple_of(512);
        self.allocated += bytes;
        self.memory.insert(address, vec![process as u8; bytes as usize]);
        address
    }

    pub fn bytes(&mut self, address: u64, length: u64) -> Result<&mut [u8]> {
        let (start, bytes) = self.memory.range_mut(..=address).next_back().ok_or(INVALID_VALUE)?;
        let from = (address - start) as usize;
        bytes.get_mut(from..from + length as usize).ok_or(INVALID_VALUE)
    }

    pub fn finish(&mut self) -> Result {
        self.death.map_or(Ok(()), Err)?;
        let waiting = mem::take(&mut self.waiting);
        let fill = |(address, byte, length)| self.bytes(address, length).map(|it| it.fill(byte));
        waiting.into_iter().try_for_each(fill)
    }

    pub fn load(&mut self, image: &[u8], is_optimised: bool) -> Result<u64> {
        let capability = self.unit().capability();
        refuse_newer(image, capability)?;
        // ptxas notes its options in a cubin, and nvcc beside PTX.
        let is_plain = image.windows(4).any(|it| it == b"-O 0" || it == b"-O0 ");
        let (images, is_optimised) =
            (Loaded::of_image(image, capability), is_optimised && !is_plain);
        self.modules.push(Module {
            images,
            ptx: left_ptx(image),
            is_optimised,
            variables: BTreeMap::new(),
        });
        Ok(self.modules.len() as u64)
    }

    pub fn function(&mut self, module: u64, name: &str) -> Result<u64> {
        let module = module as usize - 1;
        let Module { images, ptx, is_optimised, .. } = &self.modules[module];
        let own = images.iter().find_map(|it| it.kernel(name)).ok_or(NOT_FOUND)?;
        let (code, blobs) = match own.0.artifact.ptx.is_empty() {
            true if let Some(ptx) = ptx => (own.0, vec![ptx.clone()]),
            true => with_ptx(name, own.0.artifact.code.digest, self.unit().capability())
                .ok_or(NOT_FOUND)?,
            false => own,
        };
        let mut ptx = String::from_utf8_lossy(blobs.last().ok_or(NOT_FOUND)?).into_owned();
        let fault = env::var("SCRIPTED_MISCOMPILE").unwrap_or_default();
        if let Some((old, new)) = fault.split_once('>').filter(|_| *is_optimised) {
            ptx = ptx.replace(old, new);
        }
        let program = Program::link(&[&ptx]).map_err(|_| INVALID_VALUE)?.into();
        self.kernels.push(Kernel { module, code, program });
        Ok(FUNCTIONS + self.kernels.len() as u64 - 1)
    }

    /// Code without optimisation takes more registers.
    pub fn resident_blocks(&self, function: u64) -> u32 {
        let module = self.kernels[(function - FUNCTIONS) as usize].module;
        1 + u32::from(self.modules[module].is_optimised)
    }

    /// Its address and size. It starts as zeros, whatever its initialiser.
    pub fn variable(&mut self, module: u64, name: &str) -> Result<(u64, u64)> {
        let index = module as usize - 1;
        let any = self.modules[index].images.iter().flat_map(Loaded::kernels).next().cloned();
        let kernel = match self.kernels.iter().position(|it| it.module == index) {
            Some(known) => known,
            None => self.function(module, &any.ok_or(NOT_FOUND)?)? as usize - FUNCTIONS as usize,
        };
        let bytes = self.kernels[kernel].program.variable_bytes(name).ok_or(NOT_FOUND)?;
        if !self.modules[index].variables.contains_key(name) {
            let address = self.allocate(bytes);
            self.memory.insert(address, vec![0; bytes as usize]);
            self.modules[index].variables.insert(name.to_owned(), address);
        }
        Ok((self.modules[index].variables[name], bytes))
    }

    pub fn launch(&mut self, node: Node, stream: u64) -> Result {
        if let Some((_, nodes)) = self.capture.as_mut().filter(|it| it.0 == stream) {
            nodes.push(node);
            return Ok(());
        } else if stream == 0 {
            self.finish()?;
        }
        let (capability, flips) = (self.unit().capability(), self.unit().launch()?);
        let before = flips.then(|| self.memory.clone());
        let Kernel { module, code, program } = &self.kernels[(node.function - FUNCTIONS) as usize];
        let variables = &self.modules[*module].variables;
        let buffer = |(&address, bytes): (&u64, &mut Vec<u8>)| {
            let variable = variables.iter().find(|it| *it.1 == address).map(|it| it.0.clone());
            let address = variable.is_none().then_some(address);
            Buffer { address, variable, bytes: mem::take(bytes), output: true, ..Buffer::default() }
        };
        let [gx, gy, gz, bx, by, bz, shared_bytes] = node.shape;
        let launch = Launch {
            entry: code.artifact.lowered_name.clone(),
            grid: [gx, gy, gz],
            block: [bx, by, bz],
            cluster: node.cluster,
            cooperative: node.cooperative,
            shared_bytes,
            capability: Some(capability),
            textures: self.textures_in_memory(),
            parameters: node.parameters,
            buffers: self.memory.iter_mut().map(buffer).collect(),
            ..Launch::default()
        };
        let report = program.run(launch, &|| false).map_err(|_| INVALID_VALUE)?;
        self.memory.values_mut().zip(report.buffers).for_each(|(old, new)| *old = new.bytes);
        let pairs = self
            .memory
            .values_mut()
            .flatten()
            .zip(before.iter().flat_map(|it| it.values()).flatten());
        pairs.filter(|(new, old)| **new != **old).take(1).for_each(|(new, _)| *new ^= 1);
        let is_wild = report.hazards.iter().any(|it| it.text.contains(" at address 0x"));
        let trapped = (report.end != End::Finished).then_some(LAUNCH_FAILED);
        self.death = self.death.or(is_wild.then_some(ILLEGAL_ADDRESS)).or(trapped);
        Ok(())
    }
}

/// A driver takes no PTX of a later version than its own, nor a cubin of a later major release.
fn refuse_newer(image: &[u8], capability: Capability) -> Result {
    let (major, minor) = (MACHINE.version() / 1000, MACHINE.version() % 1000 / 10);
    if image.starts_with(b"\x7fELF") {
        let contents =
            Contents::read(ImageKind::Cubin, &[image.to_vec()]).map_err(|_| INVALID_VALUE)?;
        let is_newer = contents.release.is_some_and(|it| u32::from(it.major) > major);
        return if is_newer { Err(NO_BINARY) } else { Ok(()) };
    }
    let text = String::from_utf8_lossy(image);
    let after = |word| text.lines().find_map(|it| it.strip_prefix(word)).map(str::trim);
    let version = after(".version").and_then(|it| it.split_once('.'));
    let version =
        version.and_then(|(high, low)| high.parse::<u32>().ok().zip(low.parse::<u32>().ok()));
    let target = after(".target").and_then(|it| it.split(',').next()?.parse::<Arch>().ok());
    match () {
        () if version.is_some_and(|it| it > (major - 4, minor)) => Err(PTX_TOO_NEW),
        () if target.is_some_and(|it| it.capability > capability) => Err(NO_BINARY),
        () => Ok(()),
    }
}

fn left_ptx(image: &[u8]) -> Option<Vec<u8>> {
    let folder = env::var_os("SCRIPTED_PROGRAMS").filter(|_| image.starts_with(b"\x7fELF"))?;
    fs::read(Path::new(&folder).join(hex::encode(Sha256::digest(image)) + ".ptx")).ok()
}

/// The kernel with this machine code, from a program that has its PTX too.
fn with_ptx(
    name: &str,
    digest: Option<Digest>,
    capability: Capability,
) -> Option<(KernelCode, Vec<Vec<u8>>)> {
    let files = fs::read_dir(env::var_os("SCRIPTED_PROGRAMS")?).ok()?.flatten();
    let images =
        files.flat_map(|it| fs::read(it.path())).flat_map(|it| Loaded::of_file(&it, capability));
    images.filter_map(|it| it.kernel(name)).find(|it| it.0.artifact.code.digest == digest)
}
