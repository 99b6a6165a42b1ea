//! The JSON report.

use std::io;

use archsweep_report::json;
use serde_json::Value;

use crate::troubled;

#[test]
fn format_1() {
    let mut bytes = Vec::new();
    json(&troubled().conclude(), &mut bytes).unwrap();
    let mut report: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(report["cells"].as_array().unwrap().len(), 12);
    // A cell that did not build and one that ran show every field.
    report["cells"] = Value::from([0, 5].map(|cell| report["cells"][cell].clone()));
    insta::assert_snapshot!(format!("{report:#}"));
}

#[test]
fn a_full_disk_is_an_error() {
    let error = json(&troubled().conclude(), &mut &mut [0u8; 100][..]).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}
