//! How fast the page of a large run opens and filters, beside a plain table of the same cells.

use std::{fmt::Write, fs, path::Path};

use archsweep_model::{ElementType, Output};
use archsweep_testkit::{
    python,
    sketch::{Sketch, floats},
    succeed,
};

fn main() {
    let (mut sketch, mut table) = (Sketch::new("fleet"), "<!doctype html><table>".to_owned());
    for case in 0..1000 {
        sketch.case(&format!("case{case}"), &[("out", ElementType::F32, 1, Output::default())]);
        write!(table, "<tr><th>case{case}").unwrap();
        for cc in ["7.5", "8.0", "8.6", "8.9", "9.0"] {
            for toolkit in ["12.0", "12.4", "12.6", "12.9", "13.0"] {
                for flags in ["default", "debug", "no-fma", "fast-math"] {
                    let differs = case % 5 == 0 && flags == "fast-math" && toolkit > "12.5";
                    let at = format!("cc={cc} toolkit={toolkit} flags={flags}");
                    sketch.ran(&at, &[floats(&[if differs { 2.0 } else { 1.0 }])]);
                    table += if differs { "<td>B" } else { "<td>A" };
                }
            }
        }
    }
    let (folder, mut page) = (Path::new(env!("CARGO_TARGET_TMPDIR")), Vec::new());
    archsweep_report::html(&sketch.conclude(), &sketch, &mut page).unwrap();
    fs::write(folder.join("report.html"), page).unwrap();
    fs::write(folder.join("table.html"), table).unwrap();

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = python();
    command.arg("-B").arg(root.join("benches/page.py")).arg(folder);
    print!("{}", succeed(command.env("PYTHONPATH", root.join("tests/it"))));
}
