//! Flags in nvcc's spelling, by what they can do to a result.

pub(super) use archsweep_nvcc_flags::Flag;
use archsweep_nvcc_flags::Flags;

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

pub fn kind(flag: &Flag) -> Kind {
    let sets = |option| flag.value().contains(option) && !flag.value().contains([',', ' ']);
    match &*flag.name {
        "fmad" => Kind::Contraction,
        "Xptxas" | "Xnvlink" if sets("-fma") => Kind::Contraction,
        "use_fast_math" | "ftz" | "prec-div" | "prec-sqrt" => Kind::FastMath,
        "Xnvlink" if sets("-ftz") || sets("-prec-") => Kind::FastMath,
        "D" | "U" | "I" | "isystem" | "include" | "std" => Kind::Source,
        "Xcompiler" if flag.value().contains("-D") => Kind::Source,
        "arch" | "code" | "gencode" => Kind::Target,
        _ => Kind::Other,
    }
}

/// Whether both give a value to the same thing, so that one takes the other's place.
pub fn rivals(flag: &Flag, other: &Flag) -> bool {
    let same_macro = flag.value().split('=').next() == other.value().split('=').next();
    flag.name == other.name && (flag.name != "D" || same_macro)
}

pub(super) fn parse(words: &[String]) -> Vec<Flag> {
    Flags::parse(words).0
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
    flag.is(&["dlto", "lto"])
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
            assert_eq!(Vec::from_iter(flags.iter().map(super::kind)), [kind], "{spelling}");
            assert_eq!(words(&flags), given);
        }
    }
}
