//! Seeded rounds of `kill -9` and broken connections, after each of which the client that waited
//! must have the cells and findings of an undisturbed run.

mod fleet;
mod proxy;

use std::{thread::sleep, time::Duration};

use archsweep_model::Progress;
use archsweep_testkit::{Background, Swept, wait_until};
use serde_json::Value;

use self::fleet::{DEVICES, Fleet};
use crate::{case, write_suite};

/// Long enough on a reference device for a fault to fall within it.
const KERNEL: &str = "__global__ void fill(int* out) {
    unsigned x = threadIdx.x + blockDim.x;
    for (int i = 0; i < 4000; i++) x = x * 1664525u + (x >> 7) + SALT;
#if __CUDA_ARCH__ >= 800 && SALT == 1
    x += 1;
#endif
    out[threadIdx.x] = x;
}
";

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |it| it.parse().unwrap())
}

/// The first case differs between the devices. `round` makes one case's builds new each time.
fn start_run(fleet: &Fleet, round: u64) -> Background {
    fleet.site.write("mix.cu", KERNEL);
    fleet.site.write("new.cu", format!("{KERNEL}// {round}\n"));
    let case = |salt| {
        let source = if salt == 2 { "new.cu" } else { "mix.cu" };
        format!("{}options = ['-DSALT={salt}']\n", case(&format!("mix{salt}"), source))
    };
    write_suite(&fleet.site, "toolkits = ['12.4']", &String::from_iter((1..=6).map(case)));
    let _ = std::fs::remove_file(fleet.site.path("report.json"));
    let url = &fleet.proxies[2].url;
    fleet.site.start(&format!("run suite.toml {DEVICES} --json report.json --coordinator {url}"))
}

/// What a report says, less the ids, hosts and times.
fn essence(fleet: &Fleet, mut client: Background) -> Vec<String> {
    wait_until("the run ends", || client.has_ended());
    let Swept { report, .. } = fleet.site.read_report(client.finish()).expect(1, "mix1");
    let lines = |list: &str, keys: &[&str]| {
        let line =
            |it: &Value| Vec::from_iter(keys.iter().map(|&key| it[key].to_string())).join(" ");
        Vec::from_iter(report[list].as_array().unwrap().iter().map(line))
    };
    let mut lines = [
        lines("cells", &["case", "built_for", "status", "reason", "outputs"]),
        lines("findings", &["case", "axes", "cause"]),
    ]
    .concat();
    lines.sort();
    lines
}

fn done(progress: &Progress) -> u64 {
    progress.builds_done + progress.cells_done + progress.experiments_done
}

#[test]
fn kills_and_broken_connections_change_no_result() {
    let (rounds, seed) = (setting("ARCHSWEEP_FAULT_ROUNDS", 4), setting("ARCHSWEEP_FAULT_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut fleet = Fleet::start();
    let undisturbed = essence(&fleet, start_run(&fleet, 0));
    assert_eq!(undisturbed.iter().filter(|it| it.contains("\"ok\"")).count(), 12);
    assert!(undisturbed.concat().contains("arch_path"), "{undisturbed:#?}");

    let (mut kills_mid_run, mut workers) = (0, 0);
    for round in 1..=rounds {
        // A client that is cut off while it submits reports that, so it must first be let in.
        wait_until("the last stall is over", || {
            let runs = format!("runs --coordinator {}", fleet.proxies[2].url);
            fleet.site.run(&runs).code == Some(0)
        });
        let client = start_run(&fleet, round);
        let strike_after = random.u64(1..20);
        wait_until("the run is under way", || {
            let (live, sealed) = fleet.runs();
            sealed.len() as u64 > round || live.iter().any(|it| done(it) >= strike_after)
        });
        let (before, _) = fleet.runs();
        kills_mid_run += before.len() as u64;
        match round % 3 {
            0 => workers += fleet.kill_workers(),
            1 => fleet.kill_agent(random.usize(..2)),
            _ => fleet.kill_coordinator(),
        }
        for (before, after) in before.iter().zip(fleet.runs().0) {
            assert!(done(&after) >= done(before), "round {round} lost what was acknowledged");
        }
        sleep(Duration::from_millis(random.u64(..100)));
        let proxy = &fleet.proxies[random.usize(..3)];
        match round % 2 {
            0 => proxy.cut(),
            _ => proxy.stall(Duration::from_millis(random.u64(100..1500))),
        }
        assert_eq!(essence(&fleet, client), undisturbed, "round {round} of seed {seed}");
        let (live, sealed) = fleet.runs();
        assert_eq!((live.len(), sealed.len() as u64), (0, round + 1));
    }
    println!("{rounds} rounds, {kills_mid_run} with the kill in mid-run; {workers} workers killed");
    assert!(kills_mid_run * 2 >= rounds && (rounds < 3 || workers > 0));
}
