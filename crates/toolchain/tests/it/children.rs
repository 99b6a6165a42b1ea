//! A compiler's process can be reused, lost or stopped without harm to the next build.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use archsweep_model::Status;
use archsweep_testkit::{full_toolkit, toolkit};
use archsweep_toolchain::{Search, Toolchain};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// A toolchain whose children write their ids to `pids` in `folder`.
fn watched(folder: &Path, toolkit: PathBuf) -> Toolchain {
    let search = search(&[toolkit]);
    // Once this has probed the compilers, discovery starts no child.
    Toolchain::discover(&search);
    let helper = folder.join("helper");
    let pids = folder.join("pids");
    write_script(&helper, &format!("echo $$ >> {pids:?}\nexec {:?} \"$@\"", search.helper));
    Toolchain::discover(&Search { helper, ..search })
}

fn pids(file: &Path) -> Vec<i32> {
    fs::read_to_string(file).unwrap_or_default().lines().map(|it| it.parse().unwrap()).collect()
}

fn wait_until(done: impl Fn() -> bool) {
    for _ in 0..6000 {
        if done() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

fn is_gone(pid: i32) -> bool {
    let Ok(status) = fs::read_to_string(format!("/proc/{pid}/status")) else { return true };
    status.contains("State:\tZ") && status.contains("Threads:\t1\n")
}

fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

/// A build whose host compiler writes its id to `hung`, and then never ends.
fn hanging(folder: &Path) -> (Job, PathBuf) {
    let (host, hung) = (folder.join("gcc"), folder.join("hung"));
    write_script(&host, &format!("echo $$ > {hung:?}\nexec sleep 600"));
    (Job::new(PLAIN).by(NVCC).flags(&["-ccbin", host.to_str().unwrap()]), hung)
}

#[test]
fn a_child_stays_warm_is_replaced_when_lost_and_ends_with_the_toolchain() {
    let folder = tempfile::tempdir().unwrap();
    let toolchain = watched(folder.path(), toolkit("12.4"));
    let children = || pids(&folder.path().join("pids"));
    let build = |source| Job::new(source).by(NVRTC_12).attempt(&toolchain, &|| false);
    let first = thread::scope(|scope| scope.spawn(|| build(PLAIN)).join().unwrap().unwrap());
    assert_eq!(build("?").unwrap_err().status, Status::BuildFailed);
    assert_eq!(children().len(), 1);

    signal(children()[0], Signal::KILL);
    wait_until(|| is_gone(children()[0]));
    assert_eq!(build(PLAIN).unwrap(), first);
    drop(toolchain);
    assert!(is_gone(children()[1]));
}

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn cancelling_ends_all_that_nvcc_started() {
        let folder = tempfile::tempdir().unwrap();
        let (job, hung) = hanging(folder.path());
        let failure = job.attempt(&ALL, &|| !pids(&hung).is_empty()).unwrap_err();
        assert_eq!(
            (failure.status, &*failure.message),
            (Status::NotRun, "the build was cancelled")
        );
        wait_until(|| is_gone(pids(&hung)[0]));
        Job::new(PLAIN).by(NVCC).build();
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_crash_fails_only_its_own_build() {
        let folder = tempfile::tempdir().unwrap();
        let toolchain = watched(folder.path(), full_toolkit("13.0"));
        let (job, hung) = hanging(folder.path());
        // It answers what is asked of it before the source is compiled.
        let script = format!("case $* in *k.cu*) echo $$ > {hung:?}; exec sleep 600;; esac");
        write_script(&folder.path().join("gcc"), &format!("{script}\nexec gcc \"$@\""));
        let failure = thread::scope(|scope| {
            let build = scope.spawn(|| job.attempt(&toolchain, &|| false).unwrap_err());
            wait_until(|| !pids(&hung).is_empty());
            signal(pids(&folder.path().join("pids"))[0], Signal::ABORT);
            build.join().unwrap()
        });
        assert_eq!(failure.status, Status::BuildFailed);
        assert_says(&failure.message, &["crashed", "SIGABRT"]);
        wait_until(|| is_gone(pids(&hung)[0]));
        Job::new(PLAIN).by(NVCC).attempt(&toolchain, &|| false).unwrap();
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn compilers_end_when_their_parent_is_killed() {
        let folder = tempfile::tempdir().unwrap();
        let (_, hung) = hanging(folder.path());
        let mut parent = std::process::Command::new(search(&[]).helper)
            .arg("discover")
            .arg(full_toolkit("13.0"))
            .env("NVCC_CCBIN", folder.path().join("gcc"))
            .env("TMPDIR", folder.path())
            .spawn()
            .unwrap();
        wait_until(|| !pids(&hung).is_empty());
        parent.kill().unwrap();
        parent.wait().unwrap();
        wait_until(|| is_gone(pids(&hung)[0]));
    }
}
