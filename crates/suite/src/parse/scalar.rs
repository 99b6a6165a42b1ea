//! Single values of a suite: elements, versions, targets, durations and flags.

use archsweep_model::{Capability, ElementType, Release, Target, limits, number, typed};
use archsweep_nvcc_flags::{Flag, Flags};

use super::node::{Node, Parsed};

/// The bits of one element.
pub(super) fn element(node: Node, element: ElementType) -> Parsed<u64> {
    if element.is_float() {
        return float(node, element);
    }
    if let (ElementType::Bool, Ok(truth)) = (element, node.boolean()) {
        return Ok(truth.into());
    }
    let (least, greatest) = number::integer_range(element);
    let value = node.whole_number().filter(|it| (least..=greatest).contains(it));
    let wanted = || format!("a whole number from {least} to {greatest} to fit {element}");
    value.map(|it| number::integer_bits(element, it)).ok_or_else(|| node.must_be(wanted()))
}

fn float(node: Node, element: ElementType) -> Parsed<u64> {
    let text =
        node.spelling().map(str::to_owned).or_else(|| Some(node.whole_number()?.to_string()));
    let text = text.unwrap_or_default();
    let wide: f64 = text.parse().map_err(|_| node.must_be("a number"))?;
    let bits = match text.parse::<f32>() {
        // Straight from the digits, as a C++ literal is: going through f64 would round twice.
        Ok(narrow) if element == ElementType::F32 => narrow.to_bits().into(),
        _ => number::float_bits(element, wide),
    };
    let kept = number::float_value(element, bits);
    let digits = text.split(['e', 'E']).next().unwrap_or_default();
    if digits.contains(|it| ('1'..='9').contains(&it)) && (kept.is_infinite() || kept == 0.0) {
        return Err(node.must_be(format_args!("within the range of {element}")));
    }
    Ok(bits)
}

pub(super) fn toolkit(node: Node) -> Parsed<Release> {
    let release = node.spelling().and_then(|it| typed::toolkit(it).ok());
    release.ok_or_else(|| node.must_be("a toolkit's major and minor version, such as \"12.4\""))
}

pub(super) fn capability(node: Node) -> Parsed<Capability> {
    let capability = node.spelling().and_then(|it| typed::capability(it).ok());
    capability.ok_or_else(|| node.must_be("a compute capability such as \"9.0\""))
}

pub(super) fn target(node: Node) -> Parsed<Target> {
    let target = node.spelling().and_then(typed::target);
    target.ok_or_else(|| node.must_be("native, as_built, sm_NN (machine code) or compute_NN (PTX)"))
}

pub(super) fn timeout_ms(node: Node) -> Parsed<u64> {
    let duration = node.spelling().and_then(|it| typed::duration(it).ok());
    let milliseconds = duration.and_then(|it| u64::try_from(it.as_millis()).ok());
    milliseconds
        .filter(|it| (1..=limits::TIMEOUT_MS).contains(it))
        .ok_or_else(|| node.must_be("a time with its unit, from \"1ms\" to \"7d\""))
}

/// One string for each word of the compiler's command line.
pub(super) fn flags(node: Node) -> Parsed<Vec<String>> {
    let mut flags: Vec<String> = Vec::new();
    let is_command_line = node.value.get_ref().as_array().is_none();
    for item in node.items() {
        let text = item.as_name(&with_plain_spaces(item.text()?))?;
        typed::check_options(&text).map_err(|problem| item.mistake(problem))?;
        if flags.last().is_some_and(|flag| passes_on(flag) && !flag.contains('=')) {
            flags.push(text);
        } else {
            split_flags(&text, is_command_line, &mut flags);
        }
    }
    Ok(flags)
}

/// A no-break space outside quotes parts words as a space does. So does a tab or a line's end
/// before a flag; elsewhere those come from a backslash in a path, and stay to be refused.
fn with_plain_spaces(text: &str) -> String {
    let (mut plain, mut is_quoted) = (String::with_capacity(text.len()), false);
    for piece in text.split_inclusive('-') {
        let before_flag = piece.strip_suffix('-').map_or(piece.len(), |it| it.trim_end().len());
        for (at, it) in piece.char_indices() {
            is_quoted ^= it == '"';
            let parts = it.is_whitespace() && !is_quoted && (!it.is_control() || at >= before_flag);
            plain.push(if parts { ' ' } else { it });
        }
    }
    plain
}

fn passes_on(flag: &str) -> bool {
    Flags::parse(&[flag]).0.iter().any(Flag::passes_on)
}

/// Splits `-O3 -G` and `-I include`, but not `-DTYPE=unsigned int` or `-Imy folder`.
/// `-Xcompiler=-O3 -Wall` is one flag as an item of a list, and two as a command line.
fn split_flags(text: &str, is_command_line: bool, flags: &mut Vec<String>) {
    let (mut start, mut is_quoted) = (0, false);
    for (at, character) in text.char_indices() {
        is_quoted ^= character == '"';
        if character != ' ' || is_quoted {
            continue;
        }
        let (flag, rest) = (&text[start..at], text[at..].trim_start());
        let flag_follows =
            rest.starts_with('-') && rest.trim_start_matches('-').starts_with(char::is_alphabetic);
        let is_complete = match flag.split_once('=') {
            _ if flag.is_empty() => {
                start = at + 1;
                continue;
            }
            Some(_) => flag_follows && (is_command_line || start > 0 || !passes_on(flag)),
            None => {
                flag_follows || flag.starts_with('-') && (flag == "-I" || !flag.starts_with("-I"))
            }
        };
        if is_complete {
            flags.push(flag.to_owned());
            start = at + 1;
        }
    }
    flags.push(text[start..].to_owned());
}
