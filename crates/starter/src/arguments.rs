//! Guesses a launch's arguments from the names, types and uses of the parameters.

use std::{collections::HashSet, fmt::Write};

use archsweep_model::ElementType;

use crate::{
    kernel::Kernel,
    render::quoted,
    shape::{SIDE, Shape},
    tokens::Token,
    types::{Base, Variable},
    uses::{
        Access, {self},
    },
};

const MOST_LANES: u64 = 64;
/// Constant memory has this many bytes.
const MOST_CONSTANTS: u64 = 64 << 10;
const SIDE_NAMES: &[&str] = &[
    "m", "k", "w", "h", "nx", "ny", "lda", "ldb", "ldc", "rows", "cols", "columns", "width",
    "height", "ld", "dim",
];
const COUNT_NAMES: &[&str] = &["n", "num", "count", "size", "len", "length", "elements", "numel"];

pub(super) struct Arguments<'a> {
    /// The `symbols` and `args` of a case, with a line for each item.
    pub text: String,
    pub has_output: bool,
    seeds: u64,
    body: &'a [Token],
    shape: &'a Shape,
    guards: Vec<(&'a str, &'a str)>,
    /// Whether its buffers are matrices, so that each size is that of a side.
    has_sides: bool,
}

impl<'a> Arguments<'a> {
    pub fn guess(kernel: &'a Kernel, shape: &'a Shape) -> Self {
        let (body, guards) = (kernel.body, uses::guards(kernel.body));
        let text = String::new();
        let mut this =
            Self { text, has_output: false, seeds: 0, body, shape, guards, has_sides: false };
        this.symbols(&kernel.constants);
        this.text += "args = [\n";
        this.list(&kernel.parameters, 1);
        this.text += "]\n";
        this
    }

    /// Left at zero, they would make most results zero too.
    fn symbols(&mut self, constants: &[Variable]) {
        let mut items = String::new();
        for Variable { name, of, length } in constants {
            let (Some((element, lanes)), 0) = (of.base.numbers(), of.pointers) else { continue };
            let count = lanes.saturating_mul(length.unwrap_or(1));
            if (1..=MOST_CONSTANTS).contains(&count) {
                let (name, random) = (quoted(name), self.random(element));
                let keys = format!("name = {name}, type = \"{element}\", count = {count}{random}");
                let _ = writeln!(items, "  {{ {keys} }}, # guess: the values");
            }
        }
        if !items.is_empty() {
            let _ = writeln!(self.text, "symbols = [\n{items}]");
        }
    }

    fn list(&mut self, variables: &[Variable], depth: usize) {
        let indent = "  ".repeat(depth);
        let is_side = |name: &str| {
            is_like(name, SIDE_NAMES) || self.is_size(name) && uses::is_row_length(name, self.body)
        };
        let has_side = variables.iter().any(|it| it.of.pointers == 0 && is_side(&it.name));
        self.has_sides |= has_side || self.shape.block.len() > 1;
        let mut taken = HashSet::new();
        for (place, variable) in variables.iter().enumerate() {
            let is_usable = !variable.name.is_empty() && taken.insert(&variable.name);
            let name = quoted(&if is_usable {
                variable.name.clone()
            } else {
                format!("arg {}", place + 1)
            });
            // An array is a pointer as a parameter, but lies in place as a field.
            let pointers =
                variable.of.pointers + usize::from(depth == 1 && variable.length.is_some());
            let (keys, guess) = match (&variable.of.base, pointers) {
                (Base::Struct(fields), 0) => {
                    let _ = writeln!(self.text, "{indent}{{ name = {name}, fields = [");
                    self.list(fields, depth + 1);
                    let _ = writeln!(self.text, "{indent}] }},");
                    continue;
                }
                (Base::Number(element, lanes), 0) => {
                    let lanes =
                        lanes.saturating_mul(variable.length.unwrap_or(1)).clamp(1, MOST_LANES);
                    (self.value(&variable.name, *element, lanes), "the value".to_owned())
                }
                (Base::Unknown(what), 0) => (
                    "type = \"i32\", value = 1".to_owned(),
                    format!("the type, as `{what}` is not known"),
                ),
                (_, 1) => self.buffer(variable),
                _ => (
                    "null = true".to_owned(),
                    "null, as a suite cannot fill a table of pointers".to_owned(),
                ),
            };
            let _ = writeln!(self.text, "{indent}{{ name = {name}, {keys} }}, # guess: {guess}");
        }
    }

