//! Runs the conformance corpus, and reads its results in the terms of its record.

use std::collections::BTreeMap;

use archsweep_loader::npy;
use archsweep_model::ElementType;
use archsweep_testkit::{Site, Swept, cases_dir};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn sweep(site: &Site, options: &str) -> Swept {
    let suite = cases_dir().with_file_name("corpus/suite.toml");
    let words =
        format!("run --compiler nvrtc --no-explain --outputs arrays --json report.json {options}");
    site.read_report(site.command(&words).arg(suite).output().unwrap().into())
}

/// What a GPU gave, by [`key`].
pub fn recorded() -> BTreeMap<String, String> {
    let table = std::fs::read_to_string(cases_dir().with_file_name("corpus/recorded.csv")).unwrap();
    let rows = table.lines().skip(1).map(|line| line.rsplit_once(',').unwrap());
    rows.map(|(key, digest)| (key.to_owned(), digest.to_owned())).collect()
}

pub fn key(cell: &Value) -> String {
    ["case", "toolkit", "flags"].map(|it| cell[it].as_str().unwrap()).join(",")
}

/// A digest of all the cell's outputs with every NaN made alike, or else why there is none.
pub fn result(site: &Site, cell: &Value) -> Result<String, String> {
    if cell["status"] != "ok" {
        return Err(format!("{}: {}", cell["status"], cell["reason"]));
    }
    let outputs: BTreeMap<_, _> = cell["outputs"].as_object().unwrap().iter().collect();
    let mut hasher = Sha256::new();
    for (name, digests) in outputs {
        let [Value::String(digest)] = &digests.as_array().unwrap()[..] else {
            return Err(format!("`{name}` varies between repeats"));
        };
        let (element, mut raw) = npy::read(&site.path(&format!("arrays/{digest}.npy"))).unwrap();
        level_nans(element, &mut raw);
        hasher.update(raw);
    }
    Ok(hex::encode(&hasher.finalize()[..8]))
}

fn level_nans(element: ElementType, raw: &mut [u8]) {
    let infinity = match element {
        ElementType::F16 => 0x7C00,
        ElementType::Bf16 => 0x7F80,
        ElementType::F32 => f32::INFINITY.to_bits().into(),
        ElementType::F64 => f64::INFINITY.to_bits(),
        _ => return,
    };
    let magnitude = u64::MAX >> (65 - 8 * element.size());
    for value in raw.chunks_exact_mut(element.size()) {
        let mut bits = [0; 8];
        bits[..value.len()].copy_from_slice(value);
        if u64::from_le_bytes(bits) & magnitude > infinity {
            value.fill(0xFF);
        }
    }
}
