//! The causes of a program's findings. There is no PTX to judge by, so what remains is to repeat a
//! run, to change one thing in its build, and to watch it with a sanitizer.

mod difference;
mod hazards;
mod macros;
mod scale;
mod step;
mod variation;

use archsweep_model::{Cause, CellId, Explanation, Finding, HazardKind, Status, Symptom};

use crate::{
    claim::{Claim, Notes, push_new},
    hazards::of_hazard,
    program::scale::Scale,
    trials::{self, CaseTrials, Observation, Wait},
};

pub(super) fn findings<'a>(
    trials: &'a CaseTrials<'a>,
    findings: &[&Finding],
) -> Wait<Vec<Finding>> {
    let each = findings.iter().map(|finding| Ok(by_cause(finding, claims(trials, finding)?)));
    let explained = trials::all(each)?.concat();
    let besides = hazards::besides(trials, &explained);
    Ok([explained, besides].concat())
}

fn claims<'a>(trials: &'a CaseTrials<'a>, finding: &Finding) -> Wait<Vec<Claim<'a>>> {
    let first = finding.groups.first().and_then(|it| cell(trials, *it.cells.first()?));
    let (Some(first), notes) = (first, &mut Notes::default()) else { return Ok(Vec::new()) };
    Ok(match (finding.symptom, Scale::new(trials, finding)) {
        (Symptom::Fails, _) => vec![of_failure(trials, finding, &first, notes)?],
        (Symptom::Varies, Some(scale)) => vec![variation::claim(&scale, &first, notes)?],
        (Symptom::Differs | Symptom::Unexpected, Some(scale)) if finding.groups.len() > 1 => {
            difference::claims(&scale, finding)?
        }
        (Symptom::Unexpected, Some(scale)) => {
            let report = hazards::watch(trials, &first, notes)?;
            let blamed = hazards::blame(trials, (&first, &report), |it| scale.is_right(it), notes)?;
            let summary = "Every build gives this output, so none can be held against another.";
            vec![blamed.unwrap_or_else(|| Claim::unknown(notes, summary))]
        }
        _ => Vec::new(),
    })
}

/// A program runs on the host of its cell's device, also where that is a reference device.
fn cell<'a>(trials: &CaseTrials<'a>, id: CellId) -> Option<Observation<'a>> {
    let (mut seen, plan) = (trials.cell(id)?, &trials.results.plan);
    seen.setup.class = Some(plan.classes[plan.cells[id as usize].class as usize].clone());
    Some(seen)
}

fn uses_gpu(trials: &CaseTrials) -> bool {
    trials.case.program().is_some_and(|it| it.invocation.gpu)
}

fn of_failure<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    cell: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let name = trials.name(&cell.setup);
    Ok(match cell.outcome.status {
        Status::BuildFailed => {
            Claim::new(Cause::BuildFailure, notes, format!("The build fails as {name}.")).then(
                "Mend the error, or `exclude` these cells if the program is not meant for them.",
            )
        }
        Status::LaunchFailed => {
            let code = cell.artifact.iter().filter_map(|it| it.package()).flat_map(|it| &it.code);
            let device = cell.setup.class.as_ref().map(|it| it.compute_capability);
            let mut unfit = code.filter(|code| {
                device.is_some_and(|device| !code.targets.iter().any(|it| it.runs_on(device)))
            });
            match unfit.next().zip(device) {
                Some((code, device)) => {
                    let targets = Vec::from_iter(code.targets.iter().map(ToString::to_string));
                    let summary = format!(
                        "`{}` has code for {} only, which compute capability {device} cannot run.",
                        code.file,
                        targets.join(", ")
                    );
                    Claim::new(Cause::LaunchFailure, notes, summary)
                        .then("Build it for this GPU, or include PTX.")
                }
                None => Claim::new(Cause::LaunchFailure, notes, "CUDA refuses to start a kernel."),
            }
            .then("Have the program check cudaGetLastError() after each launch.")
        }
        Status::Timeout => Claim::unknown(notes, "The program does not end in time.")
            .then("Raise the case's `timeout`, to tell a slow program from one that never ends."),
        _ => of_fault(trials, finding, cell, notes)?,
    })
}

fn of_fault<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    cell: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let report = hazards::watch(trials, cell, notes)?;
    let reason = cell.outcome.reason.as_deref().unwrap_or_default().to_lowercase();
    // The driver's own error says which kind of hazard ended the run.
    let fatal = report.hazards.iter().find(|it| match it.kind {
        HazardKind::OutOfBounds => finding.cause == Cause::OutOfBounds,
        HazardKind::Misaligned => reason.contains("misaligned"),
        _ => false,
    });
    Ok(match (fatal, finding.cause) {
        (Some(hazard), _) => of_hazard(hazard, notes),
        (None, Cause::Unknown) => {
            hazards::blame(trials, (cell, &report), |it| it.outcome.status == Status::Ok, notes)?
                .unwrap_or_else(|| Claim::unknown(notes, "The run fails as shown above."))
        }
        (None, cause) => {
            Claim::new(cause, notes, "The driver stopped a kernel at an illegal address.")
        }
    })
}

/// One finding for each cause, with the groups that it sets apart and the first, from which they
/// are measured.
fn by_cause(finding: &Finding, claims: Vec<Claim>) -> Vec<Finding> {
    let mut causes = Vec::new();
    claims.iter().for_each(|claim| push_new(&mut causes, claim.cause));
    let explain = |&cause: &Cause| {
        let (mut found, mut explanation) =
            (Finding { cause, ..finding.clone() }, Explanation::default());
        let (mut summaries, mut groups) = (Vec::new(), vec![0]);
        for claim in claims.iter().filter(|it| it.cause == cause).cloned() {
            push_new(&mut summaries, claim.summary);
            groups.extend(claim.about.groups);
            claim.notes.evidence.into_iter().for_each(|it| push_new(&mut found.evidence, it));
            claim
                .notes
                .trials
                .into_iter()
                .for_each(|it| push_new(&mut explanation.experiments, it));
            claim
                .notes
                .ruled_out
                .into_iter()
                .for_each(|it| push_new(&mut explanation.ruled_out, it));
            claim.next.into_iter().for_each(|it| push_new(&mut explanation.next, it));
            explanation.workaround = explanation.workaround.or(claim.workaround);
            found.line = found.line.or(claim.line);
        }
        if causes.len() > 1 {
            let numbered = found.groups.into_iter().enumerate();
            found.groups = numbered.filter(|it| groups.contains(&it.0)).map(|it| it.1).collect();
        }
        Finding {
            explanation: Some(Explanation { summary: summaries.join(" "), ..explanation }),
            ..found
        }
    };
    if causes.is_empty() { vec![finding.clone()] } else { causes.iter().map(explain).collect() }
}
