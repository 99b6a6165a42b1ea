//! The causes of a program's findings. Besides its kernels' verdicts, what there is to go by
//! is to repeat a run, to change one thing in its build, and to watch it with a sanitizer.

mod comparer;
pub(crate) mod controls;
mod death;
mod difference;
mod hazards;
mod kernels;
mod macros;
mod step;
mod variation;

use archsweep_model::{Cause, Finding, HazardKind, JudgedKernel, ProgramKernels, Status, Symptom};

pub(crate) use self::comparer::ProgramComparer;
use crate::{
    by_symptom,
    claim::{Claim, Notes},
    hazards::of_hazard,
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
    verdict,
};

pub(super) fn findings<'a>(
    trials: &'a CaseTrials<'a>,
    findings: &[&Finding],
    (inside, of_kernels): (Option<&'a ProgramKernels>, &[Finding]),
) -> Wait<Vec<Finding>> {
    let judged: &'a [JudgedKernel] = inside.map_or(&[], |it| &it.kernels);
    let suspects = kernels::only_suspected(judged, of_kernels);
    let each = findings.iter().map(|finding| {
        let mut claims = match death::claim(trials, finding, of_kernels) {
            Some(claim) => vec![claim],
            None => claims(trials, finding, (judged, suspects.as_deref()))?,
        };
        claims.iter_mut().for_each(|claim| claim.about.finding = Some(0));
        Ok(verdict::findings(trials, &[finding], &claims))
    });
    let mut explained = trials::all(each)?.concat();
    explained
        .iter_mut()
        .filter(|it| it.symptom != Symptom::Varies || suspects.is_none())
        .for_each(|finding| inside.into_iter().for_each(|it| kernels::name_them(finding, it)));
    explained.iter_mut().for_each(|finding| death::name_it(trials, finding));
    let besides = by_symptom::seen_in_passing(
        trials,
        explained.iter().chain(of_kernels).map(|it| it.cause).collect(),
    )?;
    Ok([explained, verdict::findings(trials, &[], &besides)].concat())
}

fn claims<'a>(
    trials: &'a CaseTrials<'a>,
    finding: &Finding,
    kernels: (&'a [JudgedKernel], Option<&'a str>),
) -> Wait<Vec<Claim<'a>>> {
    let first = finding.groups.first().and_then(|it| trials.cell(*it.cells.first()?));
    let (Some(first), notes) = (first, &mut Notes::default()) else { return Ok(Vec::new()) };
    Ok(match (finding.symptom, ProgramComparer::new(trials, finding, kernels)) {
        (Symptom::Fails, _) => vec![of_failure(trials, finding, &first, notes)?],
        (Symptom::Varies, Some(comparer)) => {
            vec![variation::claim(&comparer, &first, notes)?]
        }
        (Symptom::Differs | Symptom::Unexpected, Some(comparer)) if finding.groups.len() > 1 => {
            difference::claims(&comparer, finding)?
        }
        (Symptom::Unexpected, Some(comparer)) => {
            let report = hazards::watch(trials, &first, notes)?;
            let blamed =
                hazards::blame(trials, (&first, &report), |it| comparer.is_right(it), notes)?;
            let summary = "Every build gives this output, so none can be held against another.";
            vec![blamed.unwrap_or_else(|| Claim::unknown(notes, summary))]
        }
        _ => Vec::new(),
    })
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
            let claim =
                Claim::new(Cause::BuildFailure, notes, format!("The build fails as {name}."));
            let next =
                "Mend the error, or `exclude` these cells if the program is not meant for them.";
            match reads_above_its_folder(trials) {
                Some(file) => claim.then(format!(
                    "`{file}` names a path above the program's folder, and only that folder is copied. \
                     Start from one that holds all of it, and build with `make -C` or `cmake -S`."
                )),
                None => claim,
            }
            .then(next)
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

/// A build file at the top of the program's folder that names something outside it.
fn reads_above_its_folder<'a>(trials: &CaseTrials<'a>) -> Option<&'static str> {
    let reads_above = |name: &&str| {
        let text = trials.case.sources().files.get(*name).and_then(|it| trials.text(*it));
        text.is_some_and(|it| it.contains("../"))
    };
    ["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt"].into_iter().find(reads_above)
}

fn of_fault<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    cell: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let reason = cell.outcome.reason.as_deref().unwrap_or_default().to_lowercase();
    if reason.contains("exited with status 127") && reason.contains("not found") {
        let next = "Check its name. One that the build makes needs its path, such as `./app`.";
        return Ok(Claim::unknown(notes, "The shell does not find a command.").then(next));
    }
    let report = hazards::watch(trials, cell, notes)?;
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
