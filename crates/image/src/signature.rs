//! The parameter types in a mangled name, which say more than the code does.

use archsweep_model::{ElementType, Parameter, ParameterKind};

use crate::names::readable;

pub fn refine(parameters: &mut [Parameter], lowered: &str) {
    let signature = readable(lowered, true);
    let types = parameter_types(&signature);
    if types.len() != parameters.len() {
        return;
    }
    for (parameter, name) in parameters.iter_mut().zip(types) {
        let words = name.replace('*', " * ");
        let words = words.split_whitespace();
        let words = words.filter(|word| !["const", "volatile", "restrict"].contains(word));
        let name = Vec::from_iter(words).join(" ");
        parameter.kind = match (name.strip_suffix(" *"), element(&name)) {
            (Some(pointee), _) if parameter.size == 8 => ParameterKind::Pointer(element(pointee)),
            (_, Some(ElementType::F16 | ElementType::Bf16)) => ParameterKind::Aggregate,
            (_, Some(number)) if number.is_float() => ParameterKind::Float,
            (_, Some(_)) => ParameterKind::Integer,
            (_, None) => parameter.kind,
        };
    }
}

/// The list in the last pair of brackets, split at its own commas.
fn parameter_types(signature: &str) -> Vec<&str> {
    let Some(text) = signature.strip_suffix(')') else { return Vec::new() };
    let (mut types, mut depth, mut end) = (Vec::new(), 0, text.len());
    for (at, c) in text.char_indices().rev() {
        match c {
            ')' | '>' | ']' => depth += 1,
            ',' | '(' if depth == 0 => {
                types.push(text[at + 1..end].trim());
                end = at;
                if c == '(' {
                    break;
                }
            }
            '(' | '<' | '[' => depth -= 1,
            _ => {}
        }
    }
    types.reverse();
    types
}

/// Plain `char` is left out: a pointer to it stands for any bytes.
fn element(name: &str) -> Option<ElementType> {
    Some(match name {
        "bool" => ElementType::Bool,
        "signed char" => ElementType::I8,
        "unsigned char" => ElementType::U8,
        "short" => ElementType::I16,
        "unsigned short" => ElementType::U16,
        "int" => ElementType::I32,
        "unsigned int" => ElementType::U32,
        "long" | "long long" => ElementType::I64,
        "unsigned long" | "unsigned long long" => ElementType::U64,
        "__half" => ElementType::F16,
        "__nv_bfloat16" => ElementType::Bf16,
        "float" => ElementType::F32,
        "double" => ElementType::F64,
        _ => return None,
    })
}
