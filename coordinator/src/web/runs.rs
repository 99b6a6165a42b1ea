//! The page of one run: its progress while it is live, and then its report.

use std::{io, sync::Arc};

use archsweep_model::Run;
use archsweep_report::{Surroundings, escaped};
use archsweep_store::StoreError;
use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};

use super::{Answer, JSON, Web, blocking, frame, internal};
use crate::run_states::RunState;

pub async fn page(State(web): State<Arc<Web>>, Path(run): Path<String>) -> Response {
    if let Some(id) = live(&web, &run) {
        let main = format!(include_str!("../../page/live.html"), id = escaped(&id));
        return frame::signed_in(&main).into_response();
    }
    let blobs = web.engine.blobs.clone();
    let write = move |run: &Run, out: &mut Vec<u8>| {
        let opening = format!("{}<script>{}</script>", frame::NAVIGATION, frame::SESSION_SCRIPT);
        // The script asks whether the session still holds, and the form signs out.
        let allowed = "connect-src 'self'; form-action 'self'";
        archsweep_report::html_within(run, &blobs, Surroundings { opening: &opening, allowed }, out)
    };
    match render(&web, run, write).await {
        // The report states the rest of its policy itself.
        Ok(page) => ([(header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'")], Html(page))
            .into_response(),
        Err((status, why)) => {
            (status, frame::signed_in(&frame::message("No report", &why))).into_response()
        }
    }
}

pub async fn json(
    State(web): State<Arc<Web>>,
    Path(run): Path<String>,
) -> Answer<impl IntoResponse> {
    if let Some(id) = live(&web, &run) {
        return Err((StatusCode::CONFLICT, format!("run {id} has not ended yet")));
    }
    Ok((JSON, render(&web, run, |run, out| archsweep_report::json(run, out)).await?))
}

/// The id of the one live run that starts so, unless it has just been stored.
fn live(web: &Web, selector: &str) -> Option<String> {
    let wanted = selector.trim().to_ascii_lowercase();
    let ids = web.engine.run_states.live().into_iter().map(|it| it.id);
    let [id] = Vec::from_iter(ids.filter(|it| it.starts_with(&wanted))).try_into().ok()?;
    Some::<String>(id).filter(|id| !wanted.is_empty() && !web.engine.runs.path(id).exists())
}

async fn render(
    web: &Web,
    selector: String,
    write: impl FnOnce(&Run, &mut Vec<u8>) -> io::Result<()> + Send + 'static,
) -> Answer<Vec<u8>> {
    let turn = web.rendering.clone().acquire_owned().await.map_err(internal)?;
    if let Some(state) = web.engine.run_states.watch(&selector)
        && let RunState::Failed(cause) = &*state.borrow()
    {
        return Err(internal(cause));
    }
    let runs = web.engine.runs.clone();
    blocking(move || {
        let _turn = turn;
        let run = runs.resolve(&selector).and_then(|id| runs.load(&id));
        let run = run.map_err(|error| match error {
            StoreError::NoSuchRun(_) | StoreError::NoRuns | StoreError::Ambiguous { .. } => {
                (StatusCode::NOT_FOUND, error.to_string())
            }
            _ => internal(error),
        })?;
        let mut bytes = Vec::new();
        write(&run, &mut bytes).map_err(internal)?;
        Ok(bytes)
    })
    .await
}
