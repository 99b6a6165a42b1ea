//! Real processes on one home: at once, killed, and out of space.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
};

use archsweep_model::Digest;
use archsweep_store::{Blobs, Home};
use tempfile::tempdir;

use crate::samples::{LARGE, bytes, files_under, run};

/// Runs one of this file's ignored tests as a process, after a line of shell.
fn child(test: &str, home: &Path, prelude: &str) -> Command {
    let mut command = Command::new("sh");
    let script = format!("{prelude} exec \"$0\" --exact processes::{test} --ignored --nocapture");
    command.arg("-c").arg(script).arg(env::current_exe().unwrap());
    command.env("ARCHSWEEP_HOME", home).env("CHILD_SEED", "0").stdout(Stdio::piped());
    command
}

/// Fails outside a child, before it could touch the user's own home.
fn child_setting() -> (u64, Home) {
    (env::var("CHILD_SEED").expect("run by another test").parse().unwrap(), Home::locate().unwrap())
}

fn value(seed: u64) -> Vec<u8> {
    bytes(seed, if seed.is_multiple_of(16) { LARGE } else { 1000 })
}

#[test]
#[ignore = "the child process of another test"]
fn put_until_killed() {
    let (first, home) = child_setting();
    for round in 0.. {
        let blobs = Blobs::open(&home.path().join("blobs")).unwrap();
        for seed in (first + round * 3..).take(3) {
            blobs.put(&value(seed)).unwrap();
            // Fails, and so ends this process, if the parent is gone.
            writeln!(std::io::stdout(), "\nput {seed}").unwrap();
            assert!(blobs.contains(Digest::of(&value(first))));
        }
    }
}

#[test]
fn nothing_acknowledged_is_lost_among_writers_that_merge_and_get_killed() {
    let (folder, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let watcher = Home::at(folder.path().into()).blobs().unwrap();
    let mut acknowledged = Vec::new();
    for round in 0..5 {
        let writers = [0, 1, 2].map(|number| {
            let seed = (round * 3 + number) * 1_000_000;
            let mut command = child("put_until_killed", folder.path(), "");
            command.env("CHILD_SEED", seed.to_string()).spawn().unwrap()
        });
        for mut writer in writers {
            let lines = BufReader::new(writer.stdout.take().unwrap()).lines();
            let mut seeds = lines.filter_map(|it| it.ok()?.strip_prefix("put ")?.parse().ok());
            for _ in 0..random.u32(5..40) {
                let seed = seeds.next().expect("the writer is alive");
                assert_eq!(watcher.read(Digest::of(&value(seed))).unwrap(), value(seed));
                acknowledged.push(seed);
            }
            writer.kill().unwrap();
            assert_eq!(writer.wait().unwrap().code(), None, "the writer failed by itself");
            acknowledged.extend(seeds);
        }
    }
    let fresh = Home::at(folder.path().into()).blobs().unwrap();
    for seed in acknowledged {
        assert_eq!(fresh.read(Digest::of(&value(seed))).unwrap(), value(seed));
    }
}

#[test]
#[ignore = "the child process of another test"]
fn write_past_the_limit() {
    let home = child_setting().1;
    let blobs = home.blobs().unwrap();
    blobs.put(b"before").unwrap();
    for size in [200_000, LARGE] {
        let message = blobs.put(&bytes(1, size)).unwrap_err().to_string();
        assert!(message.contains("File too large"), "{message}");
        assert!(!blobs.contains(Digest::of(&bytes(1, size))));
    }
    let mut writer = blobs.writer().unwrap();
    writer.write_all(&bytes(1, LARGE)).unwrap_err();
    writer.finish(Digest::of(&bytes(1, LARGE))).unwrap_err();
    blobs.put(b"after").unwrap();

    let (runs, mut long) = (home.runs().unwrap(), run("a", 0));
    runs.seal(&long).unwrap();
    long.notes[0].text = hex::encode(bytes(1, 2 * LARGE));
    let message = runs.seal(&long).unwrap_err().to_string();
    assert!(message.contains("a.run.zst: File too large"), "{message}");
}

/// A limit on file size fails a write partway, as a full disk does, and needs no root.
#[test]
fn a_failed_write_damages_nothing() {
    let folder = tempdir().unwrap();
    let mut command = child("write_past_the_limit", folder.path(), "trap '' XFSZ; ulimit -f 100;");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let home = Home::at(folder.path().into());
    let blobs = home.blobs().unwrap();
    for value in [&b"before"[..], b"after"] {
        assert_eq!(blobs.read(Digest::of(value)).unwrap(), value);
    }
    let retried = blobs.put(&bytes(1, 200_000)).unwrap();
    assert_eq!(blobs.read(retried).unwrap(), bytes(1, 200_000));
    assert_eq!(home.runs().unwrap().load("a").unwrap(), run("a", 0));
    assert!(!format!("{:?}", files_under(folder.path())).contains(".partial"));
}
