//! Ties a program's fault to the launch that it dies in.

use archsweep_model::{
    words::{short_name, spaced},
    *,
};

use crate::{
    claim::{Claim, Notes},
    trials::CaseTrials,
};

/// With its kernel's name, for a finding whose first cell faults.
fn fatal<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
) -> Option<(CellId, &'a FatalLaunch, &'a str)> {
    let cell =
        *finding.groups.first().filter(|_| finding.symptom == Symptom::Fails)?.cells.first()?;
    let recording = trials.results.cells[cell as usize].outcome.recording()?;
    let fatal = recording.fatal.as_ref()?;
    let kernel = recording.kernels.iter().find(|it| it.signature == fatal.of.kernel)?;
    Some((cell, fatal, &kernel.name))
}

/// `None` unless a replay of that launch dies too.
pub(super) fn claim<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    of_kernels: &[Finding],
) -> Option<Claim<'a>> {
    let (cell, fatal, name) = fatal(trials, finding)?;
    let dies = |group: &Group| group.status == Some(Status::Fault) && group.cells.contains(&cell);
    let is_its = |it: &&Finding| {
        it.symptom == Symptom::Fails
            && it.kernel.as_deref() == Some(name)
            && it.replayed.as_ref().is_some_and(|it| it.number == fatal.number)
            && it.groups.iter().any(dies)
    };
    let mut own = of_kernels.iter().filter(is_its);
    let (first, name) = (own.next()?, short_name(name));
    let claim = match first.cause {
        cause if cause != Cause::Unknown && own.next().is_none() => {
            let summary = format!("It dies in `{name}`, by {}.", spaced(cause));
            Claim { line: first.line.clone(), ..Claim::new(cause, &Notes::default(), summary) }
        }
        _ => Claim::new(finding.cause, &Notes::default(), format!("It dies in `{name}`.")),
    };
    Some(claim.then("See that kernel's finding."))
}

pub(super) fn name_it(trials: &CaseTrials, finding: &mut Finding) {
    let Some((_, fatal, name)) = fatal(trials, finding) else { return };
    finding.evidence.push(Evidence {
        experiment: "a run that waits for each launch".to_owned(),
        observed: format!("it dies in launch {}, of `{}`", fatal.number, short_name(name)),
    });
    finding.kernel = Some(name.to_owned());
}
