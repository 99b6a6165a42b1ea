//! Findings whose cells gave no output, or a damaged one.

use archsweep_compare::hazards::describe;
use archsweep_model::{
    Arch, Axis, Cause, Finding, Hazard, HazardKind, Results, SourceLine, Status, Symptom, Work,
    Writers,
};

use crate::{
    change::Claims,
    claim::{Claim, Notes},
    comparer::OutputComparer,
    confirm::{By, Confirmed, confirm},
    hazards, miscompile, reach,
    setup::Setup,
    trials::{CaseTrials, Observation, Wait},
};

pub(super) fn explain<'a>(
    trials: &'a CaseTrials<'a>,
    finding: &Finding,
    cell: &Observation<'a>,
) -> Claims<'a> {
    match cell.outcome.status {
        Status::BuildFailed if cell.artifact.is_some() => of_driver(trials, cell),
        Status::BuildFailed => Ok(vec![of_build(trials, finding, cell)?]),
        _ => of_run(trials, finding, cell),
    }
}

fn of_build<'a>(
    trials: &CaseTrials<'a>,
    finding: &Finding,
    cell: &Observation<'a>,
) -> Wait<Claim<'a>> {
    let mut notes = Notes::default();
    notes.add(&[], format!("build {}", trials.name(&cell.setup)), "it does not build");
    let judge = |setup: &Setup| {
        let seen = trials.build(setup)?;
        let builds = seen.artifact.is_some();
        let is_good = (builds || seen.outcome.status == Status::BuildFailed).then_some(builds);
        Ok((is_good, if builds { "it builds".to_owned() } else { seen.trouble() }, seen))
    };
    let span = match finding.axes.contains(&Axis::Toolkit) {
        true => miscompile::bisect(trials, &cell.setup, &judge, &mut notes)?,
        false => [None, None],
    };
    let mut hunted = trials.results.suite.request.hunt.iter().flat_map(|it| &it.faults);
    let is_valid = hunted.any(|it| it.case == finding.case);
    let mut unoptimised = None;
    if is_valid || has_crashed(trials, finding) {
        let calm = trials.build(&cell.setup.unoptimised())?;
        let observed =
            if calm.artifact.is_some() { "it builds".to_owned() } else { calm.trouble() };
        notes.add(
            &[&calm],
            format!("build {} with -Xptxas=-O0", trials.name(&cell.setup)),
            observed,
        );
        unoptimised = calm.artifact.map(|_| "-Xptxas=-O0".to_owned());
    }
    let toolkit = span.iter().rev().flatten().next().map(|it| format!("CUDA {}", it.good));
    let remedies = Vec::from_iter(toolkit.into_iter().chain(unoptimised.clone()));
    let workaround =
        (!remedies.is_empty()).then(|| format!("It builds with {}.", remedies.join(", or with ")));
    let setting = trials.name(&cell.setup) + &miscompile::tell_span(&span);
    if is_valid || unoptimised.is_some() {
        let claim = Claim::new(
            Cause::BuildFailure,
            &notes,
            format!("The compiler fails on valid code as {setting}."),
        )
        .then("Report it to NVIDIA: `archsweep repro` writes the reproducer and the text.");
        return Ok(Claim { workaround, ..claim });
    }
    let summary = format!("The compiler rejects the code as {setting}.");
    let mut claim = Claim::new(Cause::BuildFailure, &notes, summary).then("Mend the error.");
    claim.next.extend(if_not_meant(finding));
    claim.line = cell.outcome.reason.as_deref().and_then(line_of_error);
    Ok(Claim { workaround, ..claim })
}

/// Whether the compiler gave out, and did not merely name an error.
fn has_crashed(trials: &CaseTrials, finding: &Finding) -> bool {
    let Results { plan, builds, .. } = trials.results;
    finding.parties().any(|(cell, _)| match plan.cells[cell as usize].work {
        Work::Build(build) => builds[build as usize]
            .iter()
            .any(|it| it.result.as_ref().is_err_and(|it| !it.repeatable)),
        Work::Impossible { .. } => false,
    })
}

/// Leaving cells out is advice only where the kernel does work for other architectures.
fn if_not_meant(finding: &Finding) -> Option<String> {
    let is_by_arch = |axis: &Axis| matches!(axis, Axis::ComputeCapability | Axis::Target);
    let step = "If the kernel is never to run on these architectures, say so with `requires` or `exclude`.";
    (!finding.axes.is_empty() && finding.axes.iter().all(is_by_arch)).then(|| step.to_owned())
}

