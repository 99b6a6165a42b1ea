//! Ties a program's fault to the launch that it dies in.

use archsweep_model::{words::short_name, *};

use crate::{
    claim::{Claim, Notes, push_new},
    trials::CaseTrials,
};

/// For each cell that fails, the number of the launch that it dies in, and that kernel's name.
fn deaths<'a>(trials: &CaseTrials<'a>, finding: &Finding) -> Vec<(CellId, Option<(u64, &'a str)>)> {
    let death = |cell: CellId| {
        let recording = trials.results.cells[cell as usize].outcome.recording()?;
        let fatal = recording.fatal.as_ref()?;
        let kernel = recording.kernels.iter().find(|it| it.signature == fatal.of.kernel)?;
        Some((fatal.number, kernel.name.as_str()))
    };
    let failing = finding.groups.iter().filter(|it| {
        finding.symptom == Symptom::Fails && it.status.is_some_and(|it| it.is_failure())
    });
    failing.flat_map(|it| &it.cells).map(|&cell| (cell, death(cell))).collect()
}

/// The kernel that all of them die in.
fn shared_kernel<'a>(deaths: &[(CellId, Option<(u64, &'a str)>)]) -> Option<&'a str> {
    let name = deaths.first()?.1?.1;
    deaths.iter().all(|it| it.1.is_some_and(|it| it.1 == name)).then_some(name)
}

/// `None` unless every cell's replay dies too, in one kernel.
pub(super) fn claim<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    of_kernels: &[Finding],
) -> Option<Claim<'a>> {
    let deaths = deaths(trials, finding);
    let name = shared_kernel(&deaths)?;
    let (own, others): (Vec<_>, Vec<_>) =
        of_kernels.iter().partition(|it| it.kernel.as_deref() == Some(name));
    let own = Vec::from_iter(own.into_iter().filter(|it| it.symptom == Symptom::Fails));
    let groups = own.iter().flat_map(|it| &it.groups).filter(|it| it.status == Some(Status::Fault));
    let dying = Vec::from_iter(groups.flat_map(|it| &it.cells));
    if !deaths.iter().all(|it| dying.contains(&&it.0)) {
        return None;
    }
    let (cause, line) = match own[..] {
        // Another kernel's fault may have given it what it dies of.
        [only] if only.cause != Cause::Unknown && others.is_empty() => {
            (only.cause, only.line.clone())
        }
        _ => (finding.cause, None),
    };
    let claim = Claim::new(cause, &Notes::default(), format!("It dies in `{}`.", short_name(name)));
    Some(Claim { line, ..claim.then("See the findings of its kernels.") })
}

pub(super) fn name_it(trials: &CaseTrials, finding: &mut Finding) {
    let deaths = deaths(trials, finding);
    for (number, name) in deaths.iter().filter_map(|it| it.1) {
        let experiment = "a run that waits for each launch".to_owned();
        let observed = format!("it dies in launch {number}, of `{}`", short_name(name));
        push_new(&mut finding.evidence, Evidence { experiment, observed });
        finding.kernel = shared_kernel(&deaths).map(str::to_owned);
    }
}