    fn buffer(&mut self, Variable { name, of, .. }: &Variable) -> (String, String) {
        let access = match uses::access(name, self.body) {
            _ if of.is_const => Access::Read,
            // A struct's padding is never written.
            Access::Written if matches!(of.base, Base::Struct(_)) => Access::Both,
            access => access,
        };
        let numbers = of.base.numbers().filter(|(_, lanes)| (1..=MOST_LANES).contains(lanes));
        let is_opaque = numbers.is_none();
        let (element, lanes) = numbers.unwrap_or((ElementType::U8, MOST_LANES));
        let count = match access {
            Access::Written => self.written(name),
            _ => SIDE * SIDE,
        };
        let mut keys = format!("type = \"{element}\", count = {}", count * lanes);
        if is_opaque {
            keys += ", fill = 0";
        } else if access != Access::Written {
            keys += &self.random(element);
        }
        if access != Access::Read {
            self.has_output = true;
            keys += ", output = true";
        }
        let guess = match access {
            _ if is_opaque => "raw bytes, as the elements are not plain numbers",
            Access::Read => "an input of this size",
            Access::Written => "this size, and that the kernel writes all of it",
            Access::Both => "read and written, of this size",
        };
        (keys, guess.to_owned())
    }

    /// How many elements of an output the launch writes. One that is left over is a finding.
    fn written(&self, name: &str) -> u64 {
        let index = uses::only_index(name, self.body).unwrap_or_default();
        let is_along_a_side = |variable| {
            self.has_sides && self.guards.iter().any(|it| it.0 == variable && self.is_size(it.1))
        };
        match *Vec::from_iter(index.iter().map(String::as_str)) {
            ["0"] => 1,
            ["blockIdx", ".", "x"] => self.shape.grid[0],
            [variable] if is_along_a_side(variable) => SIDE,
            _ => self.shape.elements(),
        }
    }

    fn random(&mut self, element: ElementType) -> String {
        self.seeds += 1;
        let bounds = match element {
            ElementType::Bool => "",
            _ if element.is_float() => ", min = -1.0, max = 1.0",
            // Small enough to serve as indices.
            _ => ", min = 0, max = 31",
        };
        format!(", random = {{ seed = {}{bounds} }}", self.seeds)
    }

    fn is_size(&self, name: &str) -> bool {
        is_like(name, SIDE_NAMES)
            || is_like(name, COUNT_NAMES)
            || self.guards.iter().any(|(_, bound)| *bound == name)
    }

    fn value(&self, name: &str, element: ElementType, lanes: u64) -> String {
        let is_side = self.has_sides || lanes > 1 || element.size() == 1;
        let lane = match element {
            ElementType::Bool => "true".to_owned(),
            _ if element.is_float() => "1.5".to_owned(),
            _ if self.is_size(name) && !is_side => self.shape.elements().to_string(),
            _ if self.is_size(name) || self.has_sides && uses::is_row_length(name, self.body) => {
                SIDE.to_string()
            }
            _ => "1".to_owned(),
        };
        let value =
            if lanes == 1 { lane } else { format!("[{}]", vec![lane; lanes as usize].join(", ")) };
        format!("type = \"{element}\", value = {value}")
    }
}

/// Whether a part of `num_rows` or `numRows` is one of the words.
fn is_like(name: &str, words: &[&str]) -> bool {
    let mut snake = String::new();
    let mut follows_lower = false;
    for letter in name.chars() {
        snake.extend((follows_lower && letter.is_uppercase()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
        follows_lower = letter.is_lowercase();
    }
    snake.split('_').any(|part| words.contains(&part))
}
