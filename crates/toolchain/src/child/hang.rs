//! Tells a compiler that hangs from one that a busy machine keeps waiting.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use archsweep_model::BuildFailure;

use crate::failure::failed;

const LOOKS_APART: Duration = Duration::from_millis(200);
/// The unit of the times in `/proc`, on every machine that CUDA runs on.
const TICK: Duration = Duration::from_millis(10);

/// A compiler has hung once it has computed for the limit, or slept for as long after that has
/// passed on the clock. Time in which it waits for a processor or a disk, or is suspended, is neither.
pub(super) struct HangWatch {
    /// The child, which leads it.
    group: u32,
    limit: Duration,
    /// What a warm child had computed before.
    before: Duration,
    computed: Duration,
    slept: Duration,
    next_look: Option<Instant>,
}

impl HangWatch {
    pub fn new(group: u32, limit: Duration) -> Self {
        let before = Stat::read(format!("/proc/{group}").as_ref()).map(|it| it.computed);
        Self {
            group,
            limit,
            before: before.unwrap_or_default(),
            computed: Duration::ZERO,
            slept: Duration::ZERO,
            next_look: Instant::now().checked_add(limit),
        }
    }

    /// Cheap enough to ask at every poll.
    pub fn hang(&mut self) -> Option<BuildFailure> {
        self.next_look.filter(|it| *it <= Instant::now())?;
        let all = entries("/proc".as_ref()).filter_map(|it| Some((Stat::read(&it)?, it)));
        let all = Vec::from_iter(all.filter(|it| it.0.group == self.group));
        let computed =
            all.iter().map(|it| it.0.computed).sum::<Duration>().saturating_sub(self.before);
        let mut threads = all.iter().flat_map(|it| entries(&it.1.join("task")));
        let sleeps = threads.all(|it| Stat::read(&it).is_some_and(|it| it.sleeps));
        if sleeps && !all.is_empty() && computed == self.computed {
            self.slept += LOOKS_APART;
        }
        (self.computed, self.next_look) = (computed, Some(Instant::now() + LOOKS_APART));
        let said = || format!("the compiler was stopped after {} s", self.limit.as_secs_f32());
        (computed.max(self.slept) >= self.limit).then(|| failed(said()))
    }
}

/// Those that are named by a number.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(|it| it.file_name().to_string_lossy().parse::<u32>().is_ok()).map(|it| it.path())
}

struct Stat {
    sleeps: bool,
    group: u32,
    /// With the children that it has waited for.
    computed: Duration,
}

impl Stat {
    fn read(process: &Path) -> Option<Self> {
        let text = fs::read(process.join("stat")).ok()?;
        let text = String::from_utf8_lossy(&text);
        let fields = Vec::from_iter(text.rsplit_once(')')?.1.split_whitespace());
        let ticks =
            fields.get(11..15)?.iter().map(|it| it.parse::<u32>().ok()).sum::<Option<u32>>()?;
        let (sleeps, group) = (matches!(fields[0], "S" | "Z"), fields[2].parse().ok()?);
        Some(Self { sleeps, group, computed: TICK * ticks })
    }
}

#[test]
fn what_spins_or_sleeps_has_hung_and_what_is_kept_from_running_has_not() {
    use std::{os::unix::process::CommandExt, process::Command, thread};

    use rustix::process::{Pid, Signal, kill_process};

    let start = |script| Command::new("sh").args(["-c", script]).process_group(0).spawn().unwrap();
    let mut children = ["while :; do :; done", "exec sleep 600", "while :; do :; done"].map(start);
    kill_process(Pid::from_child(&children[2]), Signal::STOP).unwrap();
    let mut watches = children.each_ref().map(|it| HangWatch::new(it.id(), LOOKS_APART));
    let mut have_hung = [false; 3];
    for round in 0..1000 {
        thread::sleep(LOOKS_APART / 2);
        have_hung
            .iter_mut()
            .zip(&mut watches)
            .for_each(|(it, watch)| *it |= watch.hang().is_some());
        if round > 6 && have_hung[..2] == [true; 2] {
            break;
        }
    }
    children.iter_mut().for_each(|it| drop((it.kill(), it.wait())));
    assert_eq!(have_hung, [true, true, false]);
}
