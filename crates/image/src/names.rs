//! Matches names as C++ spells them with names in an image.

use cpp_demangle::{DemangleOptions, Symbol};

/// Names shown in one message.
const LISTED: usize = 40;

/// `space::kernel<float>`, or with `parameters` `space::kernel<float>(float*)`.
pub fn readable(lowered: &str, parameters: bool) -> String {
    let name = without_unit_prefix(lowered);
    let options = DemangleOptions::new().no_return_type();
    let options = if parameters { options } else { options.no_params() };
    // Without this check, a C function named `f` would be read as the type `float`.
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten();
    let demangled = symbol.and_then(|it| it.demangle(&options).ok());
    demangled.map_or_else(|| name.to_owned(), |it| it.replace("(anonymous namespace)::", ""))
}

/// As `readable`, without the namespace that nvcc names after a unit's path, so that it is the
/// same in every build of a program.
pub fn lasting(lowered: &str, parameters: bool) -> String {
    let mut name = readable(lowered, parameters);
    while let Some((start, length)) =
        name.find("_INTERNAL_").and_then(|at| Some((at, name[at..].find("::")?)))
    {
        name.replace_range(start..start + length + 2, "");
    }
    name
}

/// In relocatable code a name of internal linkage follows `__nv_static_LENGTH_UNIT_`.
fn without_unit_prefix(lowered: &str) -> &str {
    let strip = || {
        let (length, rest) = lowered.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    };
    strip().unwrap_or(lowered)
}

/// Those of `lowered` that `wanted` can mean: as it stands, by name, or by name and parameters.
pub fn matching<'a>(wanted: &str, lowered: &[&'a str]) -> Vec<&'a str> {
    if let Some(exact) = lowered.iter().find(|&&it| it == wanted) {
        return vec![exact];
    }
    let squeeze = |name: &str| name.split_whitespace().collect::<String>();
    let wanted = squeeze(wanted);
    let wanted = wanted.trim_start_matches("::");
    let is_meant = |it: &&str| squeeze(&readable(it, wanted.ends_with(')'))) == wanted;
    lowered.iter().copied().filter(is_meant).collect()
}

pub fn list(lowered: &[&str], parameters: bool) -> String {
    let mut names = Vec::from_iter(lowered.iter().map(|it| readable(it, parameters)));
    names.sort();
    names.dedup();
    let more = names.len().saturating_sub(LISTED);
    names.truncate(LISTED);
    let listed = names.join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_the_source_spells_them() {
        for (lowered, expected) in [
            ("f", "f"),
            ("_ZN1n1kIiLi3EEEvPT_", "n::k<int, 3>"),
            ("_ZN36_GLOBAL__N__e1d6dc1d_4_t_cu_b707ba7a2anEPi", "an"),
            ("__nv_static_25__e1d6dc1d_4_t_cu_b707ba7a__Z2stPi", "st"),
            ("__nv_static_25__e1d6dc1d_4_t_cu_b707ba7a_sv", "sv"),
        ] {
            assert_eq!(readable(lowered, false), expected);
        }
    }
}
