//! The name of a blob: the BLAKE3 of its bytes.

use std::{fmt, io::Read, str::FromStr};

use crate::{ParseError, serde_as_text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

/// Blobs that came from a peer, on their way into a store.
pub enum Arrival<'a> {
    /// Already verified.
    Small(&'a [&'a [u8]]),
    /// To be read to its end. Reading fails if the blob is cut short or has another digest.
    Large(Digest, &'a mut dyn Read),
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.12}")
    }
}

impl FromStr for Digest {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        blake3::Hash::from_hex(text)
            .map(Self::from)
            .map_err(|_| ParseError::new(text, "a digest of 64 hex digits"))
    }
}

serde_as_text!(Digest, { "type": "string", "pattern": "^[0-9a-f]{64}$" });
