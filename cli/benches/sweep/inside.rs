//! A recorded run and a whole `check`, beside the plain run.

use std::{env, fs, path::Path, thread, time::Duration};

use archsweep_testkit::{Site, inside::TWO_ROUNDINGS};

use crate::{cells, common::compare};

/// Appends to a file whether the recorder was in the run, and how many nanoseconds it took.
const TIMER: &str = r#"[ -e "$BENCH_TIMES" ] || touch "$BENCH_TIMES" "$BENCH_TIMES.began"
began=$(date +%s%N); sh -c "$BENCH_RUN"; status=$?
echo "${LD_PRELOAD:+recorded} $(($(date +%s%N) - began))" >>"$BENCH_TIMES"; exit $status"#;

struct Measured {
    plain: f64,
    recorded: f64,
    whole: f64,
    /// Of archsweep's own process.
    peak_bytes: u64,
}

/// Checks the folder `app`. The whole counts from the first run on, since not every build can be cached.
fn measure(site: Site, toolkit: &str, build: &str, run: &str) -> (Site, Measured) {
    let (times, memory) = (site.path("times"), site.path("memory"));
    let site = site.set("BENCH_RUN", run).set("BENCH_TIMES", &times).set("BENCH_MEMORY", memory);
    site.write("app/timer.sh", TIMER);
    let mut command = site.command(&format!("check {toolkit} {TWO_ROUNDINGS}"));
    command.args(["--build", build, "--", "sh", "timer.sh"]).current_dir(site.path("app"));
    let (mut check, mut peak_bytes) = (command.spawn().unwrap(), 0);
    while check.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", check.id())).unwrap_or_default();
        let kib = status.split("VmHWM:").nth(1).and_then(|it| it.split_whitespace().next());
        peak_bytes = kib.map_or(peak_bytes, |it| it.parse::<u64>().unwrap() << 10);
        thread::sleep(Duration::from_millis(50));
    }
    let began = fs::metadata(site.path("times.began")).unwrap().modified().unwrap();
    let whole = began.elapsed().unwrap().as_secs_f64();
    let times = fs::read_to_string(times).unwrap();
    let seconds = |kind: &str| {
        let all = times.lines().filter_map(|it| it.strip_prefix(kind)?.parse::<f64>().ok());
        Vec::from_iter(all.map(|it| it / 1e9))
    };
    let plain = seconds(" ").into_iter().fold(f64::MAX, f64::min);
    let measured = Measured { plain, recorded: seconds("recorded ")[0], whole, peak_bytes };
    (site, measured)
}

fn own(words: &str) -> (Site, Measured) {
    let (site, toolkit) = cells::site();
    site.write("app/launches.cu", include_str!("launches.cu"));
    measure(site, &toolkit, "nvcc -O2 launches.cu -o launches", &format!("./launches {words}"))
}

pub fn launches() {
    let (_, it) = own("100000 2 4");
    compare("100,000 short launches, recorded", "s", it.recorded, "plain", it.plain);
}

pub fn memory() {
    let (site, it) = own("40 40 524288");
    let all = fs::read_to_string(site.path("memory")).unwrap();
    let all = Vec::from_iter(all.lines().map(|it| it.parse::<f64>().unwrap() / 1024.0));
    let most = all.iter().copied().fold(0.0, f64::max);
    compare("a program with 20 GiB on the device, recorded", "MiB", most, "plain", all[0]);
    println!("archsweep beside it: {} MiB", it.peak_bytes >> 20);
}

pub fn application() {
    let [Ok(folder), Ok(build), Ok(run)] = ["BENCH_DIR", "BENCH_BUILD", "BENCH_RUN"].map(env::var)
    else {
        return println!(
            "application: not measured, since BENCH_DIR, BENCH_BUILD or BENCH_RUN is not set"
        );
    };
    let (site, toolkit) = cells::site();
    site.copy(Path::new(&folder), "app");
    let (_, it) = measure(site, &toolkit, &build, &run);
    compare("the application, recorded", "s", it.recorded, "plain", it.plain);
    compare("its whole check with two flag sets", "s", it.whole, "one plain run", it.plain);
}
