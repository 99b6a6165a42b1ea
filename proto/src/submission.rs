//! Both ends of `Runs.Submit`.

use std::mem;

use archsweep_formats::suite_document;
use archsweep_model::{EXPLAIN_BUDGET, Suite, millis};
use tokio_stream::{Stream, StreamExt};
use tonic::Status;

use crate::{
    WireError,
    limits::{BATCH_BYTES, DOCUMENT_BYTES},
    v1,
};

/// The messages that submit a suite.
pub fn parts(suite: &Suite) -> Result<Vec<v1::SubmitPart>, WireError> {
    let document = suite_document::encode(suite);
    check_size(document.len())?;
    let (timeout_ms, explain_budget_ms) =
        (suite.request.timeout_ms, suite.request.explain_budget_ms);
    let no_explain = explain_budget_ms.is_none();
    let mut first = v1::SubmitPart { document: vec![], timeout_ms, no_explain, explain_budget_ms };
    let part = |it: &[u8]| v1::SubmitPart { document: it.to_vec(), ..mem::take(&mut first) };
    Ok(document.chunks(BATCH_BYTES).map(part).collect())
}

/// Reads a suite, which is not yet validated. One past the limit is refused as soon as it passes it.
pub async fn receive(
    mut parts: impl Stream<Item = Result<v1::SubmitPart, Status>> + Unpin,
) -> Result<Suite, Status> {
    let mut first = parts.try_next().await?.unwrap_or_default();
    let mut document = mem::take(&mut first.document);
    while let Some(part) = parts.try_next().await? {
        check_size(document.len() + part.document.len())?;
        document.extend(part.document);
    }
    let decoded = tokio::task::spawn_blocking(move || suite_document::decode(&document)).await;
    let decoded = decoded.map_err(|error| Status::internal(error.to_string()))?;
    let mut suite = decoded.map_err(WireError::Document)?;
    let budget_ms = first.explain_budget_ms.unwrap_or(millis(EXPLAIN_BUDGET));
    suite.request.explain_budget_ms = (!first.no_explain).then_some(budget_ms);
    suite.request.timeout_ms = first.timeout_ms;
    Ok(suite)
}

fn check_size(bytes: usize) -> Result<(), WireError> {
    if bytes > DOCUMENT_BYTES {
        let limit = DOCUMENT_BYTES >> 20;
        return Err(WireError::Document(format!(
            "with its baseline it has {bytes} bytes or more, and the limit is {limit} MiB; divide \
             the suite, or select cases with --case"
        )));
    }
    Ok(())
}
