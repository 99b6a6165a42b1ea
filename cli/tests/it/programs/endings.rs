//! The ways in which a run goes wrong, none of which may leave anything behind.

use std::{fs, os::unix::fs::PermissionsExt};

use archsweep_testkit::wait_until;

use super::{RUN, expect_cells, leftovers, script, site, sweep};
use crate::write_suite;

const FORKS: &str = "setsid sh -c 'sleep 600 & sleep 600' & sleep 600 &";

#[test]
fn each_ending_has_a_clear_result() {
    let site = site();
    site.write("old/result.txt", "from an earlier run");
    let file = "dir = 'old'\noutputs = [{ name = 'r', file = 'result.txt' }]";
    let ignores = "outputs = [{ name = 'stdout', ignore = ['^took'] }]";
    let raw = "outputs = [{ name = 'r', file = 'r', type = 'f32' }]";
    let table = [
        ("hangs", &*format!("{FORKS} sleep 600"), "timeout = '1s'", "timeout", "not end within 1s"),
        ("forks", &format!("{FORKS} echo done"), "", "ok", ""),
        ("status", "echo no mesh >&2; exit 3", "", "fault", "status 3, not status 0\n> no mesh"),
        ("wanted status", "echo 1; exit 3", "expect_exit = 3", "ok", ""),
        ("in a pipe", "./absent | tee log", "outputs = []", "fault", "status 127"),
        ("earlier", "false\necho 1", "", "fault", "`false` on line 1 exited with status 1"),
        ("wanted early", "false; echo 1; exit 1", "expect_exit = 1", "fault", "`false` on line 1"),
        ("wanted in a pipe", "(echo 1; exit 3) | cat", "expect_exit = 3", "ok", ""),
        ("reads enough", "yes | head -n 3", "", "ok", ""),
        ("skips early", "(exit 77) | cat; echo 1", "skip_exit = 77", "unsupported", "`skip_exit`"),
        ("skips", "exit 77", "skip_exit = 77", "unsupported", "its `skip_exit`"),
        ("crashes", "kill -SEGV $$", "", "fault", "SIGSEGV"),
        ("no pass", "echo FAIL", "must_match = ['^PASS$']", "fault", "matches `^PASS$`"),
        ("forbidden", "echo 1; echo a NaN >&2", "must_not_match = '(?i)nan'", "fault", "`NaN`"),
        ("stale file", "true", file, "fault", "did not write result.txt"),
        ("all ignored", "echo took 3", ignores, "fault", "leave nothing to compare"),
        ("silent", "true", "", "fault", "it is empty"),
        ("ragged", "printf abcde >r", raw, "fault", "5 bytes are not whole elements of f32"),
        ("locks", "mkdir d; touch d/f; chmod 0 d; pwd", "", "ok", ""),
    ];
    let mut cases = Vec::from_iter(table.iter().map(|it| script(it.0, it.1, it.2)));
    cases.push("[[program]]\nname = 'on a GPU'\nrun = 'echo 1'\n".to_owned());
    let swept = sweep(&site, "", &cases).expect(1, "");
    for (case, _, _, status, words) in table {
        expect_cells(&swept, case, status, words);
        let is_finding = ["fault", "timeout"].contains(&status);
        assert_eq!(swept.of_case("findings", case).len(), usize::from(is_finding), "{case}");
    }
    expect_cells(&swept, "on a GPU", "not_run", "needs a GPU");
}

#[test]
fn names_with_spaces_quotes_and_dollars_stay_names() {
    let (site, odd) = (site(), "it's \"$HOME\" `x`");
    let tool = format!("{odd}/{odd}/my tool");
    site.write(&tool, "#!/bin/sh\ncat -- \"$ODD.in\" >\"$ODD.out\"\n");
    fs::set_permissions(site.path(&tool), fs::Permissions::from_mode(0o755)).unwrap();
    site.write(&format!("{odd}/{odd}/{odd}.in"), "42\n");
    site.write("right.txt", "42\r\n");
    let keys = format!(
        "dir = {odd:?}\nworkdir = {odd:?}\nenv = {{ ODD = {odd:?} }}\n\
         outputs = [{{ name = {odd:?}, file = {:?}, expected = 'right.txt' }}]",
        format!("{odd}.out")
    );
    let swept = sweep(&site, "", &[script(odd, "'./my tool'", &keys)]).expect(0, "");
    assert_eq!(swept.statuses(odd), "ok");
}

#[test]
fn an_interrupt_and_a_killed_agent_leave_nothing_behind() {
    let site = site();
    write_suite(&site, "", &script("hangs", &format!("{FORKS} sleep 601"), ""));
    let has_begun = || site.processes().iter().any(|it| it.starts_with("sleep 601"));
    let run = site.start(RUN);
    wait_until("the program runs", has_begun);
    run.interrupt();
    assert_eq!(leftovers(&site), [""; 0]);

    let run = site.start(RUN);
    wait_until("the program runs again", has_begun);
    drop(run);
    let is_of_program = |it: &String| it.contains("sleep") || it.contains("archsweep-builds");
    wait_until("all is gone", || !leftovers(&site).iter().any(is_of_program));
}

#[test]
fn mistakes_in_a_program_name_their_line() {
    let site = site();
    for (keys, words) in [
        ("must_mach = 'x'", "suite.toml:8: unknown key `must_mach`; did you mean `must_match`?"),
        ("must_match = ['(']", "suite.toml:8: `(` is not a regular expression: unclosed group"),
        ("dir = 'absent'", "suite.toml:8: absent: No such file"),
        ("build = 'make'", "`build` needs `dir`"),
        ("workdir = '../up'", "must be a path within the program's folder"),
        ("skip_exit = 0", "name the same status"),
        ("kernels.budget = 8", "suite.toml:8: `budget` must be a size with its unit"),
        ("kernels.tolerance.rel = 5", "1, which is 100%"),
        ("outputs = [{ name = 'a', file = 'a.npy', ignore = 'x' }]", "`ignore` is for text"),
        (
            "outputs = [{ name = 'a', file = 'a.npy', type = 'f32' }]",
            "suite.toml:8: `type` is for a raw file",
        ),
        ("outputs = [{ name = 'a' }, { name = 'a' }]", "more than one output is named `a`"),
    ] {
        write_suite(&site, "", &script("bad", "true", keys));
        site.run(RUN).expect(2, words);
    }
    write_suite(&site, "", "[[program]]\nname = 'p'\nrun = 'true'\nkernels.tolerance.rel = -0.5");
    site.run(RUN).expect(2, "finite and not negative");
}

#[test]
fn a_command_that_is_not_found_is_told_as_that() {
    let swept = sweep(&site(), "", &[script("typo", "ap --steps 10", "")]);
    swept.ran.expect(1, "The shell does not find a command.");
}
