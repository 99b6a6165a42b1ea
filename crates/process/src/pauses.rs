//! Slows a run by pausing and continuing its processes, which moves its timings and nothing else.

use std::{
    collections::BTreeSet,
    sync::mpsc::{
        RecvTimeoutError, {self},
    },
    thread,
    time::{Duration, Instant},
};

use rustix::process::{
    Pid, Signal, {self},
};

use crate::listing;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// From this resolution on, short pauses cannot be relied on to move a timer.
const COARSE: Duration = ms(50);

/// Many short pauses, spread evenly so that each timed part meets some, and at most one long one.
#[derive(Debug, Clone, Copy)]
pub struct Pauses {
    count: u32,
    each: Duration,
    between: Duration,
    /// Taken halfway. It outlasts what is left of a `sleep`, which goes on while it is paused.
    long: Duration,
}

impl Pauses {
    /// For a run that takes `plain`, and whose coarsest timer counts in steps of `resolution`.
    pub fn new(plain: Duration, resolution: Duration) -> Self {
        let each = (resolution * 4).clamp(ms(2), ms(100));
        let (short, long) = match resolution < COARSE {
            true => ((plain * 2).min(plain / 4 + ms(2000)) + ms(300), Duration::ZERO),
            false => (plain / 3, plain.min(ms(5000)) + resolution.mul_f32(2.1)),
        };
        let count = (short.div_duration_f32(each) as u32).max(1);
        Self { count, each, between: plain / (count + 1), long }
    }

    /// How much longer the run takes for them.
    pub fn delay(self) -> Duration {
        self.each * self.count + self.long
    }

    /// Pauses the descendants of `keeper`, until the result is dropped.
    pub(super) fn start(self, keeper: Pid) -> Pausing {
        let (alive, ended) = mpsc::channel();
        let wait = move |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let thread = thread::spawn(move || {
            let (mut groups, mut next_look) = (BTreeSet::new(), Instant::now());
            let mut turn = 0;
            while turn < self.count && wait(self.between) {
                signal(&groups, Signal::STOP);
                let (began, stopped) = (Instant::now(), groups.clone());
                // Reading all of /proc takes long on a busy host.
                if began >= next_look {
                    groups = groups_below(keeper);
                    signal(&groups, Signal::STOP);
                    next_look = Instant::now() + began.elapsed() * 10;
                }
                if groups.is_empty() && stopped.is_empty() {
                    next_look = began;
                    continue;
                }
                wait(self.each + if turn == self.count / 2 { self.long } else { Duration::ZERO });
                signal(&(&groups | &stopped), Signal::CONT);
                turn += 1;
            }
        });
        Pausing(Some((alive, thread)))
    }
}

pub(super) struct Pausing(Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>);

impl Drop for Pausing {
    fn drop(&mut self) {
        if let Some((alive, thread)) = self.0.take() {
            drop(alive);
            let _ = thread.join();
        }
    }
}

fn signal(groups: &BTreeSet<i32>, signal: Signal) {
    for group in groups.iter().filter_map(|&it| Pid::from_raw(it)) {
        let _ = process::kill_process_group(group, signal);
    }
}

/// `timeout` and `mpirun` give their children groups of their own. A group counts only if one of
/// the descendants started it, so no other process is ever paused.
fn groups_below(keeper: Pid) -> BTreeSet<i32> {
    let all = Vec::from_iter(listing::processes());
    let below = listing::descendants(&all, keeper.as_raw_pid());
    below.into_iter().filter(|it| it.group == it.id).map(|it| it.group).collect()
}
