//! Collects the distinct arrays of one output, and finds the elements that no launch wrote.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    fs::File,
    io::{
        Read, Write, {self},
    },
    os::unix::fs::FileExt,
};

use archsweep_model::{Buffer, Digest, Init, OutputResult, Unwritten};
use tempfile::NamedTempFile;

use crate::{Array, Context, Phase, pattern::is_all};

/// A larger array goes to a file.
const ARRAY_MEMORY_BYTES: u64 = 1 << 20;
/// So do the arrays of one output beyond this many bytes in all.
const OUTPUT_MEMORY_BYTES: u64 = 8 << 20;
const CHUNK_BYTES: u64 = 1 << 20;

struct Kept {
    digest: Digest,
    array: Array,
    /// That of the launch which gave it.
    poison: u8,
}

enum Sink {
    Memory(Vec<u8>),
    File(NamedTempFile),
    /// Only hashed, in the hope that the array is known.
    Nowhere,
}

pub(super) struct Collector<'a> {
    buffer: Buffer,
    context: &'a Context<'a>,
    kept: Vec<Kept>,
    /// Arrays that were not copied, since the store has them or nobody wants them.
    stored: Vec<Digest>,
    poison_of: HashMap<Digest, u8>,
    may_be_unwritten: bool,
    needs_arrays: bool,
    hasher: blake3::Hasher,
    sink: Sink,
}

impl<'a> Collector<'a> {
    pub fn new(buffer: Buffer, only_digests: bool, context: &'a Context<'a>) -> Self {
        Self {
            buffer,
            context,
            kept: Vec::new(),
            stored: Vec::new(),
            poison_of: HashMap::new(),
            may_be_unwritten: buffer.init == Init::Poison,
            // Only an array shows which elements kept their poison.
            needs_arrays: !only_digests || buffer.init == Init::Poison,
            hasher: blake3::Hasher::new(),
            sink: Sink::Nowhere,
        }
    }

    /// Starts an array. While the output looks stable, a large one is not stored unless `must_keep`.
    pub fn begin(&mut self, must_keep: bool) -> io::Result<()> {
        let bytes = self.buffer.bytes();
        self.hasher.reset();
        self.sink = if bytes <= ARRAY_MEMORY_BYTES
            && bytes * (self.kept.len() as u64) < OUTPUT_MEMORY_BYTES
        {
            Sink::Memory(Vec::with_capacity(bytes as usize))
        } else if must_keep || self.kept.len() != 1 {
            Sink::File(NamedTempFile::new_in(self.context.scratch)?)
        } else {
            Sink::Nowhere
        };
        Ok(())
    }

    pub fn push(&mut self, chunk: &[u8]) -> io::Result<()> {
        match &mut self.sink {
            Sink::Memory(bytes) => return bytes.write_all(chunk),
            Sink::File(file) => file.write_all(chunk)?,
            Sink::Nowhere => {}
        }
        self.hasher.update(chunk);
        Ok(())
    }

    /// False if the array is new but was not stored: it must be given again, with `must_keep`.
    pub fn end(&mut self, poison: u8) -> bool {
        let sink = std::mem::replace(&mut self.sink, Sink::Nowhere);
        let digest = match (&sink, self.kept.first()) {
            // Most repeats give the first array again, and comparing is faster than hashing.
            (Sink::Memory(bytes), Some(Kept { digest, array: Array::Memory(first), .. }))
                if bytes == first =>
            {
                *digest
            }
            (Sink::Memory(bytes), _) => Digest::of(bytes),
            _ => self.hasher.finalize().into(),
        };
        if self.comes_again(digest, poison) {
            return true;
        }
        let array = match sink {
            Sink::Memory(bytes) => Array::Memory(bytes),
            Sink::File(file) => Array::File(file.into_temp_path()),
            Sink::Nowhere => return false,
        };
        self.poison_of.insert(digest, poison);
        self.kept.push(Kept { digest, array, poison });
        true
    }

    /// Takes an array by its digest alone, if an earlier launch gave it or the store has it.
    pub fn recognises(&mut self, digest: Digest, poison: u8) -> bool {
        if self.comes_again(digest, poison) {
            return true;
        }
        // After a kept array it is kept too, so that the digests stay in the order of their launches.
        let is_stored =
            self.kept.is_empty() && (!self.needs_arrays || self.context.blobs.contains(digest));
        if is_stored {
            self.poison_of.insert(digest, poison);
            self.stored.push(digest);
        }
        is_stored
    }

