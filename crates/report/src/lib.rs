//! Every report format from one run record, and the listings of runs, fleets and plans.

mod causes;
mod experiments;
mod findings;
mod forms;
mod gate;
mod html;
mod inspected;
mod inspection;
mod json;
mod junit;
mod listings;
mod markdown;
mod markup;
mod nightly;
mod overview;
mod page;
mod plan;
mod programs;
mod recognise;
mod reference;
mod resources;
mod suite_schema;
mod terminal;
mod topics;
mod words;

pub use html::html;
pub use json::{json, report_schema};
pub use junit::junit;
pub use listings::{fleet, host_compilers, inventory, runs, toolkits};
pub use markdown::markdown;
pub use nightly::{history, webhook_message};
pub use plan::plan;
pub use recognise::is_report;
pub use suite_schema::suite_schema;
pub use terminal::terminal;
