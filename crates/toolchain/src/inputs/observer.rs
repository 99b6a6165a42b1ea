//! `archsweep __observe`: runs a program's build, and notes every path outside its folder that any
//! of its processes asks for.

use std::{
    env,
    ffi::{OsString, c_long},
    fs,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::{Component, Path, PathBuf},
    process::{Command, ExitCode},
    sync::Arc,
};

use Call::{Connects, Escapes, Lists, MakesLink, Paths, PathsAt, Traces};

use super::{
    Inputs, Stamps,
    trace::{
        Event, Process, {self},
    },
};

/// Within a stage's folder.
const INPUTS: &str = "inputs";
const UNOBSERVABLE: &str = "unobservable";
/// They hold nothing that lasts.
const PASSING: [&str; 12] = [
    "/proc",
    "/sys",
    "/dev/null",
    "/dev/zero",
    "/dev/tty",
    "/dev/pts",
    "/dev/random",
    "/dev/urandom",
    "/dev/fd",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
];
/// Parts of the names of the sockets that only tell users' names.
const NAME_SERVICES: [&str; 3] = ["/nscd/", "/userdb/", "/sss/pipes/"];

#[derive(Clone, Copy)]
enum Call {
    /// It takes a path at each of these places among its arguments.
    Paths(&'static [usize]),
    /// Likewise, each after the descriptor of a folder.
    PathsAt(&'static [usize]),
    MakesLink,
    Lists,
    Connects,
    /// After it, files can be reached in ways that are not followed here.
    Escapes,
    /// A process can have only one tracer.
    Traces,
}

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, PathsAt(&[1])),
    (libc::SYS_openat2, PathsAt(&[1])),
    (libc::SYS_newfstatat, PathsAt(&[1])),
    (libc::SYS_statx, PathsAt(&[1])),
    (libc::SYS_faccessat, PathsAt(&[1])),
    (libc::SYS_faccessat2, PathsAt(&[1])),
    (libc::SYS_readlinkat, PathsAt(&[1])),
    (libc::SYS_execveat, PathsAt(&[1])),
    (libc::SYS_mkdirat, PathsAt(&[1])),
    (libc::SYS_unlinkat, PathsAt(&[1])),
    (libc::SYS_renameat2, PathsAt(&[1, 3])),
    (libc::SYS_linkat, PathsAt(&[1, 3])),
    (libc::SYS_execve, Paths(&[0])),
    (libc::SYS_chdir, Paths(&[0])),
    (libc::SYS_truncate, Paths(&[0])),
    (libc::SYS_symlinkat, MakesLink),
    (libc::SYS_getdents64, Lists),
    (libc::SYS_connect, Connects),
    (libc::SYS_io_uring_setup, Escapes),
    (libc::SYS_open_by_handle_at, Escapes),
    (libc::SYS_mount, Escapes),
    (libc::SYS_chroot, Escapes),
    (libc::SYS_setns, Escapes),
    (libc::SYS_ptrace, Traces),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, Paths(&[0])),
    (libc::SYS_creat, Paths(&[0])),
    (libc::SYS_stat, Paths(&[0])),
    (libc::SYS_lstat, Paths(&[0])),
    (libc::SYS_access, Paths(&[0])),
    (libc::SYS_readlink, Paths(&[0])),
    (libc::SYS_mkdir, Paths(&[0])),
    (libc::SYS_rmdir, Paths(&[0])),
    (libc::SYS_unlink, Paths(&[0])),
    (libc::SYS_rename, Paths(&[0, 1])),
    (libc::SYS_link, Paths(&[0, 1])),
    (libc::SYS_renameat, PathsAt(&[1, 3])),
    (libc::SYS_symlink, MakesLink),
    (libc::SYS_getdents, Lists),
];
/// `renameat`, on aarch64.
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Call)] = &[(38, PathsAt(&[1, 3]))];

/// The words that go before a command.
pub(crate) fn words(helper: &Path, root: &Path) -> Vec<OsString> {
    vec![helper.into(), "__observe".into(), root.into()]
}

/// Whether the command was stopped or never started, because it cannot run while it is observed.
pub(crate) fn gave_up(root: &Path) -> bool {
    root.join(UNOBSERVABLE).exists()
}

pub(crate) fn inputs(root: &Path) -> Option<Arc<Inputs>> {
    fs::read(root.join(INPUTS)).ok().map(Inputs::of)
}

