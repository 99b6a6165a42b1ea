//! Watches how much memory a command's processes hold.
//!
//! It looks at what is resident. The system's own limit is on addresses, of which CUDA and the
//! sanitizers reserve terabytes that they never use.

use std::{
    fs,
    path::Path,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use crate::listing::{self, Listed};

const LOOKS_APART: Duration = Duration::from_millis(100);

/// When the next list is due, and the last. All watches share it, as a busy host's takes long to read.
static LATEST: Mutex<(Option<Instant>, Vec<Listed>)> = Mutex::new((None, Vec::new()));

/// A process that holds more than its limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Excess {
    pub bytes: u64,
    pub limit: u64,
}

/// Holds one process, and each that it starts, to a limit.
pub struct MemoryWatch {
    root: i32,
    limit: u64,
    next_look: Instant,
}

impl MemoryWatch {
    pub fn new(root: u32, limit: u64) -> Self {
        Self { root: root as i32, limit, next_look: Instant::now() + LOOKS_APART }
    }

    /// Cheap enough to ask at every poll.
    pub fn excess(&mut self) -> Option<Excess> {
        let began = Instant::now();
        if began < self.next_look {
            return None;
        }
        self.next_look = began + LOOKS_APART;
        let (due, all) = &mut *LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        if due.is_none_or(|it| it <= began) {
            *all = listing::processes().collect();
            *due = Some(Instant::now() + LOOKS_APART.max(began.elapsed() * 20));
        }
        // The list only says whom to ask, since it may be old.
        let ids = listing::descendants(all, self.root).into_iter().map(|it| it.id);
        let bytes = ids.chain([self.root]).filter_map(|id| resident_bytes(id as u32)).max()?;
        (bytes > self.limit).then_some(Excess { bytes, limit: self.limit })
    }
}

/// Without mapped files, such as a linker's inputs, which the system can drop. With what has been
/// swapped out, or a process could grow for as long as there is swap.
pub fn resident_bytes(process: u32) -> Option<u64> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let kib = |name| status.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
    let [files, swapped] = ["\nRssFile:", "\nVmSwap:"].map(|it| kib(it).unwrap_or(0));
    Some((kib("\nVmRSS:")?.saturating_sub(files) + swapped) << 10)
}

/// The machine's memory, or less if a container, a unit or a Slurm job allows less.
pub fn of_machine() -> u64 {
    let info = rustix::system::sysinfo();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let installed = (info.totalram as u64).saturating_mul(info.mem_unit.into());
    allowed_by(&groups, Path::new("/sys/fs/cgroup")).map_or(installed, |it| it.min(installed))
}

/// The least limit of the control groups that are listed, and of those above them.
fn allowed_by(groups: &str, mounted: &Path) -> Option<u64> {
    let places =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("", path) => Some((path, "", "memory.max")),
            ("memory", path) => Some((path, "memory", "memory.limit_in_bytes")),
            _ => None,
        });
    let files = places.flat_map(|(path, within, name)| {
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.map(move |group| mounted.join(within).join(group).join(name))
    });
    files.filter_map(|it| fs::read_to_string(it).ok()?.trim().parse().ok()).min()
}

#[test]
fn the_tightest_control_group_counts() {
    let mounted = tempfile::tempdir().unwrap();
    for (file, limit) in [
        ("job/step/memory.max", "max\n"),
        ("job/memory.max", "4096\n"),
        ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ("memory/old/memory.limit_in_bytes", "8192\n"),
    ] {
        let file = mounted.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, limit).unwrap();
    }
    assert_eq!(allowed_by("0::/job/step\n", mounted.path()), Some(4096));
    assert_eq!(allowed_by("5:cpu:/job\n4:memory:/old\n", mounted.path()), Some(8192));
    assert_eq!(allowed_by("0::/\n", mounted.path()), None);
}
