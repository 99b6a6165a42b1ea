//! The benchmarks that need no GPU. See docs/performance.md.

mod agents;
#[path = "../common/mod.rs"]
mod common;
mod groups;
mod scale;

use archsweep_testkit::Site;

use self::common::{binary, compare, cores, shell, sweep_seconds};

/// A kernel as PTX, which needs no toolkit.
const STORE: &str = "\
.version 6.0
.target sm_50
.address_size 64
.visible .entry store(.param .u32 value_param, .param .u64 out_param)
{
    .reg .u32 %value;
    .reg .u64 %out;
    ld.param.u32 %value, [value_param];
    ld.param.u64 %out, [out_param];
    st.global.u32 [%out], %value;
    ret;
}
";

/// Each case has an argument and an output of its own, so that none stands in for another.
fn site(cases: usize, words: u64) -> Site {
    let case = |number| {
        format!(
            "[[kernel]]\nname = 'store{number}'\nentry = 'store'\nsources = ['store.ptx']\n\
             grid = [1]\nblock = [1]\nargs = [{{ name = 'value', type = 'u32', value = {} }},\n\
             {{ name = 'out', type = 'u32', count = {words}, output = true }}]\n",
            number + 1
        )
    };
    let site = Site::new(&binary());
    site.write("store.ptx", STORE);
    site.write(
        "suite.toml",
        format!("name = 'bench'\n{}", String::from_iter((0..cases).map(case))),
    );
    site
}

/// Trivial cells that really run, on reference devices, beside tasks that run `true`.
fn dispatch() {
    const CASES: usize = 10_000;
    const DEVICES: [&str; 8] = ["5.0", "6.0", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0"];
    let (site, cells) = (site(CASES, 1), CASES * DEVICES.len());
    let words = format!("suite.toml --reference {}", DEVICES.join(","));
    let ours = cells as f64 / sweep_seconds(&site, &words, cells, 0);
    site.write("rivals.py", include_str!("rivals.py"));
    for (rival, tasks) in [("HyperQueue", 10_000), ("ReFrame", 100)] {
        let printed = shell(&site, &format!("python3 rivals.py {rival} {tasks} {}", cores()));
        let seconds: f64 = printed.lines().last().unwrap().parse().unwrap();
        compare("dispatch", "cells/s", ours, rival, f64::from(tasks) / seconds);
    }
}

fn main() {
    common::run_rows(&[
        ("dispatch", dispatch),
        ("groups", groups::flag_sets),
        ("scale", scale::cells),
        ("stream", scale::arrays),
    ]);
}
