//! An argument or symbol that lives in device memory.

use archsweep_model::{Buffer, Digest, ElementType, Init, Output, Random, Tolerance, number};

use super::{
    Files,
    node::{Node, Parsed},
    scalar,
    table::Table,
};

pub(super) fn read(table: &Table, files: &mut dyn Files) -> Parsed<Buffer> {
    let element = table.require("type")?.word()?;
    let count = table.optional("count", |it| it.integer(1..=u64::MAX))?;
    let mut reader = Reader { element, count: count.map(|it| ("count", it)), files };
    let start = table.one_of(&["value", "file", "random", "fill"])?;
    let init = start.map_or(Ok(Init::Poison), |it| reader.init(it))?;
    let output = reader.output(table)?;
    if start.is_none() && output.is_none() {
        return Err(table
            .node
            .mistake("give it a `value`, `file`, `random` or `fill`, or mark it `output = true`"));
    }
    let (_, count) = reader.count.ok_or_else(|| table.node.mistake("`count` is missing"))?;
    let buffer = Buffer { element, count, init, output };
    crate::validate::check_buffer(&buffer).map_err(|problem| table.node.mistake(problem))?;
    Ok(buffer)
}

struct Reader<'a, 'f> {
    element: ElementType,
    /// The number of elements, with the key that first gave it.
    count: Option<(&'a str, u64)>,
    files: &'f mut dyn Files,
}

impl<'a> Reader<'a, '_> {
    fn init(&mut self, node: Node<'a>) -> Parsed<Init> {
        let element = self.element;
        match node.key {
            "file" => self.array(node).map(Init::Blob),
            "random" => random(node, element).map(Init::Random),
            "fill" => scalar::element(node, element).map(Init::Fill),
            _ => {
                let values = node.some(|it| scalar::element(it, element))?;
                self.agree_on_count(node, values.len() as u64)?;
                let bytes =
                    values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(element.size()));
                Ok(Init::Blob(self.files.keep(bytes.collect())))
            }
        }
    }

    fn output(&mut self, table: &Table<'a>) -> Parsed<Option<Output>> {
        if table.is_on("output")? {
            let tolerance = table.optional("tolerance", |it| of_output(it, Some(self.element)))?;
            let expected = table.optional("expected", |it| self.array(it))?;
            return Ok(Some(Output { tolerance, expected, allow_nan: table.is_on("allow_nan")? }));
        }
        match table.get("tolerance").or(table.get("expected")).or(table.get("allow_nan")) {
            Some(stray) => Err(stray.mistake(format!("`{}` needs `output = true`", stray.key))),
            None => Ok(None),
        }
    }

    fn array(&mut self, node: Node<'a>) -> Parsed<Digest> {
        let array = self.files.array(&node.name()?, self.element);
        let (digest, count) = array.map_err(|problem| node.mistake(problem))?;
        self.agree_on_count(node, count)?;
        Ok(digest)
    }

    fn agree_on_count(&mut self, node: Node<'a>, count: u64) -> Parsed<()> {
        match *self.count.get_or_insert((node.key, count)) {
            (_, agreed) if agreed == count => Ok(()),
            (key, other) => Err(node.mistake(format!(
                "`{}` has {count} elements, but `{key}` gives {other}",
                node.key
            ))),
        }
    }
}

fn random(node: Node, element: ElementType) -> Parsed<Random> {
    let table = node.table(&["seed", "min", "max"])?;
    let [min, max] = if element.is_float() {
        [0.0, 1.0].map(|it| number::float_bits(element, it))
    } else {
        <[i128; 2]>::from(number::integer_range(element))
            .map(|it| number::integer_bits(element, it))
    };
    let bound = |key| table.optional(key, |it| scalar::element(it, element));
    Ok(Random {
        seed: table.require("seed")?.integer(0..=u64::MAX)?,
        min: bound("min")?.unwrap_or(min),
        max: bound("max")?.unwrap_or(max),
    })
}

pub(super) fn tolerance(node: Node) -> Parsed<Tolerance> {
    if node.entries().is_err() {
        return Err(node.must_be("a table that names the measure, such as { rel = 1e-6 }"));
    }
    let table = node.table(&["ulp", "abs", "rel"])?;
    if table.is_empty() {
        return Err(node.mistake(format!("`{}` needs `ulp`, `abs` or `rel`", node.key)));
    }
    let bound =
        |key| table.optional(key, |it| scalar::element(it, ElementType::F64).map(f64::from_bits));
    Ok(Tolerance {
        ulp: table.optional("ulp", |it| it.integer(0..=u64::MAX))?,
        abs: bound("abs")?,
        rel: bound("rel")?,
    })
}

/// Refuses a tolerance that any result would meet. `element` is `None` where only the run shows it.
pub(super) fn of_output(node: Node, element: Option<ElementType>) -> Parsed<Tolerance> {
    use ElementType::{Bf16, Bool, F16, F32, F64};
    let bounds @ Tolerance { ulp, abs, rel } = tolerance(node)?;
    // For floats, the steps that make a factor of 65,536. For integers, half of their range.
    let (too_many_ulp, too_far) = match element.unwrap_or(F64) {
        Bf16 => (16 << 7, 1e30),
        F16 => (16 << 10, 32768.0),
        F32 => (16 << 23, 1e30),
        F64 => (16 << 52, 1e30),
        Bool => (1, 1.0),
        integer => (1 << (8 * integer.size() - 1), 2_f64.powi(8 * integer.size() as i32 - 1)),
    };
    let (key, limit) = if rel.is_some_and(|it| it.is_finite() && it >= 1.0) {
        ("rel", "1, which is 100%".to_owned())
    } else if abs.is_some_and(|it| it.is_finite() && it >= too_far) {
        ("abs", format!("{too_far:?}"))
    } else if ulp.is_some_and(|it| it >= too_many_ulp) {
        ("ulp", too_many_ulp.to_string())
    } else {
        return Ok(bounds);
    };
    Err(node.mistake(format!(
        "this tolerance accepts almost any result, so nothing would be compared: `{key}` must be below {limit}"
    )))
}
