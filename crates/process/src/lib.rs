//! Runs other people's code in processes that can be slowed, and that leave nothing behind.

mod environment;
pub mod folder;
pub mod frames;
mod keeper;
mod listing;
pub mod memory;
pub mod mps;
mod pauses;
mod script;
pub mod secrets;
pub mod temporary;

pub use environment::Environment;
pub use keeper::{Ending, Kept, Listener, Pace, keep_main};
pub use pauses::Pauses;
pub use script::{Lapse, Script};
