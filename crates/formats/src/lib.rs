//! The types of what is stored: sealed runs, the journal, suite documents, baselines and the inventory.
//!
//! Their field names are a promise to every later release. They are written out here, apart from
//! the model's, and only ever gain fields that may be absent.

pub mod baseline_file;
mod baseline_weight;
mod build;
mod convert;
mod launch;
mod planned_cell;
mod recording;
mod records;
pub mod stored_form;
mod suite;
pub mod suite_document;
mod table;
pub mod toml_parts;

pub use convert::{As, Convert, Restore, Stored, is_default};
pub use recording::{decode_trace, encode_trace};
pub use table::{Table, look_up};