/// The toolkit built the image, and the driver's compiler or linker then failed on it.
fn of_driver<'a>(trials: &CaseTrials<'a>, cell: &Observation<'a>) -> Claims<'a> {
    let notes = &mut Notes::default();
    if let Confirmed::Device(claim, _) = confirm(trials, By::Status, cell, None, notes)? {
        return Ok(vec![*claim]);
    }
    let (name, class) = (trials.name(&cell.setup), cell.setup.class.as_ref());
    let driver = class.map_or("the driver".to_owned(), |it| format!("driver {}", it.driver));
    let mut workaround = None;
    if let Some(class) = class.filter(|_| cell.setup.is_jit() && cell.setup.release().is_some()) {
        let cubin =
            trials.run(&cell.setup.with_arch(Some(Arch::real(class.compute_capability))))?;
        let runs = cubin.outcome.status == Status::Ok;
        let observed = if runs { "it builds and runs".to_owned() } else { cubin.trouble() };
        notes.add(&[&cubin], format!("the same through {}", cubin.setup.back_end()), observed);
        workaround = runs.then(|| format!("It builds as a cubin from {}.", cubin.setup.back_end()));
    }
    let summary = format!("The compiler in {driver} fails on the code of {name}.");
    let next =
        "Mend the error if its log names one. Report a crash or an internal error to NVIDIA.";
    Ok(vec![Claim { workaround, ..Claim::new(Cause::BuildFailure, notes, summary).then(next) }])
}

/// Reads `kernel.cu(12): error`.
fn line_of_error(log: &str) -> Option<SourceLine> {
    log.lines().find_map(|line| {
        let (file, line) = line.split_once("): error")?.0.rsplit_once('(')?;
        Some(SourceLine { file: file.trim().to_owned(), line: line.parse().ok()? })
    })
}

fn names_bad_access(reason: &str) -> bool {
    ["ILLEGAL_ADDRESS", "ADDRESS_SPACE", "HARDWARE_STACK"].iter().any(|it| reason.contains(it))
}

fn of_run<'a>(trials: &'a CaseTrials<'a>, finding: &Finding, cell: &Observation<'a>) -> Claims<'a> {
    let notes = &mut Notes::default();
    let is_refused = cell.outcome.status == Status::LaunchFailed;
    let reference = (!is_refused).then(|| trials.reference(cell));
    let is_steady = match confirm(trials, By::Status, cell, None, notes)? {
        Confirmed::Device(claim, _) => return Ok(vec![*claim]),
        confirmed => matches!(confirmed, Confirmed::Same(_)),
    };
    let Some(reference) = reference.transpose()? else {
        let summary = format!(
            "The launch of {} is refused, so the kernel never runs.",
            trials.name(&cell.setup)
        );
        let mut claim = Claim::new(Cause::LaunchFailure, notes, summary)
            .then("Fit the launch and its arguments to the kernel.");
        claim.next.extend(if_not_meant(finding));
        return Ok(vec![claim]);
    };
    let reference = reach::of_failure(&reference);
    if cell.setup.is_gpu() {
        notes.add(&[&reference], "its PTX on the CPU", hazards::tell(&reference));
    }
    let mut found = hazards::watch(trials, cell, &reference, notes)?.found;
    // A GPU that stops at a bad access says so. This one stopped for something else.
    if cell.setup.is_gpu()
        && (finding.symptom, cell.outcome.status) == (Symptom::Fails, Status::Fault)
        && !names_bad_access(cell.outcome.reason.as_deref().unwrap_or_default())
    {
        found.retain(|it| it.0.kind != HazardKind::OutOfBounds);
    }
    if found.iter().any(|it| it.0.kind == HazardKind::OutOfBounds)
        || finding.symptom == Symptom::Overruns
    {
        found.retain(|it| it.0.kind == HazardKind::OutOfBounds);
    }
    // That is how a GPU refuses a wrong mask, and other hazards have findings of their own.
    let is_mask = |it: &(Hazard, _)| it.0.kind == HazardKind::WarpMask;
    let reason = cell.outcome.reason.as_deref().unwrap_or_default();
    if reason.contains("ILLEGAL_INSTRUCTION") && found.iter().any(is_mask) {
        found.retain(is_mask);
    }
    found.sort_by_key(|it| hazards::remoteness(&it.0, finding.symptom));
    if !found.is_empty() {
        return hazards::claims(trials, cell, &found, notes);
    }
    let comparer =
        trials.case.output_buffers().first().and_then(|it| OutputComparer::new(trials, &it.0));
    if let Some(comparer) = comparer.filter(|_| is_steady)
        && let Some(claim) = miscompile::judge(&comparer, cell, &reference, notes)?
    {
        return Ok(vec![claim]);
    }
    Ok(vec![match (finding.cause, reference.outcome.status) {
        (Cause::OutOfBounds, _) => {
            let (summary, next) = hazards::words(HazardKind::OutOfBounds);
            Claim::new(Cause::OutOfBounds, notes, summary).then(next)
        }
        (_, Status::Fault) => Claim::unknown(
            notes,
            "The kernel stops itself on these inputs, as by a failed assertion.",
        )
        .then("Check the inputs against what the kernel asserts."),
        _ if cell.outcome.status == Status::Timeout => {
            Claim::unknown(notes, "The kernel does not end in time, and no experiment shows why.")
                .then("Raise the case's `timeout`, to tell a slow kernel from one that never ends.")
        }
        _ => Claim::unknown(notes, "The kernel faults, and no experiment shows why.")
            .then("Run its reproducer under cuda-gdb."),
    }])
}

