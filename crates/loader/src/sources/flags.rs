//! The compiler flags that steer `#include`.

use std::{ops::Range, path::Path};

use super::paths;
use crate::disk;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Folder,
    SystemFolder,
    /// A folder whose place in the order of search is up to the host compiler.
    HostFolder,
    Forced,
    Define,
    HostFlags,
    FlagFile,
}

const ROLES: &[(&str, Role)] = &[
    ("-I", Role::Folder),
    ("--include-path", Role::Folder),
    ("-isystem", Role::SystemFolder),
    ("--system-include", Role::SystemFolder),
    ("-iquote", Role::HostFolder),
    ("-idirafter", Role::HostFolder),
    ("-include", Role::Forced),
    ("--pre-include", Role::Forced),
    ("-imacros", Role::Forced),
    ("-D", Role::Define),
    ("--define-macro", Role::Define),
    ("-Xcompiler", Role::HostFlags),
    ("--compiler-options", Role::HostFlags),
    ("-optf", Role::FlagFile),
    ("--options-file", Role::FlagFile),
];

/// Some bytes of one flag.
#[derive(Clone)]
struct Piece {
    flag: usize,
    bytes: Range<usize>,
}

impl Piece {
    fn text<'a>(&self, flags: &'a [String]) -> &'a str {
        &flags[self.flag][self.bytes.clone()]
    }

    fn split(&self, flags: &[String], separators: &[char]) -> Vec<Self> {
        let mut start = self.bytes.start;
        let pieces = self.text(flags).split(separators).map(|part| {
            let bytes = start..start + part.len();
            start = bytes.end + 1;
            Self { flag: self.flag, bytes }
        });
        pieces.filter(|it| !it.bytes.is_empty()).collect()
    }
}

/// The value of each flag that has a role, in order.
fn values(flags: &[String]) -> Vec<(Role, Piece)> {
    let words = flags.iter().enumerate().map(|(flag, text)| Piece { flag, bytes: 0..text.len() });
    let mut values = Vec::new();
    let mut host_words = Vec::new();
    for (role, value) in pair_up(flags, words) {
        match role {
            Role::HostFlags => host_words.extend(value.split(flags, &[',', ' ', '"'])),
            Role::Define => values.push((role, value)),
            _ => values.extend(value.split(flags, &[',', '"']).into_iter().map(|it| (role, it))),
        }
    }
    values.extend(pair_up(flags, host_words.into_iter()).into_iter().map(
        |(role, value)| match role {
            Role::Folder | Role::SystemFolder => (Role::HostFolder, value),
            _ => (role, value),
        },
    ));
    values
}

/// A value follows its flag directly, after `=`, or as the next word.
fn pair_up(flags: &[String], mut words: impl Iterator<Item = Piece>) -> Vec<(Role, Piece)> {
    let mut pairs = Vec::new();
    while let Some(mut word) = words.next() {
        let text = word.text(flags);
        let Some(&(name, role)) = ROLES.iter().find(|(name, _)| text.starts_with(name)) else {
            continue;
        };
        word.bytes.start += name.len() + usize::from(text[name.len()..].starts_with('='));
        let value = if text == name { words.next() } else { Some(word) };
        pairs.extend(value.map(|it| (role, it)));
    }
    pairs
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
        let values = values(flags);
        let with = |role| -> Vec<_> {
            values.iter().filter(|it| it.0 == role).map(|it| it.1.text(flags).to_owned()).collect()
        };
        let system = with(Role::SystemFolder);
        // GCC ignores -I for a folder that is also a system folder, and NVRTC does not.
        let (mut unordered, mut ordered): (Vec<_>, Vec<_>) =
            with(Role::Folder).into_iter().partition(|it| system.contains(it));
        ordered.extend(system);
        unordered.extend(with(Role::HostFolder));
        Self { ordered, unordered, forced: with(Role::Forced) }
    }
}

/// The name and text of each `-D`.
pub(super) fn defines(flags: &[String]) -> Vec<(String, String)> {
    let values = values(flags).into_iter().filter(|(role, _)| *role == Role::Define);
    let lists = values.flat_map(|(_, value)| value.split(flags, &[',']));
    let pairs = lists.filter_map(|it| it.text(flags).split_once('='));
    pairs.map(|(name, text)| (name.to_owned(), text.replace("\\\"", "\""))).collect()
}

/// Makes absolute paths relative to the suite's `folder`. Otherwise a builder would read its own
/// disk, and its cache would not see a header change.
pub(crate) fn portable_flags(folder: &Path, mut flags: Vec<String>) -> Result<Vec<String>, String> {
    // From the end, so that a change moves no piece that is still to come.
    for (role, value) in values(&flags).into_iter().rev() {
        match role {
            Role::FlagFile => {
                return Err(
                    "a file of options is not sent to builders: list its flags in the suite"
                        .to_owned(),
                );
            }
            Role::Define | Role::HostFlags => {}
            Role::Folder | Role::SystemFolder | Role::HostFolder | Role::Forced => {
                let written = value.text(&flags);
                if disk::locate(folder, written)?.join("cuda_runtime.h").is_file() {
                    return Err(format!(
                        "{written} has one toolkit's headers, which would stand in for those of every other: remove it, as each build gets its own"
                    ));
                }
                let path = paths::portable(folder, written);
                flags[value.flag].replace_range(value.bytes, &path);
            }
        }
    }
    Ok(flags)
}
