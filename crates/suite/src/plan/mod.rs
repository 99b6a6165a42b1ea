//! Turns a suite and what the fleet offers into cells.

mod awaited;
mod builders;
mod fit;
mod generations;
mod planner;
mod stand_ins;
#[cfg(test)]
mod tests;
mod toolkits;

pub use awaited::{Awaited, awaited};
pub use fit::{fits, is_asked_of};
pub use generations::{common_generations, generations};
pub use planner::{Planner, TooManyCells};
pub use stand_ins::stand_ins;
pub use toolkits::compilers_for;
