//! What `--reference` does to a suite and to an agent.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, ensure};
use archsweep_agent::Agent;
use archsweep_model::{Capability, fleet::CompilerOffer, matrix::Matrix, suite::Suite};

use crate::exit::NothingRan;

/// Keeps every case off GPUs and, unless `named` is empty, off other capabilities.
pub fn confine(suite: &mut Suite, named: &[Capability]) {
    let mut confined = HashMap::new();
    for case in &mut suite.cases {
        let confine = |it: &Arc<Matrix>| {
            Arc::new(Matrix { reference: Some(named.to_vec()), ..(**it).clone() })
        };
        case.matrix = Arc::clone(confined.entry(case.matrix.clone()).or_insert_with_key(confine));
    }
}

/// Gives the agent the devices that are named or, with none, those that `bare` chooses.
pub fn offer(
    agent: &mut Agent,
    named: &[Capability],
    bare: impl FnOnce(&[CompilerOffer]) -> Vec<Capability>,
) -> Result<()> {
    let compilers = &agent.offer().compilers;
    let capabilities = if named.is_empty() { bare(compilers) } else { named.to_vec() };
    let problem = match compilers.is_empty() {
        true => "there is no toolkit; run `archsweep toolkit install 13.0`, or",
        false => "they have none in common; use fewer toolkits, or",
    };
    ensure!(
        !capabilities.is_empty(),
        NothingRan(format!(
            "a bare --reference takes the generations that the toolkits target, and {problem} \
             name capabilities, as in --reference 8.0,9.0"
        ))
    );
    agent.add_reference_devices(&capabilities);
    Ok(())
}
