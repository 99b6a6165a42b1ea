//! Flags in nvcc's spelling, read into one form whichever way they were written.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
};

use Takes::{JoinedValue, Nothing, Value};

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    /// A value after `=` or a space.
    Value,
    /// Also one that follows at once, as in `-DTILE=16`.
    JoinedValue,
}

/// Short name, long name and value of the flags that need more than to be passed on.
const KNOWN: &[(&str, &str, Takes)] = &[
    ("I", "include-path", JoinedValue),
    ("D", "define-macro", JoinedValue),
    ("U", "undefine-macro", JoinedValue),
    ("O", "optimize", JoinedValue),
    ("L", "library-path", JoinedValue),
    ("l", "library", JoinedValue),
    ("m", "machine", JoinedValue),
    ("t", "threads", JoinedValue),
    ("isystem", "system-include", JoinedValue),
    ("include", "pre-include", Value),
    ("std", "std", Value),
    ("x", "x", Value),
    ("o", "output-file", Value),
    ("odir", "output-directory", Value),
    ("keep-dir", "keep-dir", Value),
    ("arch", "gpu-architecture", Value),
    ("code", "gpu-code", Value),
    ("gencode", "generate-code", Value),
    ("rdc", "relocatable-device-code", Value),
    ("maxrregcount", "maxrregcount", Value),
    ("fmad", "fmad", Value),
    ("ftz", "ftz", Value),
    ("prec-div", "prec-div", Value),
    ("prec-sqrt", "prec-sqrt", Value),
    ("dopt", "dopt", Value),
    ("Ofc", "Ofast-compile", Value),
    ("split-compile", "split-compile", Value),
    ("ccbin", "compiler-bindir", Value),
    ("cudart", "cudart", Value),
    ("default-stream", "default-stream", Value),
    ("diag-suppress", "diag-suppress", Value),
    ("diag-error", "diag-error", Value),
    ("diag-warn", "diag-warn", Value),
    ("Werror", "Werror", Value),
    ("Xptxas", "ptxas-options", Value),
    ("Xnvlink", "nvlink-options", Value),
    ("Xcompiler", "compiler-options", Value),
    ("Xlinker", "linker-options", Value),
    ("Xcudafe", "cudafe-options", Value),
    ("Xfatbin", "fatbin-options", Value),
    ("optf", "options-file", Value),
    // The host compiler's, which are read after `-Xcompiler`.
    ("iquote", "iquote", JoinedValue),
    ("idirafter", "idirafter", JoinedValue),
    ("imacros", "imacros", JoinedValue),
    ("G", "device-debug", Nothing),
    ("g", "debug", Nothing),
    ("lineinfo", "generate-line-info", Nothing),
    ("use_fast_math", "use_fast_math", Nothing),
    ("dlto", "dlink-time-opt", Nothing),
    ("lto", "lto", Nothing),
    ("dc", "device-c", Nothing),
    ("dw", "device-w", Nothing),
    ("c", "compile", Nothing),
    ("E", "preprocess", Nothing),
    ("dlink", "device-link", Nothing),
    ("v", "verbose", Nothing),
    ("res-usage", "resource-usage", Nothing),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Flag {
    /// The short name where one is known, with no dash. Empty for a word that is not a flag.
    pub name: String,
    pub value: Option<String>,
    /// The arguments that give it to nvcc.
    pub words: Vec<String>,
}

impl Flag {
    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn written(&self) -> String {
        self.words.join(" ")
    }

    /// Empty where it has none.
    pub fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    /// Whether its value is itself a list of flags, for another tool.
    pub fn passes_on(&self) -> bool {
        self.name.starts_with('X') || self.name.ends_with("-options")
    }

    /// The items of a value that is a list. As in nvcc, `\,` is a comma within an item.
    pub fn items(&self) -> Vec<String> {
        let value = self.value().replace("\\,", "\0");
        value.split(',').filter(|it| !it.is_empty()).map(|it| it.replace('\0', ",")).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Flags(pub Vec<Flag>);

impl Flags {
    pub fn parse(words: &[impl AsRef<str>]) -> Self {
        let mut words = words.iter().map(|it| it.as_ref().trim()).filter(|it| !it.is_empty());
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            flags.push(parse_one(word, &mut words));
        }
        Self(flags)
    }

    /// With the flags that nvcc adds from its environment.
    pub fn within(&self, environment: &BTreeMap<OsString, OsString>) -> Self {
        let [before, after] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| {
            let text = environment.get(OsStr::new(name)).map(|it| it.to_string_lossy());
            Self::parse(&Vec::from_iter(text.unwrap_or_default().split_whitespace())).0
        });
        Self([before, self.0.clone(), after].concat())
    }

    /// The arguments that give them to nvcc.
    pub fn words(&self) -> Vec<String> {
        self.0.iter().flat_map(|it| it.words.iter().cloned()).collect()
    }

    /// Whether PTX that is built with them names its source lines.
    pub fn give_lines(&self) -> bool {
        self.has(&["lineinfo", "G"])
    }

    pub fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Flag> {
        self.0.iter().filter(|it| it.is(names))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.named(names).next().is_some()
    }

    pub fn last(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|it| it.name == name)?.value.as_deref()
    }

    /// Removes and returns the flags of these names.
    pub fn take(&mut self, names: &[&str]) -> Vec<Flag> {
        self.0.extract_if(.., |it| it.is(names)).collect()
    }

    /// What is handed on to a tool by flags such as `-Xptxas`, one argument each.
    pub fn passed_on(&self, name: &str) -> Vec<String> {
        let items = self.0.iter().filter(|it| it.name == name).flat_map(Flag::items);
        items.flat_map(|it| Vec::from_iter(it.split_whitespace().map(str::to_owned))).collect()
    }
}

