//! Both ends of `Runs.Submit`.

use std::{mem, time::Duration};

use archsweep_model::{suite::Suite, time::millis};
use serde::{Deserialize, Serialize};
use tokio_stream::{Stream, StreamExt};
use tonic::Status;

use crate::{WireError, limits::BATCH_BYTES, suite_document, v1};

/// GPU time for the experiments of a run that sets none.
pub const EXPLAIN_BUDGET: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, PartialEq)]
pub struct Submission {
    /// Not yet validated.
    pub suite: Suite,
    pub terms: Terms,
}

/// What a run may spend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    #[serde(default)]
    pub timeout_ms: Option<u64>,
    /// GPU time for all its experiments. With `None` it looks for no cause.
    #[serde(default)]
    pub explain_budget_ms: Option<u64>,
}

impl Terms {
    pub fn new(timeout: Option<Duration>, explain_budget: Option<Duration>) -> Self {
        Self { timeout_ms: timeout.map(millis), explain_budget_ms: explain_budget.map(millis) }
    }

    fn of(first: &v1::SubmitPart) -> Self {
        let budget = first.explain_budget_ms.unwrap_or(millis(EXPLAIN_BUDGET));
        let explain_budget_ms = (!first.no_explain).then_some(budget);
        Self { timeout_ms: first.timeout_ms, explain_budget_ms }
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self::new(None, Some(EXPLAIN_BUDGET))
    }
}

/// The messages that submit a suite.
pub fn parts(suite: &Suite, terms: Terms) -> Result<Vec<v1::SubmitPart>, WireError> {
    let document = suite_document::encode(suite);
    suite_document::check_size(document.len())?;
    let Terms { timeout_ms, explain_budget_ms } = terms;
    let no_explain = explain_budget_ms.is_none();
    let mut first = v1::SubmitPart { document: vec![], timeout_ms, no_explain, explain_budget_ms };
    let part = |it: &[u8]| v1::SubmitPart { document: it.to_vec(), ..mem::take(&mut first) };
    Ok(document.chunks(BATCH_BYTES).map(part).collect())
}

/// Reads a submission, and refuses it as soon as it passes the limit.
pub async fn receive(
    mut parts: impl Stream<Item = Result<v1::SubmitPart, Status>> + Unpin,
) -> Result<Submission, Status> {
    let (mut document, mut terms) = (Vec::new(), None);
    while let Some(part) = parts.try_next().await? {
        suite_document::check_size(document.len() + part.document.len())?;
        terms.get_or_insert(Terms::of(&part));
        document.extend(part.document);
    }
    let suite = tokio::task::spawn_blocking(move || suite_document::decode(&document))
        .await
        .map_err(|error| Status::internal(error.to_string()))??;
    Ok(Submission { suite, terms: terms.unwrap_or_default() })
}
