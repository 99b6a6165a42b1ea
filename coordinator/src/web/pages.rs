//! What a browser is given. The overview is fixed text, which its script fills from `/state`.

use std::{
    collections::HashMap,
    io::{
        Write, {self},
    },
    sync::Arc,
};

use archsweep_formats::As;
use archsweep_model::Run;
use archsweep_store::StoreError;
use axum::{
    extract::{Path, RawQuery, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse},
};
use serde_json::json;

use super::{Answer, Web, blocking, internal};

const RUNS_ON_A_PAGE: usize = 25;
const JSON: &str = "application/json";

fn framed(body: &str) -> Html<String> {
    let style = include_str!("../../page/style.css");
    Html(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>archsweep</title>
<style>{style}</style>
{body}"#
    ))
}

pub fn sign_in(why: &'static str) -> Html<String> {
    framed(&format!(include_str!("../../page/sign-in.html"), why = why))
}

pub async fn overview() -> Html<String> {
    framed(include_str!("../../page/overview.html"))
}

pub async fn script() -> impl IntoResponse {
    let kind = "text/javascript; charset=utf-8";
    ([(header::CONTENT_TYPE, kind)], include_str!("../../page/page.js"))
}

/// `find` narrows the history by id, suite or verdict, and `page` counts from 0.
pub async fn state(
    State(web): State<Arc<Web>>,
    RawQuery(query): RawQuery,
) -> Answer<impl IntoResponse> {
    let query = query.unwrap_or_default();
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let find = query.get("find").map(|it| it.trim().to_lowercase()).unwrap_or_default();
    let page = query.get("page").map_or(Ok(0), |it| it.parse::<usize>());
    let page = page.map_err(|_| (StatusCode::BAD_REQUEST, "`page` is not a number".to_owned()))?;

    // In this order a run that is sealed meanwhile is in one of the lists.
    let mut live = web.engine.run_states.live();
    let mut sealed = web.history.read().await?;
    live.retain(|run| sealed.runs.iter().all(|it| it.id != run.id));
    sealed.runs.retain(|run| {
        let texts = [run.id.as_str(), run.suite.as_str(), run.verdict.as_str()];
        texts.iter().any(|text| text.to_lowercase().contains(&find))
    });
    let pages = Vec::from_iter(sealed.runs.chunks(RUNS_ON_A_PAGE));
    let page = page.min(pages.len().saturating_sub(1));
    let agents = Vec::from_iter(web.offers().await?.into_iter().map(|it| json!({
        "host": it.host, "devices": As(it.devices), "compilers": As(it.compilers), "build_slots": it.build_slots,
    })));
    let state = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "agents": agents,
        "live": As(live),
        "sealed": As(pages.get(page).copied().unwrap_or_default().to_vec()),
        "page": page,
        "pages": pages.len(),
        "unreadable": sealed.unreadable,
        "unstored": web.engine.run_states.endings().unstored,
    });
    Ok(([(header::CONTENT_TYPE, JSON)], state.to_string()))
}

pub async fn report(
    State(web): State<Arc<Web>>,
    Path(run): Path<String>,
) -> Answer<impl IntoResponse> {
    // The report states the rest of its policy itself.
    let policy = [(header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'")];
    Ok((policy, Html(render(&web, run, archsweep_report::html).await?)))
}

pub async fn json_report(
    State(web): State<Arc<Web>>,
    Path(run): Path<String>,
) -> Answer<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, JSON)], render(&web, run, archsweep_report::json).await?))
}

async fn render(
    web: &Web,
    selector: String,
    format: fn(&Run, &mut dyn Write) -> io::Result<()>,
) -> Answer<Vec<u8>> {
    let turn = web.rendering.clone().acquire_owned().await.map_err(internal)?;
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
        format(&run, &mut bytes).map_err(internal)?;
        Ok(bytes)
    })
    .await
}
