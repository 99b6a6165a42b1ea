//! A launch at fixed addresses, whose parameters point into the middle of its regions.

use archsweep_model::Digest;

use crate::Site;

/// Runs it, and checks every cell against the answer worked out by hand.
pub fn chase(site: &Site, options: &str) {
    site.copy(&crate::cases_dir().with_file_name("regions"), "");
    let swept = site.sweep(&format!("run suite.toml {options}"));
    let right =
        [0, 100, 200, 3 * 10 + 5 + 100, 4 * 10 + 6 + 200, 9i32].map(i32::to_le_bytes).concat();
    let cells = swept.of_case("cells", "chase");
    assert!(cells.len() >= 2, "{}", swept.report);
    for cell in cells {
        assert_eq!(cell["outputs"]["both"][0], Digest::of(&right).to_string(), "{cell}");
    }
    assert!(swept.of_case("findings", "chase").is_empty(), "{}", swept.report["findings"]);
}
