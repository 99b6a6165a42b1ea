//! Launches whose memory is a table of regions.

use std::fs;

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
