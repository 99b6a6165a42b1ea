//! One kernel launch with its inputs.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::{Digest, ElementType};

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// For each repeat.
    pub timeout_ms: u64,
    pub args: Vec<Argument>,
    pub symbols: Vec<Symbol>,
}

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// By value. Several lanes make a vector such as `uint3`. Each lane holds one element's bits.
    Scalar {
        element: ElementType,
        lanes: Vec<u64>,
    },
    /// By value, laid out as C++ would. A buffer among the fields is a pointer.
    Struct(Vec<Argument>),
    Null,
    Buffer(Buffer),
}

/// A `__constant__` or `__device__` variable that the case sets, reads or both.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Symbol {
    /// As C++ spells it.
    pub name: String,
    pub buffer: Buffer,
}

#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub struct Buffer {
    pub element: ElementType,
    pub count: u64,
    pub init: Init,
    pub output: Option<Output>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Init {
    /// Another pattern in every repeat, so that an element left unwritten shows.
    Poison,
    /// The raw elements, exactly `count` of them.
    Blob(Digest),
    Random(Random),
    /// One element's bits.
    Fill(u64),
}

/// Seeded values between two bounds, each held as one element's bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Random {
    pub seed: u64,
    pub min: u64,
    pub max: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Output {
    /// `None` compares bit for bit.
    pub tolerance: Option<Tolerance>,
    /// The right answer's raw elements.
    pub expected: Option<Digest>,
    /// NaN may be its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_nan: bool,
}

/// Within any one bound is within.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub ulp: Option<u64>,
    pub abs: Option<f64>,
    pub rel: Option<f64>,
}

impl Hash for Tolerance {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // The two zeros are equal, so they must hash alike.
        let bounds = [self.abs, self.rel].map(|it| it.map(|bound| bound.abs().to_bits()));
        (self.ulp, bounds).hash(state);
    }
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.element.size() as u64)
    }
}

impl Launch {
    /// The arguments' buffers, depth first, then the symbols. A struct's field is `params.field`.
    pub fn buffers(&self) -> Vec<(String, Buffer)> {
        fn collect(args: &[Argument], prefix: &str, found: &mut Vec<(String, Buffer)>) {
            for Argument { name, value } in args {
                match value {
                    Value::Buffer(buffer) => found.push((format!("{prefix}{name}"), *buffer)),
                    Value::Struct(fields) => collect(fields, &format!("{prefix}{name}."), found),
                    Value::Scalar { .. } | Value::Null => {}
                }
            }
        }
        let mut found = Vec::new();
        collect(&self.args, "", &mut found);
        found.extend(self.symbols.iter().map(|symbol| (symbol.name.clone(), symbol.buffer)));
        found
    }

    /// The buffers that are compared, in the order of a result's outputs.
    pub fn outputs(&self) -> Vec<(String, Buffer)> {
        let mut buffers = self.buffers();
        buffers.retain(|(_, buffer)| buffer.output.is_some());
        buffers
    }

    /// How often a device runs the kernel. Only a second poison tells an unwritten element from
    /// one whose value equals the first.
    pub fn launches(&self, repeats: u32) -> u32 {
        let is_poisoned = || self.outputs().iter().any(|(_, output)| output.init == Init::Poison);
        if repeats < 2 && is_poisoned() { 2 } else { repeats.max(1) }
    }

    /// The blobs that a device needs for this launch.
    pub fn input_blobs(&self) -> Vec<Digest> {
        let blob = |(_, buffer): (String, Buffer)| match buffer.init {
            Init::Blob(digest) => Some(digest),
            Init::Poison | Init::Random(_) | Init::Fill(_) => None,
        };
        self.buffers().into_iter().filter_map(blob).collect()
    }
}
