//! A kernel with its files in memory, cheap to copy and to change.

use std::{collections::HashMap, fmt, sync::Arc};

use archsweep_model::{Arrays, Buffer, Digest, Kernel, Launch, Value, words::count};

use crate::{ReproError, Reproducer, read};

#[derive(Clone)]
pub(super) struct Candidate {
    pub kernel: Kernel,
    pub blobs: HashMap<Digest, Arc<[u8]>>,
}

pub(super) struct Size {
    lines: usize,
    threads: u128,
    bytes: u64,
}

impl Candidate {
    /// With no expected outputs, which no changed kernel can be held to.
    pub fn of(reproducer: &Reproducer, files: &dyn Arrays) -> Result<Self, ReproError> {
        let mut kernel = reproducer.kernel.clone();
        for buffer in parts(Arc::make_mut(&mut kernel.launch)).0 {
            buffer.output.iter_mut().for_each(|it| it.expected = None);
        }
        let digests = kernel.sources.files.values().copied().chain(kernel.launch.input_blobs());
        let blobs = digests
            .map(|it| Ok((it, read(files, it)?.into())))
            .collect::<Result<_, ReproError>>()?;
        Ok(Self { kernel, blobs })
    }

    pub fn add(&mut self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        self.blobs.insert(digest, bytes.into());
        digest
    }

    /// Lets go of the blobs that a change left unused.
    pub fn pruned(mut self) -> Self {
        let used =
            self.kernel.sources.files.values().copied().chain(self.kernel.launch.input_blobs());
        self.blobs = used.map(|it| (it, Arc::clone(&self.blobs[&it]))).collect();
        self
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &[u8])> {
        self.kernel.sources.files.iter().map(|(path, digest)| (path, &*self.blobs[digest]))
    }

    /// The source's length, however it is laid out.
    pub fn letters(&self) -> usize {
        self.files().flat_map(|it| it.1).filter(|it| !it.is_ascii_whitespace()).count()
    }

    pub fn size(&self) -> Size {
        let launch = &self.kernel.launch;
        let lines = self.files().map(|(_, text)| text.split_inclusive(|&it| it == b'\n').count());
        Size {
            lines: lines.sum(),
            threads: launch
                .grid
                .iter()
                .chain(&launch.block)
                .fold(1, |all: u128, &it| all.saturating_mul(it.into())),
            bytes: launch.regions.iter().map(|it| it.buffer.bytes()).fold(0, u64::saturating_add),
        }
    }
}

impl Size {
    /// Whether the step between them is worth a line of progress.
    pub fn is_well_below(&self, other: &Self) -> bool {
        self.lines * 10 < other.lines * 9 || self.threads < other.threads
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (lines, threads) = (count(self.lines, "line"), count(self.threads, "thread"));
        write!(f, "{lines}, {threads} and {} of buffers", count(self.bytes, "byte"))
    }
}

/// A launch's buffers, in the order of `Launch::buffers`, and its whole numbers.
pub(super) fn parts(launch: &mut Launch) -> (Vec<&mut Buffer>, Vec<&mut u64>) {
    fn collect<'a>(value: &'a mut Value, numbers: &mut Vec<&'a mut u64>) {
        match value {
            Value::Struct(fields) => {
                fields.iter_mut().for_each(|it| collect(&mut it.value, numbers))
            }
            Value::Scalar { element, lanes } if !element.is_float() => numbers.extend(lanes),
            _ => {}
        }
    }
    let mut numbers = Vec::new();
    launch.args.iter_mut().for_each(|it| collect(&mut it.value, &mut numbers));
    (launch.regions.iter_mut().map(|it| &mut it.buffer).collect(), numbers)
}
