//! Who is not at work, as far as the inventory does not say it. A restart forgets it.

use std::collections::{BTreeMap, VecDeque};

use archsweep_model::Time;

/// Containers come back under other names, so old ones must not pile up.
const MOST_HOSTS: usize = 100;
const REMEMBERED_MS: Time = 7 * 24 * 3600 * 1000;

#[derive(Clone, Default)]
pub struct Absences {
    /// The devices that are set aside, by UUID, with the time at which each comes back.
    pub aside: BTreeMap<String, Time>,
    /// The oldest first.
    left: VecDeque<(String, Time)>,
}

impl Absences {
    /// For an agent that has no device in the inventory.
    pub fn note_leaving(&mut self, host: &str, now: Time) {
        self.left.retain(|it| it.0 != host);
        self.left.push_back((host.to_owned(), now));
        if self.left.len() > MOST_HOSTS {
            self.left.pop_front();
        }
    }

    /// The hosts of such agents that left of late, and when. Some may be back.
    pub fn left(&self, now: Time) -> impl Iterator<Item = &(String, Time)> {
        self.left.iter().filter(move |it| now.saturating_sub(it.1) < REMEMBERED_MS)
    }
}
