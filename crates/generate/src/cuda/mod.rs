//! Kernels as CUDA C++, whose answers come from evaluating their trees here. That shares nothing
//! with the reference executor or a front end, so it can judge both.

mod evaluate;
mod expressions;
mod write;

pub(crate) use self::{
    evaluate::evaluate,
    expressions::rows,
    write::{body, module, statements},
};
