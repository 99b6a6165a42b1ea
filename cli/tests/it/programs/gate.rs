//! Programs with baselines and waivers.

use std::fs;

use archsweep_store::npy::Elements;
use archsweep_testkit::{Site, sketch::floats};

use super::{RUN, script, site};
use crate::{fixtures, write_suite};

/// Has a suite, and a baseline of it in which `field` is `f32[2, 3]`.
fn stored_site(energy: &str) -> Site {
    let site = site().set("ENERGY", energy);
    site.copy(&fixtures("programs"), "");
    let field = site.path("given.npy");
    site.set("FIELD", field)
}

/// Six elements, which the baselines have with a `first` of 1.
fn give_field(site: &Site, element: &str, shape: &str, first: f32) {
    let header = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape})}}\n");
    let length = (header.len() as u16).to_le_bytes();
    let elements = floats(&[first, 2.0, 3.0, 4.0, 5.0, 6.0]);
    site.write(
        "given.npy",
        [b"\x93NUMPY\x01\0", &length[..], header.as_bytes(), &elements].concat(),
    );
}

#[test]
fn a_baseline_holds_an_array_to_its_type_and_shape() {
    let site = stored_site("1.0");
    let against = format!("{RUN} --baseline baseline-1-layouts.toml");
    give_field(&site, "<f4", "2, 3", 1.0);
    let swept = site.sweep(&format!("{against} --outputs kept")).expect(0, "1 cell compared");
    let digest = swept.report["cells"][0]["outputs"]["field"][0].as_str().unwrap();
    let kept = Elements::open(&site.path(&format!("kept/{digest}.npy"))).unwrap();
    assert_eq!(kept.shape, [2, 3]);
    site.run("baseline save latest same.toml").expect(0, "cells: 1");
    let text = |name| fs::read_to_string(site.path(name)).unwrap();
    assert!(text("same.toml").contains(r#"layouts = { field = ["f32[2, 3]"] }"#));

    let waiver =
        "case = 'heat'\ncause = 'unknown'\nwithin.abs = 9\nreason = 'r'\nuntil = 2999-01-01";
    site.write("waivers.toml", format!("[[waiver]]\n{waiver}"));
    for (element, shape, first, now) in [
        ("<f4", "3, 2", 1.0, "f32[3, 2]"),
        ("<f4", "6,", 1.25, "f32[6]"),
        ("<i4", "2, 3", 1.0, "i32[2, 3]"),
    ] {
        give_field(&site, element, shape, first);
        let swept = site.sweep(&format!("{against} --waivers waivers.toml"));
        swept.ran.expect(1, &format!("`field` was f32[2, 3], and is now {now}\n"));
        assert_eq!(swept.axes("heat"), "baseline");
        assert_eq!(swept.report["upgrades"][0]["verdict"], "blocked");
    }
    site.run("baseline save latest other.toml").expect(0, "cells: 1");
    site.run("baseline merge same.toml other.toml -o both.toml").expect(2, "other results");
}

#[test]
fn a_baseline_accepts_one_way_of_failing_and_no_other() {
    let site = site();
    let job = site.path("job.sh");
    let case =
        script("job", &format!("sh {}", job.display()), "must_match = ['PASS']\nskip_exit = 77");
    write_suite(&site, "", &case);
    let against = |text: &str| {
        site.write("job.sh", text);
        site.run(&format!("{RUN} --baseline known.txt"))
    };
    site.write("job.sh", "echo FAIL");
    site.run(RUN).expect(1, "PASS");
    site.run("baseline save latest known.txt").expect(0, "");
    against("echo FAIL").expect(0, "1 known");
    against("exit 3").expect(1, "fails in another way");
    against("echo FAIL; echo no input").expect(1, "fails in another way");

    against("echo PASS");
    site.run("baseline save latest known.txt").expect(0, "");
    against("exit 77").expect(1, "now exits with its `skip_exit`");
}

#[test]
fn an_inspection_is_no_baseline() {
    let site = site();
    let case = "[[kernel]]\nname = 'fill'\nsources = ['fill.cu']\ngrid = [1]\nblock = [1]\n\
                args = [{ name = 'out', type = 'i32', count = 1, output = true }]";
    write_suite(&site, "toolkits = ['12.4']", case);
    site.run("inspect suite.toml").expect(0, "fill");
    site.run("baseline save latest known.txt").expect(2, "is an inspection");
    assert!(!site.path("known.txt").exists());
}
