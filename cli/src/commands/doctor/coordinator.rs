//! The checks of a fleet: the way to it, the token, and whether it can run anything.

use std::time::Duration;

use archsweep_model::Offer;
use archsweep_proto::{describe, dial_trusting, v1};
use tokio::time::timeout;
use tonic::Code;

use super::{Check, Grade, local};
use crate::{credentials, machine::Machine};

const PATIENCE: Duration = Duration::from_secs(20);
const NEW_TOKEN: &str =
    "Set ARCHSWEEP_TOKEN to one from `archsweep token create` on the coordinator.";

pub async fn check(machine: &Machine, address: &str, is_agent: bool, checks: &mut Vec<Check>) {
    let silent = |_| {
        let remedy = "Check that it is a coordinator, and look at its log.";
        Err(Check::new(Grade::Fault, "coordinator", format!("{address} does not answer"), remedy))
    };
    let offers = match timeout(PATIENCE, ask(machine, address)).await.unwrap_or_else(silent) {
        Ok(offers) => offers,
        Err(fault) => return checks.push(fault),
    };
    checks.push(Check::ok("coordinator", format!("{address} answers, and knows the token")));
    let Some(offers) = offers else {
        let grade = if is_agent { Grade::Note } else { Grade::Fault };
        let remedy = "That suits an agent. Starting runs needs the role submit.";
        return checks.push(Check::new(grade, "token", "it may not read the fleet", remedy));
    };
    let devices = Vec::from_iter(offers.iter().flat_map(|offer| offer.devices.clone()));
    let compilers = Vec::from_iter(offers.iter().flat_map(|offer| offer.compilers.clone()));
    let (agents, device_count, compiler_count) = (offers.len(), devices.len(), compilers.len());
    let seen = format!("agents: {agents}, devices: {device_count}, compilers: {compiler_count}");
    checks.push(match device_count.min(compiler_count) {
        // No fault, as a scheduler may start agents only when a run waits for them.
        0 => {
            let remedy =
                "A run needs a device and a compiler: start `archsweep agent` where they are.";
            Check::new(Grade::Note, "fleet", seen, remedy)
        }
        _ => Check::ok("fleet", seen),
    });
    checks.extend(local::fit(&devices, &compilers));
}

/// `None` if the token is known but may not read.
async fn ask(machine: &Machine, address: &str) -> Result<Option<Vec<Offer>>, Check> {
    let fault = |subject, seen: String, remedy| Check::new(Grade::Fault, subject, seen, remedy);
    let token = machine.token().map_err(|it| fault("token", format!("{it:#}"), NEW_TOKEN))?;
    let remedy = "ARCHSWEEP_CA must name the ca.pem that `archsweep certificates` wrote.";
    let trust = credentials::trust(&machine.home);
    let trust = trust.map_err(|it| fault("coordinator", format!("{it:#}"), remedy))?;
    // These errors carry their own advice.
    let connection = dial_trusting(address, &token, &trust).await;
    let connection = connection.map_err(|it| fault("coordinator", it.to_string(), ""))?;
    let remedy = "Check the scheme and the port, and that both sides are of the same release.";
    match connection.runs().fleet(v1::FleetRequest {}).await {
        Ok(fleet) => {
            let offers = fleet.into_inner().offers.into_iter().map(Offer::try_from);
            let offers = offers.collect::<Result<_, _>>();
            offers.map(Some).map_err(|it| fault("coordinator", it.to_string(), remedy))
        }
        Err(status) => match status.code() {
            Code::PermissionDenied => Ok(None),
            Code::Unauthenticated => Err(fault("token", describe(&status), NEW_TOKEN)),
            _ => Err(fault("coordinator", format!("{address}: {}", describe(&status)), remedy)),
        },
    }
}
