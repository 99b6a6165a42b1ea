//! Hazards in kernels on which all GPUs agree. The GPUs are scripted, and the rest is real.

#[path = "../common/hazards.rs"]
mod common;

use std::fs;

use archsweep_loader::npy;
use archsweep_model::ElementType;
use archsweep_testkit::Site;

use self::common::{check, sweep};
use crate::scripted_fleet::{AGREEING, ScriptedFleet};

const SMALL: &str = "run suite.toml --toolkit 13.0 --case overrun";

fn edit(site: &Site, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(site.path(file)).unwrap();
    assert!(text.contains(from));
    site.write(file, text.replacen(from, to, 1));
}

#[test]
fn a_hazard_is_a_finding_with_or_without_experiments() {
    let fleet = ScriptedFleet::start("8.0 9.0", AGREEING);
    for words in ["", "--no-explain", "--explain-budget 0s"] {
        check(&sweep(&fleet.site, words));
    }
    let passed = sweep(&fleet.site, "--case sound_large --case beyond");
    passed.expect(0, "a sample of the blocks");
}

#[test]
fn a_baseline_or_waiver_accepts_a_hazard_and_no_further_one() {
    let fleet = ScriptedFleet::start("9.0", AGREEING);
    let (site, against) = (&fleet.site, format!("{SMALL} --baseline accepted.toml"));
    sweep(site, "--case overrun").expect(1, "out of bounds");
    site.run("baseline save latest accepted.toml").expect(0, "");
    site.run(&against).expect(0, "1 known");

    edit(
        site,
        "kernels.cu",
        "= tile[63 - threadIdx.x]",
        "= tile[threadIdx.x == 0 ? 66 : 63 - threadIdx.x]",
    );
    assert_eq!(site.sweep(&against).expect(1, "").words("findings", "overrun", "standing"), "new");
    let waiver = "[[waiver]]\ncase = 'overrun'\ncause = 'out_of_bounds'\nsymptom = 'hazard'\n\
                  reason = 'meant'\nuntil = 2999-01-01\n[[kernel]]";
    edit(site, "suite.toml", "[[kernel]]", waiver);
    site.run(SMALL).expect(0, "1 waived");
}

#[test]
fn a_hazard_that_a_new_toolkit_brings_blocks_the_upgrade_and_outlives_combining() {
    let fleet = ScriptedFleet::start("9.0", AGREEING);
    let site = &fleet.site;
    sweep(site, "--case sound").expect(0, "");
    edit(site, "kernels.cu", "== 63)", "== 63 && __CUDACC_VER_MAJOR__ > 12)");
    let old = site.sweep("run suite.toml --case overrun --toolkit 12.4").expect(0, "");
    site.run("baseline save latest old.toml").expect(0, "");
    site.run(&format!("{SMALL} --baseline old.toml")).expect(1, "BLOCKED");
    let id = old.report["run"]["id"].as_str().unwrap();
    let both = site.sweep(&format!("report {id} latest")).expect(1, "kernels.cu:7");
    assert_eq!(
        (both.causes("overrun"), both.axes("overrun")),
        ("out_of_bounds".into(), "toolkit".into())
    );
}

#[test]
fn a_hazard_is_not_the_cause_of_a_difference() {
    let fleet = ScriptedFleet::start("8.0 9.0", |capability| Some(capability.major));
    let swept = sweep(&fleet.site, "--case overrun --no-explain").expect(1, "");
    assert_eq!(swept.words("findings", "overrun", "symptom"), "differs hazard");
    assert_eq!(swept.causes("overrun"), "out_of_bounds unknown");
}

#[test]
fn the_check_reads_the_inputs_that_the_gpu_gets() {
    let fleet = ScriptedFleet::start("8.0 9.0", AGREEING);
    let source = "__global__ void gather(const unsigned* at, int* out) {\n\
                  __shared__ int tile[8];\n\
                  if (threadIdx.x < 8) tile[threadIdx.x] = 1;\n\
                  __syncthreads();\n\
                  if (!threadIdx.x) out[blockIdx.x] = tile[at[blockIdx.x * 64]];\n}\n";
    fleet.site.write("gather.cu", source);
    let mut cases = String::new();
    for (name, blocks, last) in [("small", 40, 8u32), ("large", 20_000, 8), ("sound", 20_000, 7)] {
        let mut words = vec![0; 64 * blocks];
        words[64 * (blocks - 1)] = last;
        let bytes = Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        let path = fleet.site.path(&format!("{name}.npy"));
        npy::write(&path, ElementType::U32, words.len() as u64, &mut &bytes[..]).unwrap();
        cases += &format!(
            "[[kernel]]\nname = '{name}'\nentry = 'gather'\nsources = ['gather.cu']\ngrid = [{blocks}]\n\
             block = [8]\nargs = [{{ name = 'at', type = 'u32', file = '{name}.npy' }}, \
             {{ name = 'out', type = 'i32', count = {blocks}, output = true }}]\n"
        );
    }
    let swept = fleet.sweep("toolkits = ['13.0']", &cases).expect(1, "gather.cu:5");
    assert_eq!(
        ["small", "large", "sound"].map(|it| swept.causes(it)),
        ["out_of_bounds", "out_of_bounds", ""]
    );
}
