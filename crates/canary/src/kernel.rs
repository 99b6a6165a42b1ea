//! A kernel with its inputs and right answers, and the CUDA file that it becomes.

use archsweep_model::ElementType;
use half::{bf16, f16};

pub(crate) trait Element: Copy {
    const TYPE: ElementType;
    fn append_to(self, bytes: &mut Vec<u8>);
}

macro_rules! elements {
    ($($rust:ty => $name:ident),*) => {$(
        impl Element for $rust {
            const TYPE: ElementType = ElementType::$name;
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}

elements!(i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64);
elements!(f16 => F16, bf16 => Bf16, f32 => F32, f64 => F64);

#[derive(PartialEq, Eq, Hash)]
pub struct Array {
    pub element: ElementType,
    pub bytes: Vec<u8>,
}

impl Array {
    pub(crate) fn of<T: Element>(values: impl IntoIterator<Item = T>) -> Self {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|it| it.append_to(&mut bytes));
        Self { element: T::TYPE, bytes }
    }

    pub fn count(&self) -> u64 {
        (self.bytes.len() / self.element.size()) as u64
    }
}

/// How far an output may lie from the right answer.
#[derive(Clone, Copy)]
pub(crate) enum Bound {
    Exact,
    /// With any number of ULP, the sign of a zero is free.
    Ulp(u64),
    Absolute(f64),
    Either(u64, f64),
}

pub(crate) struct Argument {
    pub name: &'static str,
    pub element: ElementType,
    pub start: Option<Array>,
    pub expected: Option<Array>,
    pub bound: Bound,
}

pub(crate) struct Kernel {
    pub name: String,
    pub threads: usize,
    pub block: usize,
    pub requires: Option<String>,
    pub arguments: Vec<Argument>,
    /// Parameters by value, which follow the arrays.
    pub scalars: Vec<(&'static str, u32)>,
    pub body: String,
}

/// A file gets each of these lines if it uses the word.
const DECLARATIONS: [(&str, &str); 14] = [
    ("f16", "#include <cuda_fp16.h>\ntypedef __half f16;"),
    ("bf16", "#include <cuda_bf16.h>\ntypedef __nv_bfloat16 bf16;"),
    ("wmma", "#include <mma.h>\nusing namespace nvcuda;"),
    ("i8", "typedef signed char i8;"),
    ("u8", "typedef unsigned char u8;"),
    ("i16", "typedef short i16;"),
    ("u16", "typedef unsigned short u16;"),
    ("i32", "typedef int i32;"),
    ("u32", "typedef unsigned int u32;"),
    ("i64", "typedef long long i64;"),
    ("u64", "typedef unsigned long long u64;"),
    ("f32", "typedef float f32;"),
    ("f64", "typedef double f64;"),
    ("WARP", "#define WARP 0xFFFFFFFFu"),
];
const LOCALS: [(&str, &str); 3] = [
    ("i", "    const int i = blockIdx.x * blockDim.x + threadIdx.x;"),
    ("t", "    const int t = threadIdx.x;"),
    ("lane", "    const int lane = threadIdx.x % 32;"),
];

fn mentions(text: &str, word: &str) -> bool {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
}

fn lines_for(text: &str, table: &[(&str, &str)]) -> String {
    let used = table.iter().filter(|(word, _)| mentions(text, word));
    used.flat_map(|(_, line)| [*line, "\n"]).collect()
}

impl Kernel {
    /// The usual size of a block.
    pub const BLOCK: usize = 256;

    /// The body may use Rust's names for types, and `i`, `t` and `lane` for its thread's place in
    /// the grid, block and warp.
    pub fn new(name: impl Into<String>, threads: usize, body: &str) -> Self {
        let lines = body.trim_start_matches('\n').trim_end().lines();
        let indent = lines.clone().next().map_or(0, |it| it.len() - it.trim_start().len());
        let lines = lines.flat_map(|it| ["    ", it.get(indent..).unwrap_or_default(), "\n"]);
        let (name, block, body) = (name.into(), Self::BLOCK, lines.collect());
        Self {
            name,
            threads,
            block,
            requires: None,
            arguments: Vec::new(),
            scalars: Vec::new(),
            body,
        }
    }

    /// A thread for each row, whose values the statements know as `x`, `y`, `z` and `w`.
    pub fn each<T: Element>(name: impl Into<String>, rows: &[[T; 4]], statements: &str) -> Self {
        let mut kernel = Self::new(name, rows.len(), statements);
        let mut loads = String::new();
        for (column, array) in ["xs", "ys", "zs", "ws"].into_iter().enumerate() {
            if mentions(statements, &array[..1]) {
                loads += &format!("    const {} {} = {array}[i];\n", T::TYPE, &array[..1]);
                kernel = kernel.input(array, rows.iter().map(|row| row[column]));
            }
        }
        kernel.body.insert_str(0, &loads);
        kernel
    }

    pub fn block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    /// The least compute capability.
    pub fn requires(self, least: &'static str) -> Self {
        Self { requires: Some(least.to_owned()), ..self }
    }

    pub fn scalar(mut self, name: &'static str, value: u32) -> Self {
        self.scalars.push((name, value));
        self
    }

    pub fn input<T: Element>(
        self,
        name: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        self.with(name, T::TYPE, Some(Array::of(values)), None)
    }

    pub fn output<T: Element>(
        self,
        name: &'static str,
        right: impl IntoIterator<Item = T>,
    ) -> Self {
        self.with(name, T::TYPE, None, Some(Array::of(right)))
    }

    /// An output whose elements all begin as `start`.
    pub fn updated<T: Element>(self, name: &'static str, start: T, right: Vec<T>) -> Self {
        self.with(name, T::TYPE, Some(Array::of(vec![start; right.len()])), Some(Array::of(right)))
    }

    /// Applies to the latest output.
    pub fn within(mut self, bound: Bound) -> Self {
        if let Some(latest) = self.arguments.last_mut() {
            latest.bound = bound;
        }
        self
    }

    fn with(
        mut self,
        name: &'static str,
        element: ElementType,
        start: Option<Array>,
        expected: Option<Array>,
    ) -> Self {
        self.arguments.push(Argument { name, element, start, expected, bound: Bound::Exact });
        self
    }

    pub fn source(&self) -> String {
        let parameter = |it: &Argument| {
            let qualifier = if it.expected.is_some() { "" } else { "const " };
            format!("{qualifier}{}* {}", it.element, it.name)
        };
        let scalars = self.scalars.iter().map(|it| format!("u32 {}", it.0));
        let function = format!(
            "extern \"C\" __global__ void {}({}) {{\n{}{}}}\n",
            self.name,
            Vec::from_iter(self.arguments.iter().map(parameter).chain(scalars)).join(", "),
            lines_for(&self.body, &LOCALS),
            self.body
        );
        format!("{}\n{function}", lines_for(&function, &DECLARATIONS))
    }
}
