//! What archsweep may take of a machine. Every command here runs under a cap on memory and time.

mod compilers;
mod leftovers;
mod reading;

use archsweep_testkit::{Ran, Site, Swept, caps::capped};

const RUN_BYTES: u64 = 2 << 30;

fn run_within(site: &Site, words: &str, bytes: u64) -> Ran {
    capped(&site.command(words), bytes).output().unwrap().into()
}

fn sweep(site: &Site, options: &str) -> Swept {
    let words = format!("run suite.toml --reference 8.0 --timeout 5m --json report.json {options}");
    site.read_report(run_within(site, &words, RUN_BYTES))
}
