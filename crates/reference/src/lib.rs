//! The reference executor: runs PTX on the CPU.

pub mod alu;
pub mod machine;

pub use machine::{
    Buffer, Contents, End, Error, Hazard, HazardKind, Lack, Launch, Opening, Openness, Program,
    Reach, Report, Sampled, Source, SourceLine, buffer_address,
};
