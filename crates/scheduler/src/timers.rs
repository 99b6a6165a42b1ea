//! Things to look at again at a given time.

use std::collections::BTreeSet;

use archsweep_model::Time;

pub struct Timers<T>(BTreeSet<(Time, T)>);

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<T: Ord> Timers<T> {
    pub fn set(&mut self, when: Time, what: T) {
        self.0.insert((when, what));
    }

    pub fn next(&self) -> Option<Time> {
        self.0.first().map(|(when, _)| *when)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        self.next().filter(|&when| when <= now)?;
        self.0.pop_first().map(|(_, what)| what)
    }
}
