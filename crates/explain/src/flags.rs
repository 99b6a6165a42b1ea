//! Flags in nvcc's spelling, by what they can do to a result.

/// Short and long names of the flags whose value may be the next word.
const WITH_VALUE: [(&str, &str); 19] = [
    ("D", "define-macro"),
    ("U", "undefine-macro"),
    ("I", "include-path"),
    ("isystem", "system-include"),
    ("include", "pre-include"),
    ("std", "std"),
    ("arch", "gpu-architecture"),
    ("code", "gpu-code"),
    ("gencode", "generate-code"),
    ("rdc", "relocatable-device-code"),
    ("maxrregcount", "maxrregcount"),
    ("fmad", "fmad"),
    ("ftz", "ftz"),
    ("prec-div", "prec-div"),
    ("prec-sqrt", "prec-sqrt"),
    ("dopt", "dopt"),
    ("Xptxas", "ptxas-options"),
    ("Xnvlink", "nvlink-options"),
    ("Xcompiler", "compiler-options"),
];

/// What `--use_fast_math` stands for, besides its approximate functions.
pub(super) const FAST_MATH_PARTS: [&str; 3] = ["-ftz=true", "-prec-div=false", "-prec-sqrt=false"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Contraction,
    FastMath,
    /// It changes the text that is compiled.
    Source,
    Target,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Flag {
    pub words: Vec<String>,
    /// The short name where one is known, with no dash.
    pub name: String,
    pub value: String,
}

impl Flag {
    pub fn kind(&self) -> Kind {
        let sets = |option| self.value.contains(option) && !self.value.contains([',', ' ']);
        match &*self.name {
            "fmad" => Kind::Contraction,
            "Xptxas" | "Xnvlink" if sets("-fma") => Kind::Contraction,
            "use_fast_math" | "ftz" | "prec-div" | "prec-sqrt" => Kind::FastMath,
            "Xnvlink" if sets("-ftz") || sets("-prec-") => Kind::FastMath,
            "D" | "U" | "I" | "isystem" | "include" | "std" => Kind::Source,
            "Xcompiler" if self.value.contains("-D") => Kind::Source,
            "arch" | "code" | "gencode" => Kind::Target,
            _ => Kind::Other,
        }
    }

    /// Whether both give a value to the same thing, so that one takes the other's place.
    pub fn rivals(&self, other: &Self) -> bool {
        let same_macro = self.value.split('=').next() == other.value.split('=').next();
        self.name == other.name && (self.name != "D" || same_macro)
    }

    pub fn text(&self) -> String {
        self.words.join(" ")
    }
}

pub(super) fn parse(words: &[String]) -> Vec<Flag> {
    let mut words = words.iter().filter(|it| !it.trim().is_empty());
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let bare = word.trim().trim_start_matches('-');
        let (head, value) = bare.split_once(['=', ' ']).unwrap_or((bare, ""));
        let mut flag = Flag { words: vec![word.clone()], name: head.into(), value: value.into() };
        if let Some((short, _)) = WITH_VALUE.iter().find(|it| head == it.0 || head == it.1) {
            flag.name = (*short).to_owned();
            if let Some(next) = (head == bare).then(|| words.next()).flatten() {
                flag.words.push(next.clone());
                flag.value.clone_from(next);
            }
        } else if bare.starts_with(['D', 'U', 'I']) {
            (flag.name, flag.value) = (bare[..1].to_owned(), bare[1..].to_owned());
        }
        flags.push(flag);
    }
    flags
}

pub(super) fn words(flags: &[Flag]) -> Vec<String> {
    flags.iter().flat_map(|flag| flag.words.iter().cloned()).collect()
}

/// Those of `ours` that `theirs` lacks.
pub(super) fn only(ours: &[String], theirs: &[String]) -> Vec<Flag> {
    let theirs = parse(theirs);
    parse(ours).into_iter().filter(|flag| !theirs.contains(flag)).collect()
}

pub(super) fn text(flags: &[Flag]) -> String {
    words(flags).join(" ")
}

/// Whether it turns the link-time optimiser on.
pub(super) fn is_link_time(flag: &Flag) -> bool {
    ["dlto", "lto", "dlink-time-opt"].contains(&&*flag.name)
}

/// What keeps every stage from fusing. The link-time optimiser does not get `-fmad`.
pub(super) fn against_contraction(words: &[String]) -> &'static [&'static str] {
    if parse(words).iter().any(is_link_time) {
        &["-fmad=false", "-Xnvlink=-Xnvvm=-fma=0"]
    } else {
        &["-fmad=false"]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_flag_has_its_kind() {
        for (spelling, kind) in [
            ("-fmad=false", Kind::Contraction),
            ("--fmad false", Kind::Contraction),
            ("-Xptxas --fmad=false", Kind::Contraction),
            ("-Xnvlink=-Xnvvm=-fma=0", Kind::Contraction),
            ("-Xptxas=-O0,--fmad=false", Kind::Other),
            ("-use_fast_math", Kind::FastMath),
            ("--prec-div=false", Kind::FastMath),
            ("-Dftz=1", Kind::Source),
            ("--define-macro A", Kind::Source),
            ("-gencode arch=compute_75,code=sm_75", Kind::Target),
            ("-G", Kind::Other),
            ("-é", Kind::Other),
        ] {
            let given = Vec::from_iter(spelling.split(' ').map(str::to_owned));
            let flags = parse(&given);
            assert_eq!(Vec::from_iter(flags.iter().map(Flag::kind)), [kind], "{spelling}");
            assert_eq!(words(&flags), given);
        }
    }
}