pub(super) fn unwritten<'a>(comparer: &OutputComparer<'a>, cell: &Observation<'a>) -> Claims<'a> {
    let (trials, notes) = (comparer.trials, &mut Notes::default());
    let reference = trials.reference(cell);
    let confirmed = confirm(trials, By::Output(comparer), cell, None, notes)?;
    let reference = reference?;
    if let Confirmed::Device(claim, _) = confirmed {
        return Ok(vec![*claim]);
    }
    let is_left = |seen: &Observation| {
        seen.outcome.outputs.get(comparer.index).map(|it| it.unwritten.is_some())
    };
    let observed = match is_left(&reference) {
        Some(true) => "it leaves elements unwritten too".to_owned(),
        Some(false) => "it writes every element".to_owned(),
        None => reference.trouble(),
    };
    notes.add(&[&reference], "its PTX on the CPU", observed);
    if is_left(&reference) == Some(false) {
        // Only a branch or an address can keep a store from happening.
        let reference = reach::of_failure(&reference);
        if let Some(claim) = miscompile::judge(comparer, cell, &reference, notes)? {
            return Ok(vec![claim]);
        }
        let found = hazards::watch(trials, cell, &reference, notes)?.found;
        if !found.is_empty() {
            return hazards::claims(trials, cell, &found, notes);
        }
        let summary = "The GPU leaves elements unwritten that the reference executor writes.";
        return Ok(vec![
            Claim::unknown(notes, summary)
                .then("Look for indices that depend on timing or on approximate arithmetic."),
        ]);
    }
    let name = &comparer.name;
    let Some(writers) =
        reference.outcome.kernel().reach.as_ref().and_then(|it| it.written_twice.get(name))
    else {
        let summary = format!(
            "The kernel does not write all of `{name}`, so the rest keeps whatever the memory held."
        );
        let next = "Check that the launch and the kernel's indices cover the output, and that its `count` is right.";
        return Ok(vec![Claim::new(Cause::Uninitialised, notes, summary).then(next)]);
    };
    let who = if *writers == Writers::TwoBlocks { "blocks" } else { "threads" };
    let summary = format!(
        "Two {who} wrote the same elements of `{name}`, and none wrote some others, so the index is wrong."
    );
    let next =
        "Check how the index is computed. A product of 32-bit values wraps before it is widened.";
    let is_twice = |kind| matches!(kind, HazardKind::Race | HazardKind::SameValueRace);
    let mut twice = reference.outcome.hazards.iter().filter(|it| is_twice(it.kind));
    let mut line = None;
    if let Some(hazard) = twice.next().filter(|_| twice.next().is_none()) {
        notes.add(&[], "the stores on the CPU", describe(hazard));
        line = hazards::line(trials, hazard, &reference, notes)?;
    }
    Ok(vec![Claim { line, ..Claim::new(Cause::Uninitialised, notes, summary).then(next) }])
}
