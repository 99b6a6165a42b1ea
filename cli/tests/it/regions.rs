//! Launches whose memory is a table of regions.

use std::fs;

use archsweep_model::Digest;
use archsweep_testkit::regions::chase;

use crate::site;

#[test]
fn the_executor_runs_a_launch_at_fixed_addresses() {
    let site = site();
    chase(&site, "--reference 8.0,9.0");

    let suite = fs::read_to_string(site.path("suite.toml")).unwrap();
    let changed = |from, to| {
        site.write("suite.toml", suite.replace(from, to));
        "run suite.toml --reference 8.0,9.0"
    };
    assert_eq!(
        site.sweep(changed("0x7e0004000108", "0x7e0004000114")).causes("chase"),
        "out_of_bounds"
    );
    site.run(changed("0x7e0000000200", "0x7e0000000008"))
        .expect(2, "suite.toml:18: the regions `links` and `both` overlap");
}

#[test]
fn large_inputs_come_out_whole_whether_the_kernel_changes_reads_or_ignores_them() {
    let site = site();
    site.write(
        "k.cu",
        "extern \"C\" __global__ void k(int* changed, int* read, int* ignored) {
             changed[150000] += read[299999];
             atomicAdd(changed + 299999, 1);
         }",
    );
    let mut arrays = [1, 2, 3].map(|step| Vec::from_iter((0..300_000).map(|it: i32| it * step)));
    let bytes = |array: &[i32]| Vec::from_iter(array.iter().flat_map(|it| it.to_le_bytes()));
    let head = format!("{:117}\n", "{'descr': '<i4', 'fortran_order': False, 'shape': (300000,)}");
    let names = ["changed", "read", "ignored"];
    for (name, array) in names.iter().zip(&arrays) {
        site.write(name, [b"\x93NUMPY\x01\0\x76\0", head.as_bytes(), &bytes(array)].concat());
    }
    let args =
        names.map(|it| format!("{{ name = '{it}', type = 'i32', file = '{it}', output = true }}"));
    let kernel = "name = 'k'\nsources = ['k.cu']\ngrid = [1]\nblock = [1]";
    site.write("suite.toml", format!("[[kernel]]\n{kernel}\nargs = [{}]", args.join(", ")));

    let swept = site
        .sweep("run suite.toml --toolkit 12.4 --reference 8.0,9.0")
        .expect(3, "`read` is what it was");
    arrays[0][150_000] += arrays[1][299_999];
    arrays[0][299_999] += 1;
    for (name, array) in names.iter().zip(&arrays) {
        let right = [Digest::of(&bytes(array)).to_string()];
        assert_eq!(
            swept.of_case("cells", "k")[0]["outputs"][name],
            serde_json::json!(right),
            "{name}"
        );
    }
}
