//! The causes of a program's findings. There is no PTX to judge by, so what remains is to repeat a
//! run, to change one thing in its build, and to watch it with a sanitizer.

mod difference;
mod scale;

use self::scale::Scale;
use super::{
    claim::{Claim, Notes, push_new},
    hazards,
    lab::{self, Lab, Seen, Wait},
};
use crate::{
    execute::{Mode, Sanitizer, Status},
    finding::{Cause, Explanation, Finding, Symptom},
    plan::CellId,
};

const TOOLS: [Sanitizer; 3] = [Sanitizer::Memcheck, Sanitizer::Racecheck, Sanitizer::Initcheck];

pub(super) fn findings<'a>(lab: &'a Lab<'a>, findings: &[&Finding]) -> Wait<Vec<Finding>> {
    let each = findings.iter().map(|finding| Ok(by_cause(finding, claims(lab, finding)?)));
    Ok(lab::all(each)?.concat())
}

fn claims<'a>(lab: &'a Lab<'a>, finding: &Finding) -> Wait<Vec<Claim<'a>>> {
    let first = finding.groups.first().and_then(|it| cell(lab, *it.cells.first()?));
    let (Some(first), notes) = (first, &mut Notes::default()) else { return Ok(Vec::new()) };
    Ok(match (finding.symptom, Scale::new(lab, finding)) {
        (Symptom::Fails, _) => vec![of_failure(lab, finding, &first, notes)?],
        (Symptom::Varies, Some(scale)) => vec![of_variation(&scale, &first, notes)?],
        (Symptom::Differs | Symptom::Unexpected, Some(scale)) if finding.groups.len() > 1 => {
            difference::claims(&scale, finding)?
        }
        (Symptom::Unexpected, _) => {
            let summary = "Every build gives this output, so none can be held against another.";
            vec![watch(lab, &[&first], notes)?.unwrap_or_else(|| Claim::unknown(notes, summary))]
        }
        _ => Vec::new(),
    })
}

/// A program runs on the host of its cell's device, also where that is a reference device.
fn cell<'a>(lab: &Lab<'a>, id: CellId) -> Option<Seen<'a>> {
    let (mut seen, plan) = (lab.cell(id)?, &lab.results.plan);
    seen.setup.class = Some(plan.classes[plan.cells[id as usize].class as usize].clone());
    Some(seen)
}

fn uses_gpu(lab: &Lab) -> bool {
    lab.case.program().is_some_and(|it| it.invocation.gpu)
}

fn of_failure<'a>(
    lab: &Lab<'a>,
    finding: &Finding,
    cell: &Seen<'a>,
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let name = lab.name(&cell.setup);
    Ok(match cell.outcome.status {
        Status::BuildFailed => {
            Claim::new(Cause::BuildFailure, notes, format!("The build fails as {name}.")).then(
                "Mend the error, or `exclude` these cells if the program is not meant for them.",
            )
        }
        Status::LaunchFailed => {
            let code = cell.artifact.iter().flat_map(|it| &it.package).flat_map(|it| &it.code);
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
        _ => watch(lab, &[cell], notes)?.unwrap_or_else(|| match finding.cause {
            Cause::Unknown => Claim::unknown(notes, "The run fails as shown above."),
            cause => Claim::new(cause, notes, "The driver stopped a kernel at an illegal address."),
        }),
    })
}

fn of_variation<'a>(scale: &Scale<'a>, cell: &Seen<'a>, notes: &mut Notes) -> Wait<Claim<'a>> {
    if let Some(claim) = watch(scale.lab, &[cell], notes)? {
        return Ok(claim);
    }
    if scale.varies_by_rounding(cell) && notes.lacks.is_empty() {
        let summary = "Repeats of one build differ in their last digits, as when sums are taken in \
                       the order in which threads arrive.";
        return Ok(Claim::new(Cause::Nondeterministic, notes, summary)
            .then("Give the output a tolerance."));
    }
    Ok(Claim::unknown(notes, "Repeats of one build differ.")
        .then("If the line holds a time, an address or a random seed, `ignore` it."))
}

/// Runs each of the cells under the sanitizer's tools, and blames the first hazard.
fn watch<'a>(lab: &Lab<'a>, cells: &[&Seen<'a>], notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
    if !uses_gpu(lab) {
        return Ok(None);
    }
    let each = cells.iter().flat_map(|cell| TOOLS.map(|tool| (cell, tool)));
    let runs = lab::all(each.map(|(cell, tool)| {
        let mode = Mode { sanitizer: Some(tool), ..Mode::default() };
        Ok((tool, lab.execute(&cell.setup, 1, mode)?))
    }))?;
    for (tool, run) in &runs {
        let observed = match run.outcome.hazards.first() {
            Some(hazard) => hazard.text.clone(),
            None if run.was_tried() => "nothing found".to_owned(),
            None => {
                notes.lack(
                    "Run it where compute-sanitizer works, to rule out races and bad accesses.",
                );
                run.trouble()
            }
        };
        notes.add(&[run], format!("{} under {tool}", lab.name(&run.setup)), observed);
    }
    let mut hazards = runs.iter().flat_map(|it| &it.1.outcome.hazards);
    Ok(hazards.find(|it| it.kind.is_finding()).map(|it| hazards::of_hazard(it, notes)))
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
