//! The `[matrix.environments]` table.

use std::sync::Arc;

use archsweep_model::Environment;

use super::{
    matrix,
    node::{Node, Parsed},
    program::{self, command, variables, verbatim},
};
use crate::{validate::check_name, validate_program::check_environment};

const KEYS: &[&str] = &["setup", "wrapper", "env"];

/// `folder` is the suite's.
pub(super) fn read(node: Node, folder: &str) -> Parsed<Vec<Arc<Environment>>> {
    let example = "a table of named ones, such as { old = { setup = \"module load app/1\" } }";
    let entries = node.entries().map_err(|_| node.must_be(example))?;
    let all: Vec<_> = entries.map(|it| one(it, folder).map(Arc::new)).collect::<Parsed<_>>()?;
    if all.is_empty() { Err(node.mistake("`environments` is empty")) } else { Ok(all) }
}

fn one(node: Node, folder: &str) -> Parsed<Environment> {
    check_name(node.key).map_err(|it| node.mistake(format!("an environment's name {it}")))?;
    if node.entries().is_err() {
        return Err(node.must_be("a table such as { setup = \"module load app/1\" }"));
    }
    let table = node.table(KEYS)?;
    let environment = Environment {
        name: node.key.to_owned(),
        setup: table.optional("setup", command)?.unwrap_or_default(),
        wrapper: table.optional("wrapper", wrapper)?.unwrap_or_default(),
        env: variables(&table, &[KEYS, matrix::KEYS, program::KEYS].concat())?,
        folder: folder.to_owned(),
    };
    check_environment(&environment).map_err(|problem| node.mistake(problem))?;
    Ok(environment)
}

/// A list of words, or one text that is split as a shell would.
fn wrapper(node: Node) -> Parsed<Vec<String>> {
    if node.value.get_ref().is_array() {
        return node.items().into_iter().map(|it| verbatim(it).map(str::to_owned)).collect();
    }
    shlex::split(verbatim(node)?).ok_or_else(|| node.mistake("`wrapper` has an open quote"))
}

/// Kernels run in archsweep's own process, so their cells would bear names that mean nothing.
pub(super) fn refuse_for_kernels(matrix: Option<Node>) -> Parsed<()> {
    let problem = "`environments` are for programs; a kernel takes `toolkits`";
    matrix.and_then(|it| it.peek("environments")).map_or(Ok(()), |it| Err(it.mistake(problem)))
}
