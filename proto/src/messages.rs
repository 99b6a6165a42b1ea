//! What agents and the coordinator say to each other, in the model's types.
//!
//! `into_wire` gives the messages to send, split to fit; `TryFrom` reads one that arrived.

use std::{sync::Arc, time::Duration};

use archsweep_model::{
    BuildOutcome, BuildSpec, Digest, Execution, KernelArtifact, Offer, Outcome, ProgramExecution,
    Progress, Summary, millis,
};

use crate::{
    PROTOCOL, WireError, batch,
    convert::{Wire, required},
    v1::{
        from_agent, to_agent, {self},
    },
};

/// Names one piece of work on one connection. The coordinator never reuses one.
pub type Lease = u64;

/// In place of a device's UUID: the reference executor on the agent's CPU.
pub const CPU: &str = "";

#[derive(Debug, Clone, PartialEq)]
pub enum FromAgent {
    Hello(Hello),
    Heartbeat,
    Done(Done),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hello {
    /// Reading a `Hello` fails unless this is `PROTOCOL`.
    pub protocol: u32,
    pub version: String,
    /// The same over reconnects.
    pub agent_id: String,
    pub offer: Offer,
    pub no_device_reason: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Done {
    pub builds: Vec<BuildDone>,
    pub cells: Vec<CellDone>,
    pub listings: Vec<ListingDone>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BuildDone {
    pub lease: Lease,
    pub outcome: BuildOutcome,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CellDone {
    pub lease: Lease,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListingDone {
    pub lease: Lease,
    /// The text's digest, or why there is none.
    pub listing: Result<Digest, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ToAgent {
    Welcome { heartbeat: Duration },
    Heartbeat,
    Assign(Assign),
    Revoke(Vec<Lease>),
}

/// What tasks share through an `Arc` travels once, and is shared again on arrival.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Assign {
    pub builds: Vec<BuildTask>,
    pub cells: Vec<CellTask>,
    pub listings: Vec<ListingTask>,
    pub programs: Vec<ProgramTask>,
    /// Whether the tasks are of a hunt's steps, of which nothing is to be kept.
    pub is_transient: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ProgramTask {
    pub lease: Lease,
    /// The device's UUID.
    pub device: String,
    pub execution: ProgramExecution,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BuildTask {
    pub lease: Lease,
    /// The id of its run.
    pub run: Arc<str>,
    pub spec: BuildSpec,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CellTask {
    pub lease: Lease,
    /// The device's UUID, or [`CPU`].
    pub device: String,
    pub execution: Execution,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListingTask {
    pub lease: Lease,
    pub artifact: Arc<KernelArtifact>,
}

/// One message of `Runs.Watch`.
#[derive(Debug, Clone, PartialEq)]
pub enum RunEvent {
    Progress(Progress),
    Finished(Summary),
}

impl Done {
    /// The blobs that the coordinator must have, possibly more than once.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let artifacts = self.builds.iter().filter_map(|build| build.outcome.result.as_ref().ok());
        let arrays = self.cells.iter().flat_map(|cell| cell.outcome.blobs());
        let listings = self.listings.iter().flat_map(|it| &it.listing).copied();
        artifacts.flat_map(|artifact| artifact.blobs()).chain(arrays).chain(listings)
    }
}

impl FromAgent {
    /// An empty batch gives no message.
    pub fn into_wire(self) -> Vec<v1::FromAgent> {
        use from_agent::Message;
        let messages = match self {
            Self::Hello(hello) => vec![Message::Hello(hello.write())],
            Self::Heartbeat => vec![Message::Heartbeat(v1::Heartbeat {})],
            Self::Done(done) => batch::split_done(done).into_iter().map(Message::Done).collect(),
        };
        messages.into_iter().map(|message| v1::FromAgent { message: Some(message) }).collect()
    }
}

impl TryFrom<v1::FromAgent> for FromAgent {
    type Error = WireError;

    fn try_from(wire: v1::FromAgent) -> Result<Self, WireError> {
        use from_agent::Message;
        Ok(match required(wire.message, "FromAgent.message")? {
            // First, since the rest of another protocol's greeting need not make sense.
            Message::Hello(v1::Hello { protocol, version, .. }) if protocol != PROTOCOL => {
                return Err(WireError::Protocol { protocol, version });
            }
            Message::Hello(hello) => Self::Hello(Wire::read(hello)?),
            Message::Heartbeat(_) => Self::Heartbeat,
            Message::Done(done) => Self::Done(Wire::read(done)?),
        })
    }
}

impl ToAgent {
    /// An empty batch gives no message.
    pub fn into_wire(self) -> Vec<v1::ToAgent> {
        use to_agent::Message;
        let messages = match self {
            Self::Welcome { heartbeat } => {
                vec![Message::Welcome(v1::Welcome { heartbeat_ms: millis(heartbeat).max(1) })]
            }
            Self::Heartbeat => vec![Message::Heartbeat(v1::Heartbeat {})],
            Self::Assign(assign) => {
                batch::split_assign(assign).into_iter().map(Message::Assign).collect()
            }
            Self::Revoke(leases) => batch::split_revoke(&leases).map(Message::Revoke).collect(),
        };
        messages.into_iter().map(|message| v1::ToAgent { message: Some(message) }).collect()
    }
}

impl TryFrom<v1::ToAgent> for ToAgent {
    type Error = WireError;

    fn try_from(wire: v1::ToAgent) -> Result<Self, WireError> {
        use to_agent::Message;
        Ok(match required(wire.message, "ToAgent.message")? {
            Message::Welcome(v1::Welcome { heartbeat_ms: 0 }) => {
                return Err(WireError::malformed("Welcome.heartbeat_ms is zero"));
            }
            Message::Welcome(v1::Welcome { heartbeat_ms }) => {
                Self::Welcome { heartbeat: Duration::from_millis(heartbeat_ms) }
            }
            Message::Heartbeat(_) => Self::Heartbeat,
            Message::Assign(assign) => Self::Assign(batch::read_assign(assign)?),
            Message::Revoke(revoke) => Self::Revoke(revoke.leases),
        })
    }
}
