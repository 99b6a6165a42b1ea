//! The text of a starter suite.

use std::{collections::HashSet, fmt::Write, path::Path};

use crate::{arguments::Arguments, kernel::Kernel, shape::Shape};

const MATRIX: &str = r#"
[matrix]
# toolkits = ["12.4", "13.0"] # default: all that are on offer
targets = ["native"]

[matrix.flags]
default = []
debug = ["-G"]
"#;

const NEEDS_NVCC: &str =
    "compiler = \"nvcc\" # the file has host code; `toolkit install --full` brings nvcc\n";

/// `None` when no kernel has an output.
pub(super) fn suite(source: &Path, kernels: &[Kernel], has_host_code: bool) -> Option<String> {
    let name = quoted(&source.file_stem().unwrap_or_default().to_string_lossy());
    let mut text = format!(
        "# A starter suite. Check each line that is marked as a guess.\nname = {name}\n{MATRIX}"
    );
    let source = source.to_string_lossy();
    let source = quoted(&if source.starts_with(['-', '@']) {
        format!("./{source}")
    } else {
        source.into_owned()
    });
    let (mut taken, mut has_case) = (HashSet::new(), false);
    for (place, kernel) in kernels.iter().enumerate() {
        let name = if taken.insert(&kernel.name) {
            kernel.name.clone()
        } else {
            format!("{}-{}", kernel.name, place + 1)
        };
        let shape = Shape::guess(kernel);
        let arguments = Arguments::guess(kernel, &shape);
        let compiler = if has_host_code { NEEDS_NVCC } else { "" };
        let case =
            format!("{}{compiler}{}", launch(&name, &source, kernel, &shape), arguments.text);
        text.push('\n');
        if arguments.has_output {
            has_case = true;
            text += &case;
        } else {
            text +=
                "# This kernel has no output. Mark a buffer or a symbol with `output = true`.\n";
            text.extend(case.lines().map(|line| format!("# {line}\n")));
        }
    }
    has_case.then_some(text)
}

fn launch(name: &str, source: &str, kernel: &Kernel, shape: &Shape) -> String {
    let mut text = format!("[[kernel]]\nname = {}\nsources = [{source}]\n", quoted(name));
    if kernel.entry != name {
        let guess = if kernel.is_entry_guessed { " # guess: the template's arguments" } else { "" };
        let _ = writeln!(text, "entry = {}{guess}", quoted(&kernel.entry));
    }
    let Shape { grid, block, reason } = shape;
    let _ = writeln!(text, "grid = {grid:?} # guess");
    let _ = writeln!(text, "block = {block:?} # guess{reason}");
    if kernel.mentions(&["extern", "__shared__"]) {
        let bytes = 8 * block.iter().product::<u64>();
        let _ = writeln!(text, "shared_bytes = {bytes} # guess: 8 bytes for each thread");
    }
    text
}

pub(super) fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
