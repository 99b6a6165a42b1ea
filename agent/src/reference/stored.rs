//! A large input that is read only if the kernel touches it. A snapshot has all that its launch could
//! reach, which is often far more than it uses.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use archsweep_launcher::Failure;
use archsweep_model::{Digest, Status};
use archsweep_reference::Source;
use archsweep_store::Blobs;
use parking_lot::Mutex;

/// For one launch.
pub(super) struct StoredInput {
    blobs: Blobs,
    digest: Digest,
    whole: OnceLock<Result<Vec<u8>, String>>,
    touched: Mutex<Vec<Range<usize>>>,
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Failure {
    Failure::new(Status::NotRun, format!("cannot read an input: {error}"))
}

impl StoredInput {
    pub fn new(blobs: &Blobs, digest: Digest) -> Arc<Self> {
        Arc::new(Self {
            blobs: blobs.clone(),
            digest,
            whole: OnceLock::new(),
            touched: <_>::default(),
        })
    }

    pub fn source(self: Arc<Self>, bytes: usize) -> Source {
        let fill = move |offset: u64, page: &mut [u8]| {
            let range = offset as usize..offset as usize + page.len();
            let read = || self.blobs.read(self.digest).map_err(|it| it.to_string());
            if let Some(stored) =
                self.whole.get_or_init(read).iter().find_map(|it| it.get(range.clone()))
            {
                page.copy_from_slice(stored);
                self.touched.lock().push(range);
            }
        };
        Source { bytes, fill: Arc::new(fill) }
    }

    /// All of it after the launch, given the executor's `pages`. `None` if it is as it is stored.
    pub fn changed(&self, pages: &[u8]) -> Result<Option<Vec<u8>>, Failure> {
        let Some(whole) = self.whole.get() else { return Ok(None) };
        let (whole, mut changed) = (whole.as_ref().map_err(unreadable)?, None);
        for range in
            self.touched.lock().drain(..).filter(|it| pages[it.clone()] != whole[it.clone()])
        {
            changed.get_or_insert_with(|| whole.clone())[range.clone()]
                .copy_from_slice(&pages[range]);
        }
        Ok(changed)
    }
}
