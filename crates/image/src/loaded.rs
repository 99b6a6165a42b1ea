//! The kernels of an image as a program holds it, each as an artifact of its own.

use std::{collections::BTreeSet, sync::Arc};

use archsweep_model::*;
use archsweep_ptx::{Extent, Initial, Module, Operand};
use object::{Endianness, Object, ObjectSection, read::elf::ElfFile64};

use crate::{Contents, fatbin, instructions, machine_code, names, printf, refine};

/// Variables of the toolkit's headers and device runtime, which hold no state, and tables of virtual functions.
const NO_STATE: [&str; 7] =
    ["cuda::", "thrust::", "cub::", "cooperative_groups::", "{vtable", "cudartError", "__CNPRT_"];

/// The code that a driver would take from an image.
pub struct Loaded {
    kind: ImageKind,
    code: Vec<u8>,
    contents: Contents,
    jit: JitOptions,
    /// What the code was compiled from, if the image has that too. Only declarations are read.
    ptx: Vec<(String, Module)>,
}

impl Loaded {
    /// A cubin, PTX, or a fatbin followed by those of its units. A fatbin may have several for one GPU.
    pub fn of_image(bytes: &[u8], device: Capability) -> Vec<Self> {
        match &fatbin::in_section(bytes)[..] {
            _ if bytes.starts_with(b"\x7fELF") => {
                Vec::from_iter(Self::new(ImageKind::Cubin, bytes.to_vec(), Vec::new()))
            }
            [] => Vec::from_iter(Self::new(ImageKind::Ptx, bytes.to_vec(), Vec::new())),
            [own, units @ ..] => Self::of_fatbin(own, units, device),
        }
    }

    /// Those of an executable or library, or of a file that is an image itself.
    pub fn of_file(bytes: &[u8], device: Capability) -> Vec<Self> {
        let elf = ElfFile64::<Endianness>::parse(bytes).ok();
        let section = |name| elf.as_ref()?.section_by_name(name)?.data().ok();
        let Some(linked) = section(".nv_fatbin") else { return Self::of_image(bytes, device) };
        let units = fatbin::in_section(section("__nv_relfatbin").unwrap_or_default());
        match (&fatbin::in_section(linked)[..], &units[..]) {
            ([], [own, others @ ..]) => Self::of_fatbin(own, others, device),
            (linked, _) => {
                linked.iter().flat_map(|own| Self::of_fatbin(own, &units, device)).collect()
            }
        }
    }

    fn of_fatbin(
        own: &[fatbin::Member],
        units: &[Vec<fatbin::Member>],
        device: Capability,
    ) -> Vec<Self> {
        let fitting = own.iter().map(|it| it.target).filter(|it| it.runs_on(device));
        let Some(best) = fitting.max_by_key(|it| (it.kind == ArchKind::Real, it.capability)) else {
            return Vec::new();
        };
        let of = |members: &[fatbin::Member], target| {
            Vec::from_iter(
                members.iter().filter(|it| it.target == target).flat_map(fatbin::Member::bytes),
            )
        };
        let (kind, mut ptx) = match best.kind {
            ArchKind::Real => (ImageKind::Cubin, of(own, best.to_virtual())),
            // Units with no machine code are left for the driver to link.
            ArchKind::Virtual if !units.is_empty() => {
                let all = [own].into_iter().chain(units.iter().map(Vec::as_slice));
                let ptx = Vec::from_iter(all.flat_map(|it| of(it, best)));
                return ptx
                    .iter()
                    .filter_map(|it| Self::new(ImageKind::Ptx, it.clone(), ptx.clone()))
                    .collect();
            }
            ArchKind::Virtual => (ImageKind::Ptx, Vec::new()),
        };
        if kind == ImageKind::Cubin && ptx.is_empty() {
            ptx = units.iter().flat_map(|it| of(it, best.to_virtual())).collect();
        }
        of(own, best).into_iter().filter_map(|code| Self::new(kind, code, ptx.clone())).collect()
    }

    fn new(kind: ImageKind, code: Vec<u8>, ptx: Vec<Vec<u8>>) -> Option<Self> {
        let contents = Contents::read(kind, std::slice::from_ref(&code)).ok()?;
        let read = |bytes: &Vec<u8>| {
            let text = String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
            archsweep_ptx::parse_to(&text, Extent::Declarations).ok().map(|module| (text, module))
        };
        let ptx = match (kind, &ptx[..]) {
            (ImageKind::Ptx, []) => vec![read(&code)?],
            (_, []) => ptx_within(&code).iter().filter_map(read).collect(),
            _ => ptx.iter().filter_map(read).collect(),
        };
        (!contents.kernels.is_empty()).then_some(Self {
            kind,
            code,
            contents,
            jit: JitOptions::default(),
            ptx,
        })
    }

    pub fn with_jit(self, jit: JitOptions) -> Self {
        if self.kind == ImageKind::Ptx { Self { jit, ..self } } else { self }
    }

    /// By their names in the image.
    pub fn kernels(&self) -> impl Iterator<Item = &String> {
        self.contents.kernels.keys()
    }

    /// The format strings that any of its kernels may print with.
    pub fn printf(&self) -> impl Iterator<Item = String> {
        let modules = self.ptx.iter().map(|it| &it.1);
        modules.filter(|it| printf::is_declared(it)).flat_map(printf::formats)
    }

