//! Finds the entry and the symbols in compiled code, and describes the result.

use std::{
    collections::{HashMap, HashSet},
    iter,
};

use archsweep_image as image;
use archsweep_image::{Contents, instructions, machine_code, names, ptxas_log};
use archsweep_model::{
    Artifact, BuildFailure, BuildLog, BuildSpec, Code, Digest, Image, ImageKind, JitOptions,
    KernelArtifact, KernelNames, Resources,
};

use crate::failure::failed;

/// Bytes kept of a compiler's messages.
const LOG_BYTES: usize = 32 << 10;

/// Compiled code, before any name is looked up in it.
pub(super) struct Compiled {
    kind: ImageKind,
    parts: Vec<Vec<u8>>,
    ptx: Vec<Vec<u8>>,
    contents: Contents,
    pub needs_link: bool,
    pub jit: JitOptions,
    pub log: String,
    pub notes: Vec<String>,
    /// What the compiler said that a name stands for.
    pub lowered: HashMap<String, String>,
    /// What it said when it did not know a name.
    pub refusals: HashMap<String, String>,
}

impl Compiled {
    pub fn read(kind: ImageKind, parts: Vec<Vec<u8>>, ptx: Vec<Vec<u8>>) -> Result<Self, String> {
        let mut contents = Contents::read(kind, &parts)?;
        if kind == ImageKind::Cubin {
            // A cubin has the sizes of parameters, and PTX has their types too.
            let source = Contents::read(ImageKind::Ptx, &ptx)?;
            contents.is_debug |= source.is_debug;
            for (name, typed) in source.kernels {
                contents.kernels.entry(name).and_modify(|it| it.parameters = typed.parameters);
            }
        }
        Ok(Self {
            kind,
            parts,
            ptx,
            needs_link: contents.relocatable,
            contents,
            jit: JitOptions::default(),
            log: String::new(),
            notes: Vec::new(),
            lowered: HashMap::new(),
            refusals: HashMap::new(),
        })
    }

    fn code(&self, kernel: &str) -> Code {
        let is_final = self.kind == ImageKind::Cubin && !self.needs_link;
        let cubin = self.parts.first().filter(|_| is_final);
        let (bytes, digest) = cubin.and_then(|it| machine_code::measure(it, kernel)).unzip();
        let modules = if self.kind == ImageKind::Ptx { &self.parts } else { &self.ptx };
        Code { bytes, digest, debug: self.contents.is_debug, ptx: instructions::digest(modules) }
    }

    fn resources(&self, kernel: &str) -> Option<Resources> {
        let in_image = self.contents.kernels[kernel].resources?;
        Some(Resources { spill_bytes: ptxas_log::spill_bytes(&self.log, kernel), ..in_image })
    }
}

pub(super) struct Resolver<'a> {
    product: &'a Compiled,
    kernels: Vec<&'a str>,
    variables: Vec<&'a str>,
}

impl<'a> Resolver<'a> {
    pub fn new(product: &'a Compiled) -> Self {
        let kernels = product.contents.kernels.keys().map(String::as_str).collect();
        let variables = product.contents.variables.iter().map(String::as_str).collect();
        Self { product, kernels, variables }
    }

    pub fn missing(&self, names: &KernelNames) -> Vec<String> {
        let symbols = names.symbols.iter().map(|name| (name, &self.variables));
        let all = iter::once((&names.entry, &self.kernels)).chain(symbols);
        all.filter(|(name, among)| self.meanings(name, among).is_empty())
            .map(|it| it.0.clone())
            .collect()
    }

    fn meanings(&self, name: &str, among: &[&'a str]) -> Vec<&'a str> {
        names::matching(self.product.lowered.get(name).map_or(name, String::as_str), among)
    }

    fn find(
        &self,
        noun: &str,
        name: &str,
        among: &[&'a str],
        files: &str,
    ) -> Result<String, BuildFailure> {
        let message = match self.meanings(name, among)[..] {
            [one] => return Ok(one.to_owned()),
            [] if among.is_empty() => {
                format!("no {noun} `{name}` in {files}, which has no {noun}s")
            }
            [] => {
                format!(
                    "no {noun} `{name}` in {files}; the {noun}s are: {}",
                    names::list(among, false)
                )
            }
            ref several => {
                let several = names::list(several, true);
                return Err(failed(format!(
                    "more than one {noun} in {files} is named `{name}`; choose one of: {several}"
                )));
            }
        };
        // For a template, the compiler's words may be the real reason: a failed static_assert.
        let refusal = self.product.refusals.get(name);
        Err(failed(match refusal.filter(|it| name.contains('<') || it.contains("template")) {
            Some(refusal) => format!("{message}\n{refusal}"),
            None => message,
        }))
    }
}

pub(super) fn assemble(
    spec: &BuildSpec,
    names: &KernelNames,
    product: Compiled,
    recipe: Digest,
) -> Result<Built, BuildFailure> {
    let resolver = Resolver::new(&product);
    let files = spec.sources.units.join(", ");
    let lowered_name = resolver.find("kernel", &names.entry, &resolver.kernels, &files)?;
    let variable = |name: &String| resolver.find("variable", name, &resolver.variables, &files);
    let lowered_symbols = names.symbols.iter().map(variable).collect::<Result<_, _>>()?;
    let mut parameters = product.contents.kernels[&lowered_name].parameters.clone();
    image::refine(&mut parameters, &lowered_name);

    let digests = |blobs: &[Vec<u8>]| blobs.iter().map(|it| Digest::of(it)).collect();
    let artifact = KernelArtifact {
        image: Image {
            kind: product.kind,
            parts: digests(&product.parts),
            needs_link: product.needs_link,
            jit: product.jit,
        },
        ptx: digests(&product.ptx),
        // Before the driver has linked them, the parts' figures are not the kernel's.
        resources: product.resources(&lowered_name).filter(|_| !product.needs_link),
        code: product.code(&lowered_name),
        lowered_name,
        lowered_symbols,
        parameters: Some(parameters),
        has_variables: product.contents.has_writable,
        log: BuildLog {
            text: shortened(ptxas_log::without_figures(&product.log)),
            flag_notes: product.notes,
            recipe: Some(recipe),
        },
    };
    let mut seen = HashSet::new();
    let blobs = artifact.blobs().zip(product.parts.into_iter().chain(product.ptx));
    let blobs = blobs.filter(|(digest, _)| seen.insert(*digest)).map(|(_, bytes)| bytes).collect();
    Ok(Built { artifact: Artifact::Kernel(artifact.into()), blobs })
}

pub(super) fn shortened(mut log: String) -> String {
    if log.len() > LOG_BYTES {
        let kept = log.floor_char_boundary(LOG_BYTES);
        let left_out = log.len() - kept;
        log.truncate(kept);
        log += &format!("\n({left_out} more bytes)");
    }
    log
}

#[derive(Debug, Clone, PartialEq)]
pub struct Built {
    pub artifact: Artifact,
    /// The bytes of each distinct digest in `artifact.blobs()`, in that order.
    pub blobs: Vec<Vec<u8>>,
}
