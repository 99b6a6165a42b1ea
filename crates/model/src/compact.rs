//! A suite as it is stored and sent: what its cases share is written once.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    build::Compiler,
    is_default,
    launch::Launch,
    limit::Limits,
    matrix::{Matrix, Requires},
    policy::Policy,
    program::{Invocation, Program, Recipe},
    suite::{Body, Case, Kernel, RejectedCase, Sources, Suite},
    table::{Table, look_up},
};

#[derive(Serialize, Deserialize)]
pub struct CompactSuite {
    name: String,
    matrices: Vec<Arc<Matrix>>,
    sources: Vec<Arc<Sources>>,
    launches: Vec<Arc<Launch>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    recipes: Vec<Arc<Recipe>>,
    cases: Vec<CompactCase>,
    #[serde(default)]
    rejected: Vec<RejectedCase>,
    #[serde(default, skip_serializing_if = "is_default")]
    policy: Policy,
}

#[derive(Serialize, Deserialize)]
struct CompactCase {
    name: String,
    origin: String,
    matrix: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    requires: Requires,
    sources: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    entry: String,
    #[serde(default, skip_serializing_if = "is_default")]
    options: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    compiler: Option<Compiler>,
    #[serde(default, skip_serializing_if = "is_default")]
    launch: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    limits: Limits,
    /// In place of a launch: the position of a recipe, and the run.
    #[serde(default, skip_serializing_if = "is_default")]
    program: Option<(u32, Arc<Invocation>)>,
}

impl CompactSuite {
    pub fn new(suite: &Suite) -> Self {
        let (mut matrices, mut sources, mut launches) = <(Table<_>, Table<_>, Table<_>)>::default();
        let mut recipes = Table::default();
        let store = |case: &Case| CompactCase {
            name: case.name.clone(),
            origin: case.origin.clone(),
            matrix: matrices.position(&case.matrix),
            requires: case.requires,
            sources: sources.position(case.sources()),
            entry: case.kernel().map(|it| it.entry.clone()).unwrap_or_default(),
            options: case.options().to_vec(),
            compiler: case.kernel().and_then(|it| it.compiler),
            limits: case.kernel().map(|it| it.limits.clone()).unwrap_or_default(),
            launch: case.kernel().map(|it| launches.position(&it.launch)),
            program: case.program().map(|it| (recipes.position(&it.recipe), it.invocation.clone())),
        };
        Self {
            name: suite.name.clone(),
            cases: suite.cases.iter().map(store).collect(),
            matrices: matrices.values,
            sources: sources.values,
            launches: launches.values,
            recipes: recipes.values,
            rejected: suite.rejected.clone(),
            policy: suite.policy.clone(),
        }
    }

    /// Equal matrices, sources and launches come back shared.
    pub fn restore(self) -> Result<Suite, String> {
        let restore = |case: CompactCase| {
            let CompactCase { name, origin, requires, entry, options, compiler, limits, .. } = case;
            let sources = look_up(&self.sources, case.sources)?;
            let body = match (case.launch, case.program) {
                (Some(launch), None) => {
                    let launch = look_up(&self.launches, launch)?;
                    Body::Kernel(Kernel { sources, entry, options, compiler, launch, limits })
                }
                (None, Some((recipe, invocation))) => {
                    let recipe = look_up(&self.recipes, recipe)?;
                    Body::Program(Program { sources, recipe, invocation })
                }
                _ => return Err("a case must be either a kernel or a program".to_owned()),
            };
            Ok(Case { name, origin, matrix: look_up(&self.matrices, case.matrix)?, requires, body })
        };
        let cases = self.cases.into_iter().map(restore).collect::<Result<_, String>>()?;
        Ok(Suite { name: self.name, cases, rejected: self.rejected, policy: self.policy })
    }
}
