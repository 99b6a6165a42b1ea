//! Caps on memory and time, so that a broken bound fails its test and spares the machine.

use std::{env, process::Command, thread};

const CPU_SECONDS: u32 = 120;
const MARK: &str = "ARCHSWEEP_TEST_IS_CAPPED";

/// `command`, of which each process may allocate `bytes`, and compute for two minutes.
pub fn capped(command: &Command, bytes: u64) -> Command {
    let mut shell = Command::new("sh");
    let script = format!("ulimit -d {} && ulimit -t {CPU_SECONDS} && exec \"$@\"", bytes >> 10);
    shell.args(["-c", &script, "sh"]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    // Each thread's stack counts.
    shell.env("TOKIO_WORKER_THREADS", "2");
    shell
}

/// Runs the calling test in a capped process, where it must pass. Within that process it gives false.
pub fn ran_again_within(bytes: u64) -> bool {
    if env::var_os(MARK).is_some() {
        return false;
    }
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--exact", thread::current().name().unwrap()]).env(MARK, "1");
    crate::Ran::from(capped(&test, bytes).output().unwrap()).expect(0, " 1 passed");
    true
}
