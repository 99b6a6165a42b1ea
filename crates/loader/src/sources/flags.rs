//! The compiler flags that steer `#include`.

use std::path::Path;

use archsweep_nvcc_flags::{Flag, Flags};

use super::paths;
use crate::disk;

/// The flags that name a folder to search, or a file to include first.
const PATHS: [&str; 6] = ["I", "isystem", "iquote", "idirafter", "include", "imacros"];

/// nvcc's own flags, and those that it hands to the host compiler.
fn read(words: &[String]) -> [Flags; 2] {
    let own = Flags::parse(words);
    let handed = Vec::from_iter(own.passed_on("Xcompiler").iter().map(|it| it.replace('"', "")));
    [own, Flags::parse(&handed)]
}

fn paths(flags: &Flags, names: &[&str]) -> Vec<String> {
    flags.named(names).flat_map(Flag::items).map(|it| it.replace('"', "")).collect()
}

/// Where one command line makes the compiler look.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Search {
    /// The first of these that has a header wins.
    pub ordered: Vec<String>,
    /// Any of these may win.
    pub unordered: Vec<String>,
    /// Included before each unit.
    pub forced: Vec<String>,
}

impl Search {
    pub fn of(flags: &[String]) -> Self {
        let [own, host] = read(flags);
        let system = paths(&own, &["isystem"]);
        // GCC ignores -I for a folder that is also a system folder, and NVRTC does not.
        let (mut unordered, mut ordered): (Vec<_>, Vec<_>) =
            paths(&own, &["I"]).into_iter().partition(|it| system.contains(it));
        ordered.extend(system);
        unordered.extend([paths(&own, &PATHS[2..4]), paths(&host, &PATHS[..4])].concat());
        Self { ordered, unordered, forced: [own, host].map(|it| paths(&it, &PATHS[4..])).concat() }
    }
}

/// The name and text of each `-D`.
pub(super) fn defines(flags: &[String]) -> Vec<(String, String)> {
    let all = read(flags);
    let items = all.iter().flat_map(|it| it.named(&["D"])).flat_map(Flag::items);
    let pair =
        |item: String| item.split_once('=').map(|it| (it.0.into(), it.1.replace("\\\"", "\"")));
    items.filter_map(pair).collect()
}

/// Makes absolute paths relative to the suite's `folder`. Otherwise a builder would read its own
/// disk, and its cache would not see a header change.
pub(crate) fn portable_flags(folder: &Path, words: Vec<String>) -> Result<Vec<String>, String> {
    let [mut own, host] = read(&words);
    if own.has(&["optf"]) {
        return Err("a file of options is not sent to builders: list its flags in the suite".into());
    }
    let mut changes = Vec::new();
    for written in [&own, &host].map(|it| paths(it, &PATHS)).concat() {
        if disk::locate(folder, &written)?.join("cuda_runtime.h").is_file() {
            return Err(format!(
                "{written} has one toolkit's headers, which would stand in for those of every other: remove it, as each build gets its own"
            ));
        }
        changes.extend(
            Some(paths::portable(folder, &written))
                .filter(|it| *it != written)
                .map(|it| (written, it)),
        );
    }
    // One path may start with another.
    changes.sort_by_key(|(written, _)| std::cmp::Reverse(written.len()));
    let with_paths = own.0.iter_mut().filter(|it| it.is(&PATHS) || it.name == "Xcompiler");
    for word in with_paths.filter_map(|it| it.words.last_mut()) {
        changes.iter().for_each(|(written, portable)| *word = word.replace(written, portable));
    }
    Ok(if changes.is_empty() { words } else { own.words() })
}
