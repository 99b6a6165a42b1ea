//! Crates depend downwards only, in the order of `docs/architecture.md`.

use std::{fs, path::Path};

/// Lowest first. A crate may use those of earlier layers, and none of its own.
const LAYERS: [&str; 10] = [
    "nvcc-flags ptx recorder",
    "model",
    "formats image process reference slurm text",
    "compare generate proto scripted-driver store suite toolchain",
    "canary judge launcher",
    "cuda explain loader report",
    "agent client scheduler starter",
    "coordinator hunt repro",
    "cli",
    "testkit",
];

/// These decide what a run means, and reach no crate that does I/O.
const PURE: [&str; 11] = [
    "nvcc-flags",
    "ptx",
    "model",
    "reference",
    "formats",
    "text",
    "compare",
    "generate",
    "suite",
    "judge",
    "explain",
];

#[test]
fn every_crate_has_its_layer_and_uses_only_lower_ones() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let layer = |name: &str| {
        let layer = LAYERS.iter().position(|it| it.split(' ').any(|it| it == name));
        layer.unwrap_or_else(|| panic!("`{name}` has no layer"))
    };
    let folders = [root.to_owned(), root.join("crates")].map(|it| fs::read_dir(it).unwrap());
    let mut seen = 0;
    for folder in folders.into_iter().flatten().map(|it| it.unwrap()) {
        let Ok(manifest) = fs::read_to_string(folder.path().join("Cargo.toml")) else { continue };
        let name = folder.file_name().into_string().unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let used =
            manifest.get("dependencies").into_iter().flat_map(|it| it.as_table().unwrap().keys());
        for used in used.filter_map(|it| it.strip_prefix("archsweep-")) {
            assert!(layer(used) < layer(&name), "`{name}` must not use `{used}`");
            assert!(
                !PURE.contains(&&*name) || PURE.contains(&used),
                "`{name}` is pure, and `{used}` is not"
            );
        }
        seen += 1;
    }
    assert_eq!(seen, LAYERS.iter().flat_map(|it| it.split(' ')).count());
}
