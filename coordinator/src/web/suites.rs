//! What changed in each suite. It takes whole runs, so each is read once and little of it is kept.

use std::{collections::HashMap, sync::Arc};

use archsweep_judge::gate::History;
use archsweep_model::{Gap, Summary, gather};
use archsweep_report::{SuiteChanges, told_gaps};
use archsweep_store::Runs;
use axum::{extract::State, response::IntoResponse};
use serde_json::json;
use tokio::sync::Mutex;

use super::{Answer, JSON, Web, blocking};

/// Users choose the names of suites, so only those that ran last are followed.
const MOST_SUITES: usize = 20;
/// How far back a suite is read at first.
const FIRST_RUNS: usize = 60;
/// Past this many, it is read afresh.
const MOST_RUNS: usize = 2 * FIRST_RUNS;

#[derive(Default)]
pub struct Suites(Arc<Mutex<HashMap<String, Followed>>>);

#[derive(Default)]
struct Followed {
    /// The runs that were read, oldest first.
    ids: Vec<String>,
    history: History,
    /// Those of the last of them.
    gaps: Vec<Gap>,
    unreadable: usize,
}

pub async fn changes(State(web): State<Arc<Web>>) -> Answer<impl IntoResponse> {
    // Waiting here costs no thread, and ends with a request that is given up.
    let mut followed = web.suites.0.clone().lock_owned().await;
    let sealed = web.history.read().await?;
    let text = blocking(move || {
        let mut suites = gather(sealed.runs.iter().map(|it| (&it.suite, &**it)));
        let left_out = suites.split_off(suites.len().min(MOST_SUITES)).len();
        followed.retain(|name, _| suites.iter().any(|it| it.0 == name));
        let each = suites.into_iter().filter_map(|(name, mut runs)| {
            runs.reverse();
            let suite = followed.entry(name.clone()).or_default();
            suite.catch_up(&runs, &web.engine.runs);
            let is_cut = suite.ids.len() < runs.len();
            let changes = SuiteChanges::of(runs.last()?, &suite.history, &suite.gaps, is_cut);
            Some(json!({ "changes": changes, "unreadable": suite.unreadable }))
        });
        Ok(json!({ "suites": Vec::from_iter(each), "left_out": left_out }).to_string())
    });
    Ok((JSON, text.await?))
}

impl Followed {
    /// `all` are the suite's runs, oldest first.
    fn catch_up(&mut self, all: &[&Summary], store: &Runs) {
        let ids = Vec::from_iter(all.iter().map(|it| it.id.clone()));
        let start = self.ids.first().and_then(|first| ids.iter().position(|it| it == first));
        let goes_on =
            |&start: &usize| ids[start..].starts_with(&self.ids) && ids.len() - start <= MOST_RUNS;
        let next = match start.filter(goes_on) {
            Some(start) => start + self.ids.len(),
            None => {
                *self = Self::default();
                ids.len().saturating_sub(FIRST_RUNS)
            }
        };
        for id in ids.into_iter().skip(next) {
            self.gaps.clear();
            match store.load(&id) {
                Ok(run) => {
                    self.history.add(&run);
                    self.gaps = told_gaps(&run);
                }
                Err(error) => {
                    tracing::warn!("{error}");
                    self.unreadable += 1;
                }
            }
            self.ids.push(id);
        }
    }
}