/// The body of `archsweep __observe FOLDER PROGRAM ARGUMENT...`.
///
/// # Safety
/// This process must have no other thread.
#[allow(unsafe_code)]
pub unsafe fn observe_main() -> ExitCode {
    let mut words = env::args_os().skip(2);
    let (Some(root), Some(program)) = (words.next().map(PathBuf::from), words.next()) else {
        eprintln!("__observe is for archsweep's own use");
        return ExitCode::FAILURE;
    };
    let (numbers, calls): (Vec<_>, Vec<_>) = CALLS.iter().chain(OLDER_CALLS).copied().unzip();
    let mut observer = Observer { root: &root, calls, stamps: Stamps::default(), has_links: false };
    let on = |process, event| observer.take(process, event);
    // SAFETY: the caller vouches for the threads.
    let Some(status) = (unsafe { trace::run(Command::new(program).args(words), &numbers, on) })
    else {
        let _ = fs::write(root.join(UNOBSERVABLE), "");
        return ExitCode::FAILURE;
    };
    if let Some(inputs) = observer.stamps.finish() {
        // A file that is cut short matches nothing later.
        let _ = fs::write(root.join(INPUTS), &inputs.bytes);
    }
    ExitCode::from(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8)
}

struct Observer<'a> {
    root: &'a Path,
    calls: Vec<Call>,
    stamps: Stamps,
    /// Whether a path within the folder may lead out of it.
    has_links: bool,
}

impl Observer<'_> {
    /// Whether the build can go on as it would unobserved.
    fn take(&mut self, process: Process, event: Event) -> bool {
        let followed = match event {
            Event::Call(index, arguments) => match self.calls.get(index) {
                Some(Traces) => return false,
                call => call.copied().and_then(|it| self.call(process, it, arguments)),
            },
            Event::Executed => match fs::read_link(format!("/proc/{}/exe", process.0)) {
                // A traced program does not get the rights of its owner.
                Ok(path)
                    if fs::metadata(&path)
                        .is_ok_and(|it| it.permissions().mode() & 0o6000 == 0) =>
                {
                    self.note(&path, false);
                    Some(())
                }
                _ => return false,
            },
            Event::Unknown => None,
        };
        self.stamps.is_partial |= followed.is_none();
        true
    }

    /// `None` if what it reads cannot be known.
    fn call(&mut self, process: Process, call: Call, arguments: [u64; 4]) -> Option<()> {
        let folder = |descriptor: i32| match descriptor {
            libc::AT_FDCWD => fs::read_link(format!("/proc/{}/cwd", process.0)).ok(),
            _ => fs::read_link(format!("/proc/{}/fd/{descriptor}", process.0)).ok(),
        };
        match call {
            Paths(places) | PathsAt(places) => {
                for &at in places.iter().filter(|&&at| arguments[at] != 0) {
                    let path = process.path(arguments[at])?;
                    if path.is_absolute() {
                        self.note(&path, false);
                    } else if path != Path::new("") {
                        let is_at = matches!(call, PathsAt(_));
                        let start = if is_at { arguments[at - 1] as i32 } else { libc::AT_FDCWD };
                        self.note(&folder(start)?.join(path), false);
                    }
                }
            }
            MakesLink => {
                self.has_links = true;
                let target = process.path(arguments[0])?;
                if target.is_absolute() {
                    self.note(&target, false);
                }
            }
            Lists => self.note(&folder(arguments[0] as i32)?, true),
            // The name of a local socket follows two bytes for its family.
            Connects => {
                return is_name_service(&process.path(arguments[1].checked_add(2)?)?).then_some(());
            }
            Escapes | Traces => return None,
        }
        Some(())
    }

    fn note(&mut self, path: &Path, is_listed: bool) {
        let resolved;
        let mut path = path;
        if path.starts_with(self.root)
            && (self.has_links || path.components().any(|it| it == Component::ParentDir))
        {
            resolved = resolve(path);
            path = &resolved;
        }
        // The GPUs of the moment can decide what is built.
        self.stamps.is_partial |= path.starts_with("/proc/driver");
        let is_passing = PASSING.iter().any(|it| path.starts_with(it)) || is_name_service(path);
        if is_passing || path.starts_with(self.root) {
            return;
        }
        if is_listed {
            self.stamps.add_listed(path);
        } else if !self.root.starts_with(path) {
            self.stamps.add(path);
        }
    }
}

fn is_name_service(path: &Path) -> bool {
    (path.starts_with("/run") || path.starts_with("/var"))
        && NAME_SERVICES.iter().any(|it| path.to_string_lossy().contains(it))
}

/// With links followed as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let real = |known: &Path| {
        let mut real = known.canonicalize().ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}
