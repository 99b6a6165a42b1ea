//! Finds corrupt blobs before work depends on them, while they can still be sent again.

use std::{
    collections::HashSet,
    io::{self, BufReader},
    time::{Duration, Instant},
};

use archsweep_model::Digest;
use parking_lot::{Mutex, MutexGuard};

use super::Blobs;

/// A blob that was found intact is not read again for this purpose so soon.
const TRUSTED_FOR: Duration = Duration::from_secs(600);
const MOST_TRUSTED: usize = 1 << 20;
const PIECE_BYTES: u64 = 256 << 10;

#[derive(Debug, Default)]
pub(super) struct Intact(Mutex<(Option<Instant>, HashSet<Digest>)>);

impl Intact {
    pub fn add(&self, digest: Digest) {
        self.lock().1.insert(digest);
    }

    fn lock(&self) -> MutexGuard<'_, (Option<Instant>, HashSet<Digest>)> {
        let mut known = self.0.lock();
        if known.0.is_none_or(|it| it.elapsed() > TRUSTED_FOR) || known.1.len() > MOST_TRUSTED {
            *known = (Some(Instant::now()), HashSet::new());
        }
        known
    }
}

impl Blobs {
    /// As `missing`, but it reads those that this process has not checked lately.
    pub fn missing_or_corrupt(&self, digests: &[Digest]) -> Vec<Digest> {
        let absent: HashSet<_> = self.missing(digests).into_iter().collect();
        let is_lacking = |digest: &Digest| absent.contains(digest) || !self.is_intact(*digest);
        digests.iter().copied().filter(is_lacking).collect()
    }

    fn is_intact(&self, digest: Digest) -> bool {
        // A transient blob has only just been verified on its way in.
        let is_trusted = self.claim_transient(digest) || self.0.intact.lock().1.contains(&digest);
        is_trusted || self.verify(digest)
    }

    /// Reads the blob through, which spares `missing_or_corrupt` that for a while.
    pub fn verify(&self, digest: Digest) -> bool {
        let opened = self.reader(digest).map_err(io::Error::from);
        let read = opened.and_then(|(size, bytes)| {
            let mut bytes = BufReader::with_capacity(size.min(PIECE_BYTES) as usize, bytes);
            io::copy(&mut bytes, &mut io::sink())
        });
        match &read {
            Ok(_) => self.0.intact.add(digest),
            Err(error) => tracing::warn!("{error}"),
        }
        read.is_ok()
    }
}
