//! Reads and checks suites, and plans their cells. It does no I/O.

pub mod parse;
pub mod plan;
#[cfg(test)]
mod tests;
mod validate;
mod validate_program;

pub use validate::validate;
