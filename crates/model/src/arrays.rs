//! Where arrays and texts are read from, by digest.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    hash::{Hash, Hasher},
    io::{
        Read, {self},
    },
};

use parking_lot::Mutex;

use crate::Digest;

/// Where comparing reads arrays from. They are streams, since one may exceed the host's memory.
pub trait Arrays: Sync {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>>;

    /// Opens an array at a byte offset. Used when there are too many to keep open, so a source
    /// that can seek should.
    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut reader = self.open(digest)?;
        io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
        Ok(reader)
    }

    /// Where to keep what took a reading of arrays, if anywhere.
    fn memo(&self) -> Option<&Memo> {
        None
    }
}

/// Answers by their questions. Every round of experiments asks the same of the same arrays.
#[derive(Default)]
pub struct Memo(Mutex<HashMap<Vec<u8>, Box<dyn Any + Send>>>);

/// The bytes that a value gives a hasher.
struct Question(Vec<u8>);

impl Hasher for Question {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// What `work` gives, or gave for this question before. An error is not kept.
pub fn remembered<T: Clone + Send + 'static, E>(
    arrays: &dyn Arrays,
    question: impl Hash,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let (Some(Memo(answers)), mut key) = (arrays.memo(), Question(Vec::new())) else {
        return work();
    };
    (TypeId::of::<T>(), question).hash(&mut key);
    if let Some(known) = answers.lock().get(&key.0).and_then(|it| it.downcast_ref::<T>()) {
        return Ok(known.clone());
    }
    work().inspect(|it| drop(answers.lock().insert(key.0, Box::new(it.clone()))))
}
