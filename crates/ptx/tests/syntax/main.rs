//! The parser, on what compilers wrote, on each part of the grammar, and on damaged text.

mod damage;
mod emitted;
mod grammar;

use archsweep_ptx::{Function, Instruction, Module, Statement, Variable, parse};

/// `fixtures/features.cu` from NVRTC 10.2, with `-arch=compute_30 -rdc=true -G`.
const OLDEST: &str = include_str!("fixtures/10.2-debug.ptx");
/// The same from NVRTC 13.5, with `-arch=compute_120 -rdc=true -lineinfo`.
const NEWEST: &str = include_str!("fixtures/13.5-lineinfo.ptx");

/// Takes no line of its own.
const HEADER: &str = ".version 8.4 .target sm_90 .address_size 64 ";

#[track_caller]
fn module(text: &str) -> Module {
    parse(&format!("{HEADER}{text}")).unwrap()
}

fn variable<'a>(module: &'a Module, name: &str) -> &'a Variable {
    module.variables.iter().find(|it| it.name == name).unwrap()
}

fn instructions(function: &Function) -> Vec<&Instruction> {
    fn within(statements: &[Statement]) -> Vec<&Instruction> {
        let each = statements.iter().flat_map(|statement| match statement {
            Statement::Instruction(instruction) => vec![instruction],
            Statement::Block(inner) => within(inner),
            _ => Vec::new(),
        });
        each.collect()
    }
    within(function.body.as_deref().unwrap_or_default())
}
