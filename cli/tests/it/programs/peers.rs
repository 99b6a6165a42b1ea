//! What a program is kept from: other archsweeps in the same `TMPDIR`, and archsweep's secrets.

use std::fs;

use archsweep_testkit::{Background, Site, wait_until};
use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

use super::{RUN, script, site};
use crate::write_suite;

/// Notes its shell's parent, which is its keeper, and waits to be let go. Then it reads its folder.
fn waiting_program(site: &Site) {
    site.write("app/data", "42\n");
    let marks = site.path("").display().to_string();
    let run = format!(
        "cd {marks}; n=first; [ -e first ] && n=second; echo $PPID >$n.new; mv $n.new $n\n\
         until [ -e $n.go ]; do sleep 0.05; done; cat \"$OLDPWD/data\""
    );
    write_suite(
        site,
        "repeats = 1",
        &script("waits", &run, "dir = 'app'\nmust_match = '42'\noutputs = []"),
    );
}

/// The run, and the keeper of its program.
fn start(site: &Site, mark: &str) -> (Background, u32) {
    let run = site.start(RUN);
    wait_until("its program runs", || site.path(mark).exists());
    (run, fs::read_to_string(site.path(mark)).unwrap().trim().parse().unwrap())
}

fn signal(id: u32, signal: Signal) {
    kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
}

#[test]
fn a_suspended_run_holds_no_other_up() {
    let site = site();
    waiting_program(&site);
    let (first, _) = start(&site, "first");
    signal(first.id(), Signal::STOP);
    let (second, _) = start(&site, "second");
    site.write("second.go", "");
    second.finish().expect(0, "");
    site.write("first.go", "");
    signal(first.id(), Signal::CONT);
    first.finish().expect(0, "");
}

#[test]
fn clearing_up_after_a_killed_run_spares_the_next() {
    let site = site();
    waiting_program(&site);
    let (first, keeper) = start(&site, "first");
    // As on a busy machine, the keeper learns of its agent's death late. It is adopted here, since
    // the system hangs up on a stopped process that has no parent left in its session.
    signal(keeper, Signal::STOP);
    set_child_subreaper(Some(getpid())).unwrap();
    drop(first);
    set_child_subreaper(None).unwrap();
    let (second, _) = start(&site, "second");
    signal(keeper, Signal::CONT);
    let keepers = || site.processes().iter().filter(|it| it.contains("__keep")).count();
    wait_until("the first keeper has gone", || keepers() == 1);
    site.write("second.go", "");
    second.finish().expect(0, "");
}

#[test]
fn a_program_sees_no_secret_in_its_own_variables_or_those_of_its_parents() {
    let site = site();
    let secret = "a-token-that-is-long-enough";
    site.write("token", secret);
    let file = site.path("token");
    let site = site.set("ARCHSWEEP_TOKEN", secret).set("ARCHSWEEP_TOKEN_FILE", file);
    let site = site.set("FROM_CI", format!("Bearer {secret}")).set("HARMLESS", "kept");
    let agent = "$(cut -d ' ' -f 4 /proc/$PPID/stat)";
    let run = format!("env; cat /proc/$PPID/environ /proc/{agent}/environ | tr '\\0' '\\n'");
    let keys = "must_match = '^HARMLESS=kept'\nmust_not_match = ['long-enough', '_FILE=.*token']\noutputs = []";
    write_suite(&site, "", &script("looks", &run, keys));
    site.run(RUN).expect(0, "");
}
