//! Reads what programs print: filters, numbers, NaN and timings.

pub mod cpp;
pub mod device_lines;
pub mod nan;
pub mod stream;
pub mod text;
pub mod timing;
pub mod transient;
