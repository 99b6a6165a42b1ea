//! Brings the blobs that work needs into the agent's store.

use std::collections::HashMap;

use archsweep_model::Digest;
use archsweep_proto::{
    Connection,
    transfer::{
        TransferError, {self},
    },
};
use archsweep_store::Blobs;
use tokio::{sync::Mutex, task::spawn_blocking};

use super::Broken;

pub(crate) struct Fetcher {
    freight: Connection,
    blobs: Blobs,
    /// One download at a time, so that eight devices do not fetch one input eight times.
    turn: Mutex<()>,
}

/// The blobs that could not be had, each with the reason.
#[derive(Default)]
pub(crate) struct Lacking(HashMap<Digest, String>);

impl Lacking {
    /// Why work that needs these blobs cannot run, if it cannot.
    pub fn reason(&self, mut needed: impl Iterator<Item = Digest>) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let (digest, cause) = needed.find_map(|digest| self.0.get_key_value(&digest))?;
        Some(format!("the agent could not fetch blob {digest:.12}: {cause}"))
    }
}

impl Fetcher {
    pub fn new(freight: Connection, blobs: Blobs) -> Self {
        Self { freight, blobs, turn: Mutex::new(()) }
    }

    /// Fetches, in one call, those of these blobs that the store lacks or has damaged.
    pub async fn fetch(&self, digests: Vec<Digest>) -> Result<Lacking, Broken> {
        self.fetch_into(&self.blobs, digests).await
    }

    /// As `fetch`, for work of which some is transient. `needed` gives the blobs of either part.
    pub async fn fetch_both(
        &self,
        needed: impl Fn(bool) -> Vec<Digest>,
    ) -> Result<Lacking, Broken> {
        let mut lacking = self.fetch(needed(false)).await?;
        lacking.0.extend(self.fetch_into(&self.blobs.transient(), needed(true)).await?.0);
        Ok(lacking)
    }

    async fn fetch_into(&self, blobs: &Blobs, digests: Vec<Digest>) -> Result<Lacking, Broken> {
        let absent = Self::absent(blobs, digests).await?;
        if absent.is_empty() {
            return Ok(Lacking::default());
        }
        let _turn = self.turn.lock().await;
        let absent = Self::absent(blobs, absent).await?;
        match transfer::download(&self.freight, &absent, blobs.keeper()).await {
            Ok(lost) => Ok(Lacking(lost.into_iter().map(|it| (it.digest, it.reason)).collect())),
            Err(TransferError::Store(error)) => {
                let absent = Self::absent(blobs, absent).await?;
                Ok(Lacking(absent.into_iter().map(|it| (it, error.to_string())).collect()))
            }
            Err(error) => Err(Broken(format!("fetching blobs failed: {error}"))),
        }
    }

    async fn absent(blobs: &Blobs, digests: Vec<Digest>) -> Result<Vec<Digest>, Broken> {
        if digests.is_empty() {
            return Ok(digests);
        }
        let blobs = blobs.clone();
        spawn_blocking(move || blobs.missing_or_corrupt(&digests))
            .await
            .map_err(|it| Broken(it.to_string()))
    }
}
