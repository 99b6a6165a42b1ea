//! Cases that bring PTX or machine code, beside the toolkits, targets and flags that are named.

use crate::{case, site, write_suite};

const PTX: &str = ".version 7.8\n.target sm_75\n.address_size 64\n\
    .visible .entry fill(.param .u64 out) {\n.reg .u32 %i;\n.reg .u64 %p, %q;\n\
    ld.param.u64 %p, [out];\nmov.u32 %i, %tid.x;\nmul.wide.u32 %q, %i, 4;\nadd.u64 %p, %p, %q;\n\
    st.global.u32 [%p], %i;\nret;\n}\n";

#[test]
fn ptx_is_assembled_by_each_toolkit_with_the_flags_that_apply() {
    let site = site();
    site.write("k.ptx", PTX);
    let matrix = "toolkits = ['12.4', '13.0']\ntargets = ['native', 'compute_80']\n\
                  flags = { default = [], slow = ['-Xptxas=-O0'] }";
    write_suite(&site, matrix, &case("k", "k.ptx"));
    let swept = site.sweep("run suite.toml --reference 9.0").expect(0, "");
    let cells = swept.of_case("cells", "k");
    let assembled = cells.iter().filter(|it| it["resources"]["registers"].as_u64() > Some(0));
    assert_eq!(
        Vec::from_iter(assembled.map(|it| &it["toolkit"])),
        ["12.4", "12.4", "13.0", "13.0"]
    );
    assert_eq!((cells.len(), swept.statuses("k")), (6, "ok".to_owned()));

    write_suite(
        &site,
        "toolkits = ['12.4']\nflags = { a = ['-Xptxas=--absent'] }",
        &case("k", "k.ptx"),
    );
    assert_eq!(site.sweep("run suite.toml --reference 9.0").statuses("k"), "build_failed");
}

#[test]
fn a_flag_that_cannot_reach_ptx_leaves_the_run_incomplete() {
    let site = site();
    site.write("k.ptx", PTX);
    for toolkits in ["", "toolkits = ['12.4']"] {
        let matrix = format!("{toolkits}\nflags = {{ default = [], fast = ['--use_fast_math'] }}");
        write_suite(&site, &matrix, &case("k", "k.ptx"));
        let swept = site.sweep("run suite.toml --reference 8.0,9.0");
        assert_eq!(
            swept.expect(3, "`--use_fast_math` cannot apply").statuses("k"),
            "ok unsupported"
        );
    }
}
