//! What a run leaves on its machine when it ends, is hung up on or is killed.

use std::{
    fs::{self, File},
    os::fd::OwnedFd,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use archsweep_store::Home;
use archsweep_testkit::{Background, Site, caps::capped, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use super::{RUN_BYTES, run_within, sweep};
use crate::{BINARY, case, fixtures, site, write_suite};

/// Its one program goes on until the file `go` appears.
fn waiting_site() -> Site {
    let site = Site::new(BINARY);
    let [began, go, temporary] = ["began", "go", "tmp"].map(|it| site.path(it));
    fs::create_dir(&temporary).unwrap();
    let run = format!("touch {began:?}; until test -e {go:?}; do sleep 0.05; done; echo 1");
    let program = format!("[[program]]\nname = 'p'\nrun = '{run}'\ngpu = false\ntimeout = '2m'");
    write_suite(&site, "", &program);
    site.set("TMPDIR", temporary)
}

/// Nobody reads what it prints, as after a hang-up.
fn start(site: &Site, under: &str) -> Background {
    let run = site.command("run suite.toml --reference 8.0 --json report.json");
    // The tests themselves may run under `nohup`.
    let mut command = Command::new("env");
    command.args(["--default-signal=HUP", under]);
    command.arg(run.get_program()).args(run.get_args()).current_dir(site.path(""));
    command.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let closed = || OwnedFd::from(UnixStream::pair().unwrap().0);
    let mut command = capped(command.env("RUST_LOG", "debug"), RUN_BYTES);
    let _ = fs::remove_file(site.path("began"));
    let child = command.stdin(Stdio::null()).stdout(closed()).stderr(closed()).spawn().unwrap();
    wait_until("the program has begun", || site.path("began").exists());
    child.into()
}

fn signal(running: &Background, signal: Signal) {
    kill_process(Pid::from_raw(running.id() as i32).unwrap(), signal).unwrap();
}

/// In `TMPDIR`, in its folder of builds, and in the home.
fn temporary_folders(site: &Site) -> Vec<PathBuf> {
    let builds = format!("tmp/archsweep-builds-{}", rustix::process::geteuid().as_raw());
    let parents = ["tmp", &builds, "home/blobs/scratch"].map(|it| site.path(it));
    let entries = parents.iter().flat_map(fs::read_dir).flatten().map(|it| it.unwrap().path());
    entries.filter(|it| it.is_dir() && !parents.contains(it)).collect()
}

#[test]
fn a_hang_up_keeps_a_partial_report_and_leaves_nothing() {
    let site = waiting_site();
    let running = start(&site, "env");
    signal(&running, Signal::HUP);
    let swept = site.read_report(running.finish()).expect(3, "");
    assert_eq!(swept.statuses("p"), "not_run");
    assert_eq!((site.processes(), temporary_folders(&site)), (vec![], vec![]));
}

#[test]
fn under_nohup_a_hang_up_changes_nothing() {
    let site = waiting_site();
    let running = start(&site, "nohup");
    signal(&running, Signal::HUP);
    // Long enough for it to stop, if it would.
    std::thread::sleep(Duration::from_millis(500));
    site.write("go", "");
    assert_eq!(site.read_report(running.finish()).statuses("p"), "ok");
}

#[test]
fn a_later_run_removes_the_folders_of_a_killed_one_and_not_of_a_live_one() {
    let site = waiting_site();
    let killed = start(&site, "env");
    let of_killed = temporary_folders(&site);
    drop(killed);
    wait_until("its children have ended", || site.processes().is_empty());
    assert!(of_killed.iter().any(|it| it.exists()));

    let live = start(&site, "env");
    let of_live = temporary_folders(&site);
    // The folder of a build has the same name each time.
    let is_of_build = |it: &PathBuf| it.join("tree").exists();
    assert!(of_killed.iter().all(|it| !it.exists() || is_of_build(it)), "{of_killed:?}");
    let later = start(&site, "env");
    assert!(of_live.iter().any(is_of_build) && of_live.iter().all(|it| it.exists()));
    site.write("go", "");
    assert_eq!(live.finish().code, later.finish().code);
    assert_eq!(temporary_folders(&site), Vec::<PathBuf>::new());
}

/// `days` gives each file's age.
fn age_home(site: &Site, days: impl Fn(&Path) -> u64) {
    for entry in walkdir::WalkDir::new(site.path("home")).into_iter().flatten() {
        let date = SystemTime::now() - Duration::from_secs(days(entry.path()) * 86_400);
        File::open(entry.path()).unwrap().set_modified(date).unwrap();
    }
}

#[test]
fn a_run_of_the_release_stays_whole_under_any_limit() {
    let site = Site::new(BINARY);
    site.copy(&fixtures("release"), "");
    let spare = Home::at(site.path("home")).blobs().unwrap().put(b"spare").unwrap();
    age_home(&site, |_| 2);
    let home = Home::at(site.path("home"));
    home.trim(0).unwrap();
    assert!(!home.blobs().unwrap().contains(spare));
    run_within(&site, "export latest again.archive", RUN_BYTES).expect(0, "exported");
}

#[test]
fn a_home_drops_what_it_used_longest_ago_and_keeps_its_runs() {
    let site = site().set("ARCHSWEEP_CACHE_SIZE", "2 MB");
    write_suite(&site, "toolkits = ['12.4']", &case("fill", "fill.cu"));
    let id = sweep(&site, "").report["run"]["id"].as_str().unwrap().to_owned();
    let blobs = Home::at(site.path("home")).blobs().unwrap();
    let [older, newer] = [1, 2].map(|it| blobs.put(&vec![it; 1_500_000]).unwrap());
    age_home(&site, |it| if it.ends_with(newer.to_string()) { 1 } else { 2 });
    write_suite(&site, "", "[[program]]\nname = 'p'\nrun = 'echo 1'\ngpu = false");
    sweep(&site, "");
    assert_eq!(blobs.missing(&[older, newer]), [older]);
    run_within(&site, &format!("export {id} run.archive"), RUN_BYTES).expect(0, "exported");
}
