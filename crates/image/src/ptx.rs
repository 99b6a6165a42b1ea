//! The declarations of a PTX module. Instructions are not read.

use std::sync::LazyLock;

use archsweep_model::build::{Parameter, ParameterKind};
use regex::Regex;

use crate::{Contents, Kernel};

static COMMENT_OR_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""[^"\n]*"|//[^\n]*|/\*(?s:.*?)\*/"#).expect("a valid pattern"));

pub(super) fn read(bytes: &[u8], contents: &mut Contents) -> Result<(), String> {
    let text = String::from_utf8_lossy(bytes);
    let text = COMMENT_OR_STRING.replace_all(&text, " ");
    if !text.trim_start().starts_with(".version") {
        return Err("it is not PTX, which starts with .version".into());
    }
    let targets = after_directive(&text, ".target").next().and_then(|it| it.1.lines().next());
    contents.is_debug |= targets.is_some_and(|it| it.split(',').any(|it| it.trim() == "debug"));
    for (before, rest) in after_directive(&text, ".entry") {
        let (name, rest) = split_name(rest);
        let (list, rest) = match rest.trim_start().strip_prefix('(') {
            Some(rest) => rest.split_once(')').ok_or(format!("it ends within kernel {name}"))?,
            None => ("", rest),
        };
        if before.ends_with(".extern") || rest.trim_start().starts_with(';') {
            continue;
        }
        let declarations = list.split(',').filter(|it| !it.trim().is_empty());
        let parameters = declarations.map(parameter).collect::<Option<_>>();
        let parameters = parameters.ok_or(format!("cannot read the parameters of {name}"))?;
        contents.kernels.entry(name.to_owned()).or_insert(Kernel { parameters, resources: None });
    }
    for space in [".global", ".const"] {
        for (before, rest) in after_directive(&text, space) {
            if before.ends_with(".extern") || before.ends_with(".ptr") {
                continue;
            }
            // Attributes start with a dot, and an alignment with a digit.
            let is_name = |word: &&str| !word.starts_with(|c: char| c == '.' || c.is_ascii_digit());
            if let Some(word) = rest.split_whitespace().find(is_name) {
                contents.add_variable(split_name(word).0, space == ".global");
            }
        }
    }
    Ok(())
}

/// The text before and after each place where `directive` is a word of its own, as it is not in
/// `ld.global.f32`.
fn after_directive<'a>(
    text: &'a str,
    directive: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(directive).filter_map(move |(at, _)| {
        let (before, rest) = (&text[..at], &text[at + directive.len()..]);
        let starts = before.ends_with(|c: char| c.is_whitespace() || c == ';' || c == '}');
        (starts && rest.starts_with(char::is_whitespace)).then(|| (before.trim_end(), rest))
    })
}

fn split_name(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_$%".contains(c));
    text.split_at(end.unwrap_or(text.len()))
}

/// Reads `.param .u64 name` or `.param .align 8 .b8 name[16]`.
fn parameter(declaration: &str) -> Option<Parameter> {
    let words = || declaration.split(|c: char| c == '.' || c.is_whitespace());
    let (letter, bits) = words().find_map(|word| {
        let (letter, bits) = word.split_at_checked(1)?;
        Some((letter, bits.parse::<u32>().ok().filter(|_| "usfb".contains(letter))?))
    })?;
    let count = match declaration.split_once('[') {
        Some((_, rest)) => Some(rest.split_once(']')?.0.trim().parse::<u32>().ok()?),
        None => None,
    };
    let kind = match (letter, bits) {
        _ if count.is_some() => ParameterKind::Aggregate,
        _ if words().any(|word| word == "ptr") => ParameterKind::Pointer(None),
        ("f", _) => ParameterKind::Float,
        ("b", _) => ParameterKind::Unknown,
        (_, 64) => ParameterKind::IntegerOrPointer,
        _ => ParameterKind::Integer,
    };
    Some(Parameter { size: (bits / 8).checked_mul(count.unwrap_or(1))?, kind })
}
