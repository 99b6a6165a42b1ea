//! The state of each run as clients may see it, which they read without asking the scheduler.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use archsweep_model::{Progress, Run, Summary, Verdict};
use parking_lot::Mutex;
use tokio::sync::watch;

/// Ended runs stay for a while: a quick one ends before its client begins to watch, and why a run
/// could not be stored is known nowhere else.
const ENDED_KEPT: usize = 256;

#[derive(Debug, Clone)]
pub enum RunState {
    /// Not yet durable.
    Submitted,
    Live(Progress),
    Sealed(Summary),
    /// A step of a hunt has ended, which counts as no verdict and is stored nowhere else.
    Searched(Arc<Run>),
    Failed(String),
}

impl RunState {
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Sealed(_) | Self::Searched(_) | Self::Failed(_))
    }
}

#[derive(Clone, Default)]
pub struct RunStates(Arc<Mutex<Runs>>);

#[derive(Default)]
struct Runs {
    states: BTreeMap<String, watch::Sender<RunState>>,
    /// Oldest first.
    ended: VecDeque<String>,
    /// Apart from `ended`, which a hunt would otherwise empty in seconds.
    searched: VecDeque<String>,
    endings: Endings,
}

/// How the runs have ended since the coordinator started.
#[derive(Clone, Default)]
pub struct Endings {
    pub sealed: BTreeMap<Verdict, u64>,
    pub unstored: u64,
}

impl RunStates {
    /// Makes a place for a new run, unless `limit` runs are live.
    pub fn admit(&self, id: &str, limit: usize) -> Option<watch::Receiver<RunState>> {
        let mut runs = self.0.lock();
        (runs.states.len() - runs.ended.len() - runs.searched.len() < limit)
            .then(|| runs.state(id).subscribe())
    }

    /// The first ending of a run is final.
    pub fn post(&self, id: &str, state: RunState) {
        let mut runs = self.0.lock();
        let (sender, is_ending) = (runs.state(id), state.has_ended());
        if sender.borrow().has_ended() {
            return;
        }
        sender.send_replace(state.clone());
        let is_search = matches!(state, RunState::Searched(_));
        match state {
            RunState::Sealed(run) => *runs.endings.sealed.entry(run.verdict).or_default() += 1,
            RunState::Failed(_) => runs.endings.unstored += 1,
            RunState::Submitted | RunState::Live(_) | RunState::Searched(_) => {}
        }
        let ended = if is_search { &mut runs.searched } else { &mut runs.ended };
        if is_ending {
            ended.push_back(id.to_owned());
        }
        if ended.len() > ENDED_KEPT
            && let Some(oldest) = ended.pop_front()
        {
            runs.states.remove(&oldest);
        }
    }

    /// A step of a hunt that has ended, of which only the summary then stays. Its small allocations lie scattered
    /// among those of its time, and would keep many times their size resident.
    pub fn take_searched(&self, id: &str) -> Option<Arc<Run>> {
        let runs = self.0.lock();
        let state = runs.states.get(id)?;
        let RunState::Searched(run) = state.borrow().clone() else { return None };
        state.send_replace(RunState::Sealed(run.summary.clone()));
        Some(run)
    }

    pub fn watch(&self, id: &str) -> Option<watch::Receiver<RunState>> {
        self.0.lock().states.get(id).map(watch::Sender::subscribe)
    }

    /// Oldest first.
    pub fn live(&self) -> Vec<Progress> {
        let progress = |state: &watch::Sender<RunState>| match &*state.borrow() {
            RunState::Live(progress) => Some(progress.clone()),
            _ => None,
        };
        let mut live: Vec<_> = self.0.lock().states.values().filter_map(progress).collect();
        live.sort_by_key(|progress| progress.started_ms);
        live
    }

    /// Of the runs that could not be stored, the id of the newest and the cause.
    pub fn last_unstored(&self) -> Option<(String, String)> {
        self.0.lock().states.iter().rev().find_map(|(id, state)| match &*state.borrow() {
            RunState::Failed(cause) => Some((id.clone(), cause.clone())),
            _ => None,
        })
    }

    pub fn endings(&self) -> Endings {
        self.0.lock().endings.clone()
    }
}

impl Runs {
    fn state(&mut self, id: &str) -> &watch::Sender<RunState> {
        self.states.entry(id.to_owned()).or_insert_with(|| watch::Sender::new(RunState::Submitted))
    }
}
