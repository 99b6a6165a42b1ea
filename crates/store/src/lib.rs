//! Content-addressed blobs and sealed runs as plain files.
//!
//! Nothing here takes a file lock, so processes on several machines can share one home.

mod blobs;
mod cache;
mod claims;
mod error;
mod files;
mod home;
pub mod npy;
mod packs;
mod private;
mod retention;
mod run_id;
mod runs;
pub mod sealed;
pub mod tokens;
mod trim;

pub use blobs::{BlobWriter, Blobs, TransientHold};
pub use cache::Cache;
pub use error::{Result, StoreError};
pub use files::replace_file;
pub use home::Home;
pub use private::create_private_folder;
pub use retention::{Pruned, Retention};
pub use run_id::{is_run_id, new_run_id};
pub use runs::Runs;
pub use tokens::{Grant, Role, Tokens};
pub use trim::{DATABASE_MARK, Hold, LOCAL_JOURNAL};
