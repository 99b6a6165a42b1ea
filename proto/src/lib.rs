//! The gRPC services and their conversions to the model.
//!
//! The comments in `archsweep/v1/*.proto` are the protocol's reference.

mod batch;
mod convert;
mod error;
pub mod limits;
pub mod messages;
pub mod submission;
pub mod transfer;
mod transport;

pub use error::{WireError, describe, root_cause};
pub use transport::{
    Authorized, Connection, DialError, Trust, bearer_token, check_protocol, dial, dial_trusting,
    is_transient, scheme_hint, server,
};

/// The generated messages, clients and servers.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("archsweep.v1");
}

/// The path of every call that the `.proto` files define, such as `/archsweep.v1.Runs/List`.
pub const ROUTES: &[&str] = include!(concat!(env!("OUT_DIR"), "/routes.rs"));

/// Rises only with a change that an older peer could not ignore.
pub const PROTOCOL: u32 = 2;
