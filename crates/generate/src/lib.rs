//! Generates kernels that have one right answer, and makes them smaller.
//!
//! Both languages share one tree of statements, in `kernel`, and differ in their `operation`s and in
//! who gives the answer: the reference executor for `ptx`, and this crate's own evaluation for `cuda`.
//! `grow` makes a tree from a seed, `simplify` lists smaller ones, and `form` says which are alike.
//! A `module` holds many kernels, one for each block of its launch.

mod constants;
mod cuda;
mod edit;
mod embed;
mod form;
mod grow;
mod kernel;
mod module;
mod operation;
mod ptx;
mod random;
mod simplify;
mod validity;

pub use self::{
    embed::Embedded,
    form::Form,
    grow::Generator,
    kernel::{Kernel, LANES, Language},
    module::{Answered, ENTRY, Module, UNIFORMS, UNWRITTEN},
    operation::Level,
};
