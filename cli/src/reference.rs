//! What `--reference` does to an agent.

use anyhow::{Result, ensure};
use archsweep_agent::Agent;
use archsweep_model::{Capability, CompilerOffer};

use crate::exit::NothingRan;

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