    fn comes_again(&mut self, digest: Digest, poison: u8) -> bool {
        let Some(&earlier) = self.poison_of.get(&digest) else { return false };
        // An element cannot hold two poisons at once.
        self.may_be_unwritten &= earlier == poison;
        true
    }

    /// Copies the stored arrays to files of this output's own, which may be changed.
    fn fetch_stored(&mut self) -> io::Result<()> {
        for digest in std::mem::take(&mut self.stored).into_iter().rev() {
            let (_, mut reader) = self.context.blobs.reader(digest)?;
            let mut file = NamedTempFile::new_in(self.context.scratch)?;
            for (_, len) in self.chunks() {
                let mut chunk = vec![0; len];
                reader.read_exact(&mut chunk)?;
                file.write_all(&chunk)?;
            }
            let (array, poison) = (Array::File(file.into_temp_path()), self.poison_of[&digest]);
            self.kept.insert(0, Kept { digest, array, poison });
        }
        Ok(())
    }

    /// A poisoned output must have seen two launches, or a right value could pass for poison.
    pub fn finish(mut self, arrays: &mut Vec<(Digest, Array)>) -> io::Result<OutputResult> {
        let unwritten = if self.may_be_unwritten { self.zero_unwritten()? } else { None };
        if unwritten.is_some() {
            for index in 0..self.kept.len() {
                self.kept[index].digest = self.hash(&self.kept[index].array)?;
            }
            let mut seen = HashSet::new();
            self.kept.retain(|kept| seen.insert(kept.digest));
        }
        let digests = self.stored.into_iter().chain(self.kept.iter().map(|it| it.digest)).collect();
        arrays.extend(self.kept.into_iter().map(|kept| (kept.digest, kept.array)));
        Ok(OutputResult { digests, unwritten })
    }

    /// The offset and length of each chunk. Taking one tells the agent that work goes on.
    fn chunks(&self) -> impl Iterator<Item = (u64, usize)> + use<'a> {
        let (bytes, enter) = (self.buffer.bytes(), self.context.enter);
        (0..bytes).step_by(CHUNK_BYTES as usize).map(move |offset| {
            enter(Phase::Moving);
            (offset, CHUNK_BYTES.min(bytes - offset) as usize)
        })
    }

    fn hash(&self, array: &Array) -> io::Result<Digest> {
        let mut hasher = blake3::Hasher::new();
        for (offset, len) in self.chunks() {
            hasher.update(&read(array, offset, len)?);
        }
        Ok(hasher.finalize().into())
    }

    fn zero_unwritten(&mut self) -> io::Result<Option<Unwritten>> {
        self.fetch_stored()?;
        let size = self.buffer.element.size();
        let mut unwritten = None;
        for (offset, len) in self.chunks() {
            // The offsets in this chunk of the elements that held their poison in every launch.
            let mut untouched: Vec<usize> = (0..len).step_by(size).collect();
            for kept in &self.kept {
                let bytes = read(&kept.array, offset, len)?;
                untouched.retain(|&at| is_all(&bytes[at..at + size], kept.poison));
                if untouched.is_empty() {
                    break;
                }
            }
            let Some(&first) = untouched.first() else { continue };
            let first = (offset + first as u64) / size as u64;
            unwritten.get_or_insert(Unwritten { count: 0, first }).count += untouched.len() as u64;
            for kept in &mut self.kept {
                let mut bytes = read(&kept.array, offset, len)?.into_owned();
                untouched.iter().for_each(|&at| bytes[at..at + size].fill(0));
                write(&mut kept.array, offset, &bytes)?;
            }
        }
        Ok(unwritten)
    }
}

// Files are opened for each chunk: an output can have more arrays than a process has descriptors.
fn read(array: &Array, offset: u64, len: usize) -> io::Result<Cow<'_, [u8]>> {
    match array {
        Array::Memory(bytes) => Ok(Cow::Borrowed(&bytes[offset as usize..][..len])),
        Array::File(path) => {
            let mut chunk = vec![0; len];
            File::open(path)?.read_exact_at(&mut chunk, offset)?;
            Ok(Cow::Owned(chunk))
        }
    }
}

fn write(array: &mut Array, offset: u64, chunk: &[u8]) -> io::Result<()> {
    match array {
        Array::Memory(bytes) => (&mut bytes[offset as usize..]).write_all(chunk),
        Array::File(path) => File::options().write(true).open(path)?.write_all_at(chunk, offset),
    }
}
