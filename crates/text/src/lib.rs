//! Reads what programs print: filters, numbers, NaN and timings.

pub mod caches;
mod compiled;
pub mod cpp;
pub mod interleaved;
pub mod nan;
pub mod stream;
pub mod text;
pub mod timing;
pub mod transient;
pub mod unordered;
