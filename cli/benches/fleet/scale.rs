//! One real coordinator under many cells, and under large arrays.

use archsweep_model::{Launch, Value};
use archsweep_testkit::Background;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{
    agents::{Agents, Array},
    common::{compare, timed},
};

const CLASSES: usize = 100;

pub fn cells() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let (tenth, whole) = (sweep(100, 100_000), sweep(1000, 1_000_000));
    let figures = [("run", "s"), ("coordinator's memory", "MiB"), ("JSON report", "s")];
    for (index, (what, unit)) in figures.into_iter().enumerate() {
        let measure = format!("1,000 agents and 1,000,000 cells, {what}");
        compare(&measure, unit, whole[index], "a tenth of both", tenth[index]);
    }
}

fn sweep(agents: usize, cells: usize) -> [f64; 3] {
    let site = crate::site(cells / CLASSES, 1);
    let (mut coordinator, url) = site.coordinator("");
    let _builder = site.agent("builder", &url, "", "");
    let agents = Agents::join(&site, &url, agents, CLASSES, |_, launch| {
        let Value::Scalar { lanes, .. } = &launch.args[0].value else { unreachable!() };
        Array { zeros: 0, last: lanes[0] as u32 }
    });

    let (run, ran) = timed(|| site.run(&format!("run suite.toml --coordinator {url}")));
    ran.expect(0, "");
    assert!(agents.answered() >= cells, "only {} cells reached an agent", agents.answered());
    let (report, ran) = timed(|| site.run("report latest --json report.json"));
    ran.expect(0, "");
    [run, peak_mib(&mut coordinator), report]
}

pub fn arrays() {
    const WORDS: u64 = 1 << 30;
    let (tenth, whole) = (differ(WORDS / 10), differ(WORDS));
    for (index, (what, unit)) in [("run", "s"), ("coordinator's memory", "MiB")].iter().enumerate()
    {
        let measure = format!("two arrays of 4 GiB that differ, {what}");
        compare(&measure, unit, whole[index], "a tenth of the size", tenth[index]);
    }
}

/// Two GPUs disagree on the last of so many words, which the report must name.
fn differ(words: u64) -> [f64; 2] {
    let site = crate::site(1, words);
    let (mut coordinator, url) = site.coordinator("heartbeat = '1m'");
    let _builder = site.agent("builder", &url, "", "");
    let _agents = Agents::join(&site, &url, 2, 2, |number, launch: &Launch| {
        let out = launch.outputs()[0].1;
        Array { zeros: out.bytes() - 4, last: 1 + number as u32 }
    });
    let command = format!("run suite.toml --no-explain --coordinator {url}");
    let (run, swept) = timed(|| site.sweep(&command));
    let findings = swept.expect(1, "").report["findings"].to_string();
    assert!(findings.contains(&(words - 1).to_string()), "{findings}");
    [run, peak_mib(&mut coordinator)]
}

fn peak_mib(coordinator: &mut Background) -> f64 {
    coordinator.peak_bytes() as f64 / f64::from(1 << 20)
}
