//! Reads PTX text into a tree, in one pass, and writes it back with changes.
//!
//! Only the grammar is checked. An instruction that nobody knows still parses, so that whoever
//! runs it can refuse it by name.

mod constant;
mod instruction;
mod lexer;
mod module;
mod parser;
mod statement;
mod tree;
mod variable;
mod write;

pub use tree::*;
pub use write::{rewrite, tokens};

/// The longest text that [`parse`] reads.
pub const MAX_BYTES: usize = 256 << 20;
/// The most tokens outside debug sections. It bounds the size of the tree.
pub const MAX_TOKENS: usize = 32_000_000;
/// How deep blocks, operands, initialisers and expressions may nest, taken together.
pub const MAX_NESTING: usize = 128;

/// Why a text is not PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

/// How much of a module is read. What is not read need only have balanced braces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The version and the target.
    Header,
    /// All but the bodies of functions, which come out empty.
    Declarations,
    Whole,
}

/// Parses one module. A byte order mark before it and NUL bytes after it are ignored.
pub fn parse(text: &str) -> Result<Module> {
    parse_to(text, Extent::Whole)
}

pub fn parse_to(text: &str, extent: Extent) -> Result<Module> {
    if text.len() > MAX_BYTES {
        let (size, limit) = (text.len(), MAX_BYTES >> 20);
        let message =
            format!("the text has {size} bytes, and the limit is {limit} MiB; divide the module");
        return Err(ParseError { line: 1, message });
    }
    parser::Parser::new(text, extent)?.module()
}
