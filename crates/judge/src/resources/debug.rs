//! Device-debug code that its flag set did not ask for.

use archsweep_model::{Case, CellId, Explanation, Finding, Results, SourceKind, Symptom};
use archsweep_nvcc_flags::Flags;

/// `-G`, or its counterpart among the flags that are handed to `ptxas`.
fn asks(flags: &[String]) -> bool {
    let flags = Flags::parse(flags);
    flags.has(&["G"]) || Flags::parse(&flags.passed_on("Xptxas")).has(&["g", "G"])
}

/// Whether the cell's code was built for the debugger though its flag set does not say so.
pub fn is_stray(results: &Results, cell: CellId) -> bool {
    let planned = &results.plan.cells[cell as usize];
    let set = &results.suite.cases[planned.case as usize].matrix.flags[planned.flags as usize];
    results.artifact(cell).is_some_and(|it| it.is_device_debug()) && !asks(&set.flags)
}

pub(super) fn find(results: &Results, case: &Case, cells: &[CellId]) -> Option<Finding> {
    let first = *cells.iter().find(|&&cell| is_stray(results, cell))?;
    let built = cells.iter().filter(|&&cell| results.artifact(cell).is_some());
    let (stray, rest) = built.partition(|&&cell| is_stray(results, cell));
    let sources = case.sources();
    let (message, next) = if let Some(package) = results.artifact(first)?.package() {
        let file = package.code.iter().find(|it| it.debug).map_or("", |it| &it.file);
        (format!("{file} was built with -G"), "Look for -G in the program's build files.")
    } else if asks(case.options()) {
        (format!("`options` has -G, at {}", case.origin), "Take -G out of `options`.")
    } else if sources.kind() != SourceKind::Cuda {
        (format!("{} was built with -G", sources.units.join(", ")), "Build it again without -G.")
    } else {
        (
            "neither the flag set nor `options` has -G".to_owned(),
            "Look for -G in the builder's NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and nvcc wrapper.",
        )
    };
    let explanation = Explanation {
        summary: "The code was built for the debugger, without optimisation.".to_owned(),
        next: vec![next.to_owned(), "If -G is meant, put it in the flag set.".to_owned()],
        ..Explanation::default()
    };
    let symptom = Symptom::StrayDebug;
    let mut finding =
        super::finding((results, case), symptom, [stray, rest], vec![message], explanation);
    // Conditions speak of the flag set, and here the code contradicts it.
    for group in &mut finding.groups {
        group.when = group.when.replace("without -G", "no -G in the flag set");
    }
    Some(finding)
}

#[test]
fn only_device_debug_flags_ask_for_it() {
    let asks = |text: &str| asks(&Vec::from_iter(text.split(' ').map(str::to_owned)));
    for yes in ["-G", "-O3 --device-debug", "-Xptxas=-g", "-Xptxas -v,-g"] {
        assert!(asks(yes), "{yes}");
    }
    for no in ["-g", "-lineinfo", "-Xptxas=-v -g", "-Xcompiler -g", "-DG"] {
        assert!(!asks(no), "{no}");
    }
}