    /// With the bytes of its blobs. `is_own` is left false.
    pub fn kernel(&self, lowered: &str) -> Option<(KernelCode, Vec<Vec<u8>>)> {
        let found = self.contents.kernels.get(lowered)?;
        let is_it = |it: &archsweep_ptx::Function| it.name == lowered && it.body.is_some();
        let has_ptx = self.ptx.iter().any(|it| it.1.functions.iter().any(is_it));
        let texts =
            Vec::from_iter(self.ptx.iter().filter(|_| has_ptx).map(|it| self.alone(it, lowered)));
        let mut words = BTreeSet::new();
        let modules = Vec::from_iter(texts.iter().flat_map(|it| archsweep_ptx::parse(it)));
        for module in &modules {
            words.extend(module.instructions().flat_map(|it| it.mnemonic.clone()));
        }
        let has = |wanted: &[&str]| wanted.iter().any(|&it| words.contains(it));
        let floats = [
            (ElementType::F64, has(&["f64"])),
            (ElementType::F32, has(&["f32", "tf32"])),
            (ElementType::F16, has(&["f16", "f16x2"])),
            (ElementType::Bf16, has(&["bf16", "bf16x2"])),
        ];
        let reads_clock =
            texts.iter().any(|it| it.contains("%clock") || it.contains("%globaltimer"));
        let calls =
            modules.iter().flat_map(Module::instructions).filter(|it| it.mnemonic[0] == "call");
        // The device runtime's has another name in each generation, such as `__cudaCDP2Malloc`.
        let calls_malloc = calls
            .flat_map(|it| &it.operands)
            .any(|it| matches!(it, Operand::Name(it) if it.to_lowercase().ends_with("malloc")));
        let ptx = Vec::from_iter(texts.into_iter().map(String::into_bytes));
        let parts = if self.kind == ImageKind::Ptx { ptx.clone() } else { vec![self.code.clone()] };
        let digests = |blobs: &[Vec<u8>]| Vec::from_iter(blobs.iter().map(|it| Digest::of(it)));
        let (bytes, digest) = machine_code::measure(&self.code, lowered).unzip();
        let mut parameters = found.parameters.clone();
        refine(&mut parameters, lowered);
        let (variables, lowered_symbols) = self.variables().into_iter().unzip();
        let artifact = KernelArtifact {
            image: Image {
                kind: self.kind,
                parts: digests(&parts),
                needs_link: parts.len() > 1,
                jit: self.jit,
            },
            ptx: digests(&ptx),
            lowered_name: lowered.to_owned(),
            lowered_symbols,
            parameters: Some(parameters),
            has_variables: self.contents.has_writable,
            resources: found.resources,
            code: Code {
                bytes,
                digest,
                debug: self.contents.is_debug,
                ptx: instructions::digest(&ptx),
            },
            log: BuildLog::default(),
        };
        let prints = match has_ptx {
            true => modules.iter().any(printf::is_called),
            false => printf::is_linked(&self.code),
        };
        let code = KernelCode {
            printf: prints.then(|| modules.iter().flat_map(printf::formats).collect()),
            artifact: Arc::new(artifact),
            variables,
            is_own: false,
            reads_clock,
            calls_malloc,
            has_atomics: has(&["atom", "red"]),
            has_textures: has(&["tex", "tld4", "txq", "suld", "sust", "sured", "suq"]),
            floats: floats.into_iter().filter(|it| it.1 || !has_ptx).map(|it| it.0).collect(),
        };
        Some((code, [parts, ptx].concat()))
    }

    /// Without the other kernels, which debugging sections would miss, and with the sources' paths
    /// as they are in the program's folder.
    fn alone(&self, (text, module): &(String, Module), kernel: &str) -> String {
        let others = module
            .functions
            .iter()
            .filter(|it| it.is_kernel && it.name != kernel && !self.contents.is_debug);
        let files = module.debug_spans.iter().filter_map(|span| {
            let (head, path) =
                text[span.clone()].split_once('"').filter(|it| it.0.starts_with(".file"))?;
            let (_, inside) = path.split_once("/archsweep-builds-")?.1.split_once("/tree/")?;
            Some((span.clone(), format!("{head}\"{}", inside.trim_start_matches("./"))))
        });
        archsweep_ptx::rewrite(text, others.map(|it| (it.span.clone(), String::new())).chain(files))
    }

    /// Those that a replay must set, by their lasting and their lowered names. One that starts with
    /// an address in it is left to the loader.
    fn variables(&self) -> Vec<(String, String)> {
        let declared = self.ptx.iter().flat_map(|it| &it.1.variables);
        let has_address = |it: &&archsweep_ptx::Variable| {
            it.initialiser.iter().flatten().any(|it| matches!(it.1, Initial::Address(_)))
        };
        let relocated = BTreeSet::from_iter(declared.filter(has_address).map(|it| &it.name));
        let named = self.contents.variables.iter().filter(|it| !relocated.contains(it));
        let mut named = Vec::from_iter(named.map(|it| (names::lasting(it, false), it.clone())));
        named.retain(|it| !NO_STATE.iter().any(|start| it.0.starts_with(start)));
        // The runtime for launches from kernels has tables of addresses, and no PTX that says so.
        named.retain(|it| !it.1.contains("_cuda_device_runtime_cu"));
        named.sort();
        named.dedup_by(|a, b| a.0 == b.0);
        named
    }
}

/// With line information, `ptxas` keeps its input in the cubin, with a zero at the end of each line.
fn ptx_within(cubin: &[u8]) -> Option<Vec<u8>> {
    let elf = ElfFile64::<Endianness>::parse(cubin).ok()?;
    let lines = elf.section_by_name(".nv_debug_ptx_txt")?.data().ok()?;
    Some(lines.iter().map(|&it| if it == 0 { b'\n' } else { it }).collect())
}
