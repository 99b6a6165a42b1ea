//! Reads a suite and all the files that it names from disk, and keeps baselines there.

pub mod archive;
pub mod baseline;
pub mod bundle;
pub mod data;
pub mod disk;
mod folder;
mod load;
pub mod npy;
pub mod sources;

pub use bundle::Bundle;
pub use disk::{may_be_toml, replace as replace_file};
pub use load::{LoadError, load, load_text};
