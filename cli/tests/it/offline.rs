//! Toolkits for a machine with no network.

use std::fs::File;

use archsweep_testkit::Site;

const BINARY: &str = env!("CARGO_BIN_EXE_archsweep");

#[test]
fn a_downloaded_toolkit_installs_without_pip_and_a_cut_one_does_not() {
    archsweep_testkit::toolkit("11.8");
    let online = Site::new(BINARY);
    online.run("toolkit download 11.8 kits").expect(0, "cuda-11.8-");
    let install = |version: &str| {
        format!("toolkit install {version} --from {}", online.path("kits").display())
    };
    let offline = |name: &str| {
        Site::new(BINARY).set("ARCHSWEEP_TOOLKITS", online.path(name)).set("PIP_NO_INDEX", "1")
    };

    let node = offline("node");
    node.run(&install("12.4")).expect(2, "toolkit download");
    node.run(&install("11.8")).expect(0, "toolkit 11.8 is in");
    node.run("toolkit list").expect(0, "11.8.89");

    let file = online.path(&format!("kits/cuda-11.8-{}.tar", std::env::consts::ARCH));
    File::options().write(true).open(file).unwrap().set_len(1_000_001).unwrap();
    offline("other").run(&install("11.8")).expect(2, "failed to unpack");
    assert!(!online.path("other/11.8").exists());
}
