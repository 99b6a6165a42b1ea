//! Hazards that no result of a GPU shows.

#[path = "../common/hazards.rs"]
mod common;

#[test]
#[ignore = "needs a GPU"]
fn a_hazard_is_found_though_all_cells_agree() {
    let (site, _gpu) = crate::gpu_site();
    for words in ["", "--no-explain"] {
        common::check(&common::sweep(&site, words));
    }
}
