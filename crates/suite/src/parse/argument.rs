//! The items of `args`, `fields`, `regions` and `symbols`.

use std::{collections::HashSet, slice};

use archsweep_model::{
    Argument, ElementType, Value,
    launch::{Placement, Region},
};

use super::{
    Files, buffer,
    node::{Node, Parsed},
    scalar,
    table::Table,
};

/// Those of any memory.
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
];
const ARGUMENT_KEYS: [&str; 5] = ["fields", "null", "region", "offset", "bytes"];

/// Reads the memory of a launch into its table.
pub(super) struct Regions<'a> {
    pub all: Vec<Region>,
    pub files: &'a mut dyn Files,
}

impl Regions<'_> {
    /// Those of `regions` or, if `are_variables`, of `symbols`.
    pub fn add(&mut self, node: Node, are_variables: bool) -> Parsed<()> {
        let (unplaced, more) = match are_variables {
            true => (Placement::Variable, &[][..]),
            false => (Placement::Anywhere, &["address"][..]),
        };
        let read = named_items(node, more, |name, table| {
            let address = table.optional("address", |it| it.integer(1..=u64::MAX))?;
            let placement = address.map_or(unplaced, Placement::At);
            Ok(Region { name, buffer: buffer::read(table, self.files)?, placement })
        });
        read.map(|it| self.all.extend(it))
    }

    /// `within` names the structs that hold them.
    pub fn arguments(&mut self, node: Node, within: &[String]) -> Parsed<Vec<Argument>> {
        crate::validate::check_depth(within.len()).map_err(|problem| node.mistake(problem))?;
        named_items(node, &ARGUMENT_KEYS, |name, table| {
            Ok(Argument {
                value: self.value(table, &[within, slice::from_ref(&name)].concat())?,
                name,
            })
        })
    }

    fn value(&mut self, table: &Table, path: &[String]) -> Parsed<Value> {
        if table.is_on("null")? {
            table.only("null", &["name", "type"])?;
            table.optional("type", Node::word::<ElementType>)?;
            return Ok(Value::Null);
        }
        if let Some(fields) = table.get("fields") {
            table.only("fields", &["name", "null"])?;
            return self.arguments(fields, path).map(Value::Struct);
        }
        if let Some(named) = table.get("region") {
            table.only("region", &["name", "offset"])?;
            let name = named.name()?;
            let region = self.all.iter().position(|it| it.name == name);
            let region =
                region.ok_or_else(|| named.mistake(format!("no region is named `{name}`")))?;
            let offset =
                table.optional("offset", |it| it.integer(0..=self.all[region].buffer.bytes()))?;
            return Ok(Value::Pointer { region: region as u32, offset: offset.unwrap_or(0) });
        }
        if let Some(offset) = table.get("offset") {
            return Err(offset.mistake("`offset` needs a `region`"));
        }
        if let Some(bytes) = table.get("bytes") {
            table.only("bytes", &["name"])?;
            let digits = bytes.text()?.replace(char::is_whitespace, "");
            let wrong = |_| bytes.mistake("`bytes` takes pairs of hexadecimal digits");
            return hex::decode(digits).map(Value::Bytes).map_err(wrong);
        }
        let Some(value) = table.get("value") else {
            return Ok(Value::own(path.join("."), buffer::read(table, self.files)?, &mut self.all));
        };
        let is_output = table.is_on("output")?;
        table.only(
            "value",
            if is_output { &["name", "type", "null"] } else { &["name", "type", "null", "output"] },
        )?;
        let element = table.require("type")?.word()?;
        Ok(Value::Scalar { element, lanes: value.some(|lane| scalar::element(lane, element))? })
    }
}

fn named_items<T>(
    node: Node,
    more_keys: &[&'static str],
    mut read: impl FnMut(String, &Table) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let (keys, mut names) = ([KEYS, more_keys].concat(), HashSet::new());
    let read_item = |item: Node| {
        let table = item.table(&keys)?;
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
