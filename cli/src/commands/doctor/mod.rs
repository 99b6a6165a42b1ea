//! `doctor`: checks what a run depends on, and says how to mend each fault.

mod coordinator;
mod local;

use std::path::Path;

use anyhow::Result;

use crate::{
    arguments::Fleet,
    exit::Exit,
    machine::Machine,
    reports,
    settings::{
        AgentFile, {self},
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Grade {
    Ok,
    /// Worth knowing, and no fault on this machine.
    Note,
    Fault,
}

#[derive(Debug)]
struct Check {
    grade: Grade,
    subject: &'static str,
    seen: String,
    remedy: String,
}

impl Check {
    fn ok(subject: &'static str, seen: impl ToString) -> Self {
        Self::new(Grade::Ok, subject, seen, "")
    }

    fn new(grade: Grade, subject: &'static str, seen: impl ToString, remedy: &str) -> Self {
        Self { grade, subject, seen: seen.to_string(), remedy: remedy.to_owned() }
    }

    fn lines(&self) -> String {
        let grade = match self.grade {
            Grade::Ok => "ok",
            Grade::Note => "note",
            Grade::Fault => "FAULT",
        };
        let text = format!("{grade:7}{:13}{}\n{}", self.subject, self.seen, self.remedy);
        let printable = text.trim_end().replace(|it: char| it.is_control() && it != '\n', " ");
        printable.replace('\n', &format!("\n{:20}", ""))
    }
}

/// An agent needs what its settings offer, a fleet's client neither GPU nor toolkit, and a machine
/// on its own both.
pub async fn doctor(machine: &Machine, fleet: &Fleet, config: Option<&Path>) -> Result<Exit> {
    let file: AgentFile = settings::read(config)?;
    let address = fleet.address().or(file.coordinator.as_deref());
    let does_work = config.is_some() || address.is_none();
    let if_lacking = |needed: bool| if does_work && needed { Grade::Fault } else { Grade::Note };
    let no_gpu = if_lacking(file.gpus.unwrap_or(file.reference.is_none()));

    let mut checks = vec![local::home(machine)];
    let compilers = local::toolkits(machine, if_lacking(file.build_slots != Some(0)), &mut checks);
    let devices = local::devices(machine, no_gpu, &mut checks).await?;
    match address {
        Some(address) => coordinator::check(machine, address, config.is_some(), &mut checks).await,
        None => checks.extend(local::fit(&devices, &compilers)),
    }

    let faults = checks.iter().filter(|check| check.grade == Grade::Fault).count();
    let lines = Vec::from_iter(checks.iter().map(Check::lines)).join("\n");
    let (exit, verdict) = match faults {
        0 => (Exit::Success, "No fault found.".to_owned()),
        _ => (Exit::Incomplete, format!("Faults to mend: {faults}.")),
    };
    reports::print(&format!("{lines}\n\n{verdict}"))?;
    Ok(exit)
}
