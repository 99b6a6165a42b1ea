//! What both benchmarks do: choose rows, time commands and print figures.

use std::{process::Command, time::Instant};

use archsweep_testkit::Site;

/// Cargo's build, unless `BENCH_BINARY` names another by its full path.
pub fn binary() -> String {
    std::env::var("BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_archsweep").to_owned())
}

/// Runs the rows that the command line names, or all of them.
pub fn run_rows(rows: &[(&str, fn())]) {
    let named: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let names: Vec<_> = rows.iter().map(|row| row.0).collect();
    assert!(named.iter().all(|it| names.contains(&it.as_str())), "the rows are {names:?}");
    println!("{} cores", cores());
    for (name, row) in rows {
        if named.is_empty() || named.iter().any(|it| it == name) {
            row();
        }
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

pub fn compare(measure: &str, unit: &str, ours: f64, baseline: &str, theirs: f64) {
    let ratio = ours / theirs;
    println!("{measure}: {ours:.2} {unit}; {baseline}: {theirs:.2} {unit}; ratio {ratio:.2}");
}

/// Runs a script in the site's folder, and gives what it printed.
pub fn shell(site: &Site, script: &str) -> String {
    let ran = Command::new("sh").args(["-c", script]).current_dir(site.path("")).output().unwrap();
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(ran.status.success(), "{script}\n{stdout}{stderr}");
    stdout
}

/// The seconds that a whole `run` takes. Exactly so many cells must run and builds be compiled: a
/// cell that an identical one answered does not count.
pub fn sweep_seconds(site: &Site, words: &str, cells: usize, builds: usize) -> f64 {
    let (seconds, ran) = timed(|| site.run(&format!("run {words}")));
    // A case with one cell has nothing to compare with, which makes a sweep incomplete.
    assert!(matches!(ran.code, Some(0 | 3)), "{ran:#?}");
    let swept = site.sweep("report latest");
    let all = swept.report["cells"].as_array().unwrap();
    let really_ran = all.iter().filter(|it| it["status"] == "ok" && it["same_as"].is_null());
    assert_eq!((really_ran.count(), swept.compiled()), (cells, builds as u64), "{ran:#?}");
    seconds
}
