//! The exit code of a command that ends with an error. A finished run has its own.

use archsweep_client::RemoteError;
pub use archsweep_model::Exit;

/// A run that could not start for want of a device or a fleet, through no fault of its suite.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NothingRan(pub String);

pub fn of_error(error: &anyhow::Error) -> Exit {
    let fleet_failed = error.downcast_ref::<RemoteError>().is_some_and(|it| !it.is_refused());
    if fleet_failed || error.is::<NothingRan>() { Exit::Incomplete } else { Exit::BadInput }
}
