//! Wherever the reference executor calls a result exact, a GPU gave the same bits.

#[path = "../common/corpus.rs"]
mod record;

use std::collections::BTreeMap;

use archsweep_testkit::Site;
use serde_json::Value;

use crate::site;

/// The cells that are not exact, and why. All the others must be.
const INEXACT: &str = include_str!("../../../testdata/corpus/inexact.csv");

/// The words under `key`, in order and joined by spaces.
fn words(cell: &Value, key: &str, word: fn(&Value) -> &Value) -> String {
    let all = cell[key].as_array().unwrap().iter().map(|it| word(it).as_str().unwrap());
    Vec::from_iter(all).join(" ")
}

fn check(site: &Site, cell: &Value, recorded: &BTreeMap<String, String>) -> Result<(), String> {
    let key = record::key(cell);
    let listed = INEXACT.lines().find_map(|line| line.strip_prefix(&key)?.strip_prefix(','));
    if cell["status"] == "not_run" && listed.is_some() && listed == cell["reason"].as_str() {
        return Ok(());
    }
    let digest = record::result(site, cell)?;
    // NVIDIA's `pow` shifts past the width too.
    let shifts_widely = cell["case"] == "shifts" || cell["case"] == "powers_f64";
    // The conversions, and NVIDIA's math functions, cast floats that do not fit.
    let casts = |file: &Value| {
        file.as_str().is_none_or(|it| it.starts_with("convert/") || it.starts_with("math/"))
    };
    let is_meant = |hazard: &Value| match hazard["kind"].as_str() {
        Some("wide_shift") => shifts_widely,
        Some("float_to_integer") => casts(&hazard["line"]["file"]),
        _ => false,
    };
    if !cell["hazards"].as_array().unwrap().iter().all(is_meant) {
        return Err(format!("has the hazards {}", cell["hazards"]));
    }
    let open = words(cell, "open", |it| it);
    if open != listed.unwrap_or_default() || cell["exact"] != open.is_empty() {
        return Err(format!("is left open by [{open}], and inexact.csv has {listed:?}"));
    }
    // The optimised cubins of this case are miscompiled: see docs/internals/conformance.md.
    let judge = match cell["case"] == "narrow_compare" {
        true => key.replace(",default", ",debug"),
        false => key,
    };
    if open.is_empty() && recorded[&judge] != digest {
        return Err(format!("gives {digest}, and the GPU gave {}", recorded[&judge]));
    }
    Ok(())
}

/// Gives the number of cells that ran.
fn replay(options: &str) -> usize {
    let (site, recorded) = (site(), record::recorded());
    let swept = record::sweep(&site, &format!("--reference 9.0 {options}"));
    let cells = swept.report["cells"].as_array().unwrap();
    let faults = cells.iter().filter_map(|cell| {
        Some(format!("{} {}", record::key(cell), check(&site, cell, &recorded).err()?))
    });
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "{} of {} cells:\n{}", faults.len(), cells.len(), faults.join("\n"));
    cells.len()
}

#[test]
fn one_toolkit_gives_what_is_recorded() {
    assert_eq!(replay("--toolkit 12.4"), record::recorded().len() / 2);
}

#[test]
#[ignore = "slow, and 12.4 runs the same kernels"]
fn the_other_toolkit_gives_what_is_recorded() {
    assert_eq!(replay("--toolkit 13.0"), record::recorded().len() / 2);
}
