//! Reads many arrays side by side, in bounded memory and with few of them open.

use std::{
    collections::HashMap,
    io::{
        Read, {self},
    },
};

use archsweep_model::{Arrays, Buffer, Digest};

/// Well below the usual limit of 1,024 open files.
const MOST_OPEN: usize = 128;
/// Of one array, when all stay open.
const CHUNK_BYTES: usize = 256 << 10;
/// Of all arrays together. Large, since those that cannot stay open are reopened for each window.
const WINDOW_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[error("array {digest:.12} cannot be read: {source}")]
pub(super) struct Unreadable {
    digest: Digest,
    source: io::Error,
}

/// The same stretch of every array.
pub(super) struct Window<'a> {
    pub first: u64,
    pub len: usize,
    pub arrays: &'a [Vec<u8>],
}

impl Window<'_> {
    /// Whether all arrays have the same bytes here.
    pub fn is_uniform(&self) -> bool {
        self.arrays.iter().skip(1).all(|it| *it == self.arrays[0])
    }
}

/// The arrays to read, each once however often it is added.
#[derive(Default)]
pub(super) struct Lockstep {
    digests: Vec<Digest>,
    places: HashMap<Digest, usize>,
}

impl Lockstep {
    /// Gives the array's place in `Window::arrays`.
    pub fn add(&mut self, digest: Digest) -> usize {
        *self.places.entry(digest).or_insert_with(|| {
            self.digests.push(digest);
            self.digests.len() - 1
        })
    }

    pub fn add_all(&mut self, digests: &[Digest]) -> Vec<usize> {
        digests.iter().map(|&digest| self.add(digest)).collect()
    }

    /// Reads every array to its very end, which is where a store verifies it.
    pub fn scan(
        &self,
        source: &dyn Arrays,
        buffer: &Buffer,
        mut visit: impl FnMut(Window),
    ) -> Result<(), Unreadable> {
        let size = buffer.element.size();
        let step = match self.digests.len() {
            0 => return Ok(()),
            1..=MOST_OPEN => CHUNK_BYTES / size,
            many => (WINDOW_BYTES / many / size).clamp(1, CHUNK_BYTES),
        };
        let mut open: Vec<Option<Box<dyn Read>>> = self.digests.iter().map(|_| None).collect();
        let mut arrays = vec![Vec::new(); self.digests.len()];
        for first in (0..buffer.count.max(1)).step_by(step) {
            let len = (buffer.count - first).min(step as u64) as usize;
            let is_last = first + len as u64 == buffer.count;
            for (place, &digest) in self.digests.iter().enumerate() {
                let mut read = || {
                    let mut reader = match open[place].take() {
                        Some(reader) => reader,
                        None if first == 0 => source.open(digest)?,
                        None => source.open_at(digest, first * size as u64)?,
                    };
                    arrays[place].resize(len * size, 0);
                    reader.read_exact(&mut arrays[place])?;
                    if is_last && reader.read(&mut [0])? != 0 {
                        return Err(io::Error::other("it is longer than the output"));
                    }
                    open[place] = (!is_last && place < MOST_OPEN).then_some(reader);
                    Ok(())
                };
                read().map_err(|source| Unreadable { digest, source })?;
            }
            visit(Window { first, len, arrays: &arrays });
        }
        Ok(())
    }
}
