//! The overview. It is fixed text, which its script fills from `/state` and `/suites`.

use std::{collections::HashMap, sync::Arc};

use archsweep_formats::As;
use archsweep_model::Digest;
use archsweep_report::RunRow;
use axum::{
    extract::{RawQuery, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse},
};
use serde_json::json;

use super::{Answer, JSON, Web, blocking, fleet, frame};

const RUNS_ON_A_PAGE: usize = 25;

pub async fn page() -> Html<String> {
    frame::signed_in(include_str!("../../page/overview.html"))
}

pub async fn script() -> impl IntoResponse {
    let parts = [
        "\"use strict\";",
        frame::SESSION_SCRIPT,
        include_str!("../../page/elements.js"),
        include_str!("../../page/suites.js"),
        include_str!("../../page/fleet.js"),
        include_str!("../../page/runs.js"),
        include_str!("../../page/main.js"),
    ];
    ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], parts.join("\n"))
}

/// `find` narrows the history to the rows that show all its words, and `page` counts from 0.
pub async fn state(
    State(web): State<Arc<Web>>,
    RawQuery(query): RawQuery,
) -> Answer<impl IntoResponse> {
    let query = query.unwrap_or_default();
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let page = query.get("page").map_or(Ok(0), |it| it.parse::<usize>());
    let page = page.map_err(|_| (StatusCode::BAD_REQUEST, "`page` is not a number".to_owned()))?;

    // In this order a run that is sealed meanwhile is in one of the lists.
    let mut live = web.engine.run_states.live();
    let (sealed, offers) = (web.history.read().await?, web.offers().await?);
    live.retain(|run| sealed.runs.iter().all(|it| it.id != run.id));
    let state = blocking(move || {
        let find = query.get("find").map_or("", String::as_str);
        let found = sealed.runs.iter().filter(|it| find.is_empty() || RunRow::of(it).shows(find));
        let found = Vec::from_iter(found);
        let pages = Vec::from_iter(found.chunks(RUNS_ON_A_PAGE));
        let page = page.min(pages.len().saturating_sub(1));
        let rows = pages.get(page).copied().unwrap_or_default().iter().map(|it| RunRow::of(it));
        let ids = String::from_iter(sealed.runs.iter().map(|it| &*it.id));
        Ok(json!({
            "version": env!("CARGO_PKG_VERSION"),
            "fleet": fleet::of(&web.engine, offers),
            "live": As(live),
            "sealed": Vec::from_iter(rows),
            // `/suites` changes only with this.
            "edition": Digest::of(ids.as_bytes()),
            "page": page,
            "pages": pages.len(),
            "unreadable": sealed.unreadable,
            "unstored": web.engine.run_states.endings().unstored,
        }))
    });
    Ok((JSON, state.await?.to_string()))
}
