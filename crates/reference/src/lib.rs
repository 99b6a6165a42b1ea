//! The reference executor: runs PTX on the CPU.

pub mod alu;
mod envelope;
pub mod machine;
mod special;
mod tensor;
mod texture;
mod vector;

pub use envelope::Precise;
pub use machine::{
    Answer, Buffer, Contents, Element, End, Envelope, Error, Fit, Hazard, HazardKind, Lack, Launch,
    Opening, Openness, Output, Place, Program, Question, Reach, Report, Sampled, Source,
    SourceLine, buffer_address,
};
