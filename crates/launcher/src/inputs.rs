//! The start values of buffers. They are cached on the host, where no stray write can reach them.
//!
//! A large one stays where it is on the device for as long as its digest shows that it is unchanged.
//! The snapshots of a program share most of their memory, so the device keeps copies of that instead.

use std::{
    collections::HashMap,
    io::{
        Read, {self},
    },
};

use archsweep_model::{Digest, ElementType, Init, Random, Status};
use archsweep_store::Blobs;

use crate::{Area, Failure, Machine, layout::Slot, transfer::Mover};

/// A larger input is made afresh for every launch, chunk by chunk.
const CACHED_INPUT_BYTES: u64 = 128 << 20;
const CACHE_BYTES: u64 = 512 << 20;
/// Small inputs are cheap to make again, and a hunt brings an endless stream of them.
const SMALL_INPUT_BYTES: u64 = 512 << 10;
const SMALL_CACHE_BYTES: u64 = 8 << 20;
/// Charged for each entry, so that tiny inputs cannot pile up for ever.
const ENTRY_BYTES: u64 = 256;

#[derive(Default)]
pub struct Inputs {
    cache: HashMap<(Init, ElementType, u64), Vec<u8>>,
    bytes: u64,
    /// The part of `bytes` that is of small inputs.
    small_bytes: u64,
    /// Of the large inputs that the host made.
    digests: HashMap<(Init, ElementType, u64), Digest>,
}

impl Inputs {
    /// Gives the buffer its start value, or `poison` if it has none.
    pub(super) fn restore(
        &mut self,
        slot: &Slot,
        poison: u8,
        blobs: &Blobs,
        mover: &mut Mover<impl Machine>,
    ) -> Result<(), Failure> {
        let key = (slot.buffer.init, slot.buffer.element, slot.buffer.count);
        let len = slot.data.len;
        let stored = if let Init::Blob(digest) = key.0 { Some(digest) } else { None };
        let known = stored.or_else(|| self.digests.get(&key).copied()).filter(|_| slot.is_large());
        if let Some(digest) = known
            && mover.has_or_recalls(slot.data, digest)?
        {
            return Ok(());
        }
        if !self.cache.contains_key(&key) {
            let mut source = match slot.buffer.init {
                Init::Poison => return mover.fill(slot.data, poison),
                Init::Fill(0) => return mover.fill(slot.data, 0),
                Init::Fill(bits) => Source::Fill(bits),
                Init::Random(random) => Source::Random(random),
                Init::Blob(digest) => {
                    let (size, reader) = blobs.reader(digest).map_err(|it| unreadable(slot, it))?;
                    if size != len {
                        let reason =
                            format!("`{}` takes {len} bytes, but its input has {size}", slot.name);
                        return Err(Failure::new(Status::LaunchFailed, reason));
                    }
                    Source::Blob(reader)
                }
            };
            let mut hasher = (slot.is_large() && known.is_none()).then(blake3::Hasher::new);
            let mut produce = |offset, chunk: &mut [u8]| -> Result<(), Failure> {
                source.produce(slot, offset, chunk).map_err(|error| unreadable(slot, error))?;
                if let Some(hasher) = &mut hasher {
                    hasher.update(chunk);
                }
                Ok(())
            };
            if let Some(digest) = known.filter(|_| slot.data.area == Area::Fixed) {
                mover.write(slot.data, produce)?;
                return mover.keep(slot.data, digest);
            } else if len > CACHED_INPUT_BYTES {
                mover.write(slot.data, produce)?;
            } else {
                self.make_room(len);
                let mut bytes = vec![0; len as usize];
                produce(0, &mut bytes)?;
                self.insert(key, bytes);
            }
            self.digests.extend(hasher.map(|it| (key, Digest::from(it.finalize()))));
        }
        let Some(bytes) = self.cache.get(&key) else { return Ok(()) };
        mover.write(slot.data, |offset, chunk| {
            chunk.copy_from_slice(&bytes[offset as usize..][..chunk.len()]);
            Ok(())
        })
    }

    fn make_room(&mut self, len: u64) {
        if self.small_bytes > SMALL_CACHE_BYTES {
            self.cache.retain(|_, it| it.len() as u64 > SMALL_INPUT_BYTES);
            self.bytes -= std::mem::take(&mut self.small_bytes);
        }
        if self.bytes + len > CACHE_BYTES {
            *self = Self::default();
        }
    }

    fn insert(&mut self, key: (Init, ElementType, u64), bytes: Vec<u8>) {
        let len = bytes.len() as u64;
        self.bytes += len + ENTRY_BYTES;
        self.small_bytes += if len <= SMALL_INPUT_BYTES { len + ENTRY_BYTES } else { 0 };
        self.cache.insert(key, bytes);
    }
}

fn unreadable(slot: &Slot, error: impl std::fmt::Display) -> Failure {
    Failure::new(Status::NotRun, format!("cannot read the input of `{}`: {error}", slot.name))
}

enum Source {
    Fill(u64),
    Random(Random),
    Blob(Box<dyn Read + Send>),
}

impl Source {
    /// Chunks must be asked for in order.
    fn produce(&mut self, slot: &Slot, offset: u64, chunk: &mut [u8]) -> io::Result<()> {
        let element = slot.buffer.element;
        match self {
            Self::Fill(bits) => {
                let value = &bits.to_le_bytes()[..element.size()];
                chunk.chunks_exact_mut(value.len()).for_each(|it| it.copy_from_slice(value));
            }
            Self::Random(random) => random.fill(element, offset / element.size() as u64, chunk),
            Self::Blob(reader) => reader.read_exact(chunk)?,
        }
        Ok(())
    }
}

#[test]
fn a_stream_of_small_inputs_neither_piles_up_nor_displaces_a_large_one() {
    let (mut inputs, key) = (Inputs::default(), |bits| (Init::Fill(bits), ElementType::U8, 0));
    for (bits, len) in [(0, 1 << 20)].into_iter().chain((1..20_000).map(|it| (it, 50_000))) {
        inputs.make_room(len);
        inputs.insert(key(bits), vec![0; len as usize]);
        assert!(inputs.cache.len() < 200 && inputs.cache.contains_key(&key(0)));
    }
}
