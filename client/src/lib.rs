//! Loads and bundles suites, submits them and writes results out.

pub mod archive;
pub mod baseline;
mod bundle;
mod cpp;
mod disk;
mod folder;
pub mod init;
mod load;
pub mod npy;
mod remote;
pub mod repro;
mod sources;
mod webhook;

pub use bundle::Bundle;
pub use disk::replace as replace_file;
pub use load::{LoadError, Overrides, load};
pub use remote::{EXPLAIN_BUDGET, Remote, RemoteError, Terms};
pub use webhook::Webhook;