fn parse_one<'a>(word: &str, rest: &mut impl Iterator<Item = &'a str>) -> Flag {
    let flag = |name: &str, value: Option<&str>, words: &[&str]| Flag {
        name: name.to_owned(),
        value: value.map(str::to_owned),
        words: words.iter().map(|&it| it.to_owned()).collect(),
    };
    if !word.starts_with('-') {
        return flag("", None, &[word]);
    }
    let (head, value) =
        word.split_once(['=', ' ']).map_or((word, None), |(a, b)| (a, Some(b.trim())));
    let bare = head.trim_start_matches('-');
    if let Some(&(name, _, takes)) =
        KNOWN.iter().find(|(short, long, _)| bare == *short || bare == *long)
    {
        return match value.or_else(|| (takes != Nothing).then(|| rest.next()).flatten()) {
            // People write `"-Xptxas -O0"` as one word, which nvcc takes only as two.
            Some(value) if takes != Nothing && !word[head.len()..].starts_with('=') => {
                flag(name, Some(value), &[head, value])
            }
            value => flag(name, value, &[word]),
        };
    }
    let joined = KNOWN.iter().filter(|it| it.2 == JoinedValue).find_map(|&(name, ..)| {
        let value = word[1..].strip_prefix(name)?;
        // `-O3` has a value, but `-time` is not `-t ime`.
        let numeric = ["O", "m", "t"].contains(&name);
        (!numeric || value.parse::<u32>().is_ok()).then(|| flag(name, Some(value), &[word]))
    });
    let unknown = flag(bare, value, &[word]);
    joined.unwrap_or_else(|| match (unknown.passes_on() && value.is_none()).then(|| rest.next()) {
        Some(Some(next)) => flag(bare, Some(next), &[word, next]),
        _ => unknown,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_spelling_of_a_flag_reads_the_same() {
        for words in [
            &["-Xptxas=-O0,-v"][..],
            &["-Xptxas", "-O0,-v"],
            &["-Xptxas -O0 -v"],
            &["--ptxas-options=-O0", "--ptxas-options", "-v"],
        ] {
            assert_eq!(Flags::parse(words).passed_on("Xptxas"), ["-O0", "-v"], "{words:?}");
        }
        for words in [&["-DA=1"][..], &["-D", "A=1"], &["-D A=1"], &["--define-macro=A=1"]] {
            assert_eq!(Flags::parse(words).last("D"), Some("A=1"), "{words:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_is_lost(words in prop::collection::vec("-{0,2}(I|O|G|Xptxas|é|)[= ]?[a-c3,é]{0,3}", 0..6)) {
            let flags = Flags::parse(&words);
            let kept: String = flags.0.iter().map(Flag::written).collect();
            prop_assert_eq!(kept.replace(' ', ""), words.concat().replace(' ', ""));
        }
    }
}
