//! The cases with known differences give what was recorded on a Hopper GPU with driver 580.

use std::collections::HashMap;

use archsweep_loader::npy;
use archsweep_testkit::{Site, Swept, cases_dir};
use sha2::{Digest, Sha256};

use crate::gpu_site;

const SWEEP: &str = "run cases/suite.toml --outputs arrays --toolkit 13.0";

/// Gives the number of cells that were checked against the record.
fn check_arrays(site: &Site, swept: &Swept) -> usize {
    let table = std::fs::read_to_string(cases_dir().join("recorded/cells.csv")).unwrap();
    let recorded: HashMap<_, _> = table.lines().filter_map(|line| line.rsplit_once(',')).collect();
    let mut checked = 0;
    for cell in swept.report["cells"].as_array().unwrap() {
        assert_eq!(cell["device"]["compute_capability"], "9.0", "the record is of a Hopper GPU");
        let key = ["case", "toolkit", "built_for", "flags"].map(|it| cell[it].as_str().unwrap());
        // The two-file case was recorded with one compiler only.
        let Some(&wanted) = recorded.get(key.join(",").as_str()) else { continue };
        let outputs = cell["outputs"].as_object().unwrap();
        let digests =
            outputs.values().next().unwrap_or_else(|| panic!("{cell}")).as_array().unwrap();
        if wanted == "flaky" {
            continue;
        }
        assert_eq!(digests.len(), 1, "{cell}");
        let file = site.path(&format!("arrays/{}.npy", digests[0].as_str().unwrap()));
        let (_, raw) = npy::read(&file).unwrap();
        assert_eq!(&hex::encode(Sha256::digest(raw))[..16], wanted, "{cell}");
        checked += 1;
    }
    checked
}

fn check_known_cases(site: &Site, options: &str) {
    site.copy_cases();
    let swept = site.sweep(&format!("{SWEEP} --toolkit 12.4 {options}")).expect(1, "max3_neg");
    println!("{}", swept.ran.stdout);
    assert_eq!(check_arrays(site, &swept), 10 * 24 + 2);
    for (case, axes) in [
        ("max3_neg", "flags target toolkit"),
        ("rot64_sub", "flags"),
        ("arch_guard", "target"),
        ("warp_sum", "flags"),
        ("fma_cross", "flags"),
        ("lto_pair", "flags"),
        ("atomic_order", "repeat"),
        ("uninit_shared", "repeat"),
        ("oob_write", ""),
    ] {
        assert_eq!(swept.axes(case), axes, "{case}");
    }
    assert_eq!(swept.statuses("oob_write"), "fault");
    assert_eq!(swept.causes("oob_write"), "out_of_bounds");
    for clean in ["saxpy", "warp_sum_ok"] {
        assert_eq!((swept.statuses(clean), swept.causes(clean)), ("ok".into(), String::new()));
    }

    let linked = site.sweep(&format!("{SWEEP} --case lto_pair {options}")).expect(1, "lto_pair");
    assert_eq!(linked.words("cells", "lto_pair", "compiler"), "nvcc");
    assert_eq!((check_arrays(site, &linked), linked.axes("lto_pair")), (2, "flags".into()));

    let again = site.sweep(&format!("{SWEEP} --toolkit 12.4 {options}"));
    assert_eq!((check_arrays(site, &again), again.compiled()), (10 * 24 + 2, 0));
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn in_one_process() {
    let (site, _gpu) = gpu_site();
    check_known_cases(&site, "");
    assert_eq!(site.processes(), [""; 0]);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn as_four_processes() {
    let (site, _gpu) = gpu_site();
    let (_coordinator, url) = site.coordinator("");
    let _builder = site.agent("builder", &url, "", "gpus = false");
    let _node = site.agent("node", &url, "", "build_slots = 0");
    check_known_cases(&site, &format!("--coordinator {url}"));
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn built_by_nvcc() {
    let (site, _gpu) = gpu_site();
    site.copy_cases();
    let swept = site.sweep(&format!("{SWEEP} --compiler nvcc")).expect(1, "max3_neg");
    assert_eq!(check_arrays(&site, &swept), 10 * 12 + 2);
}
