//! The items of `args`, `fields` and `symbols`.

use std::collections::HashSet;

use archsweep_model::{
    ElementType,
    launch::{Argument, Symbol, Value},
    limits,
};

use super::{
    Files, buffer,
    node::{Node, Parsed},
    scalar,
    table::Table,
};

const KEYS: &[&str] = &[
    "name",
    "type",
    "count",
    "value",
    "file",
    "random",
    "fill",
    "output",
    "tolerance",
    "expected",
    "allow_nan",
    "fields",
    "null",
];
/// A symbol is memory, so it has neither `fields` nor `null`.
const SYMBOL_KEYS: &[&str] = KEYS.split_at(KEYS.len() - 2).0;

pub(super) fn arguments(node: Node, depth: usize, files: &mut dyn Files) -> Parsed<Vec<Argument>> {
    if depth > limits::STRUCT_DEPTH {
        return Err(node.mistake(format!("structs nest more than {} deep", limits::STRUCT_DEPTH)));
    }
    named_items(node, KEYS, |name, table| Ok(Argument { name, value: value(table, depth, files)? }))
}

pub(super) fn symbols(node: Node, files: &mut dyn Files) -> Parsed<Vec<Symbol>> {
    named_items(node, SYMBOL_KEYS, |name, table| {
        Ok(Symbol { name, buffer: buffer::read(table, files)? })
    })
}

fn named_items<T>(
    node: Node,
    keys: &[&'static str],
    mut read: impl FnMut(String, &Table) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut names = HashSet::new();
    let read_item = |item: Node| {
        let table = item.table(keys)?;
        let name = table.require("name")?.name()?;
        if !names.insert(name.clone()) {
            return Err(item.mistake(format!("`{}` has the name `{name}` twice", node.key)));
        }
        read(name.clone(), &table).map_err(|mut mistake| {
            mistake.problem = format!("{name}: {}", mistake.problem);
            mistake
        })
    };
    node.items().into_iter().map(read_item).collect()
}

fn value(table: &Table, depth: usize, files: &mut dyn Files) -> Parsed<Value> {
    if table.is_on("null")? {
        table.only("null", &["name", "type"])?;
        table.optional("type", Node::word::<ElementType>)?;
        return Ok(Value::Null);
    }
    if let Some(fields) = table.get("fields") {
        table.only("fields", &["name", "null"])?;
        return arguments(fields, depth + 1, files).map(Value::Struct);
    }
    let Some(value) = table.get("value") else {
        return buffer::read(table, files).map(Value::Buffer);
    };
    let is_output = table.is_on("output")?;
    table.only(
        "value",
        if is_output { &["name", "type", "null"] } else { &["name", "type", "null", "output"] },
    )?;
    let element = table.require("type")?.word()?;
    Ok(Value::Scalar { element, lanes: value.some(|lane| scalar::element(lane, element))? })
}
