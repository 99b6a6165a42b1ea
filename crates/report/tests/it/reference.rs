//! Every report labels what ran on the CPU.

use archsweep_model::{Hazard, HazardKind, Openness, Output, SourceLine};
use archsweep_report::{json, plan, terminal};
use archsweep_testkit::sketch::{Sketch, floats};
use serde_json::{Value, json};

use crate::start;

#[test]
fn a_fleet_of_both_kinds() {
    let mut sketch = Sketch::new("solver");
    start(&mut sketch, "sum", 1, Output::default());
    sketch.ran("toolkit=12.4", &[floats(&[1.0])]);
    sketch.ran("toolkit=13.0", &[floats(&[2.0])]);
    sketch.ran("kind=reference toolkit=12.4", &[floats(&[1.0])]).outcome.kernel_mut().open =
        Some(Vec::new());
    let racy = &mut sketch.ran("kind=reference", &[floats(&[1.0])]).outcome;
    racy.kernel_mut().open = Some(vec![Openness::FloatAtomic]);
    let line = Some(SourceLine { file: "sum.cu".into(), line: 9 });
    let text = "thread 0 reads what thread 1 writes".to_owned();
    racy.hazards.push(Hazard { line, count: 31, ..Hazard::new(HazardKind::Race, &text) });
    let run = sketch.conclude();

    let printed = terminal(&run, false);
    insta::assert_snapshot!(printed);
    let mut bytes = Vec::new();
    json(&run, &mut bytes).unwrap();
    let report: Value = serde_json::from_slice(&bytes).unwrap();
    let limits = report["run"]["reference"].as_str().unwrap();
    assert!(
        printed.contains(limits) && plan(&run.results.suite, &run.results.plan).contains(limits)
    );

    let added =
        |cell: usize| ["exact", "open", "hazards"].map(|it| report["cells"][cell].get(it).cloned());
    assert_eq!(added(0), [None, None, None]);
    assert_eq!(added(2), [json!(true), json!([]), json!([])].map(Some));
    let hazard =
        json!({"kind": "race", "text": text, "line": {"file": "sum.cu", "line": 9}, "count": 31});
    assert_eq!(added(3), [json!(false), json!(["float_atomic"]), json!([hazard])].map(Some));
}
