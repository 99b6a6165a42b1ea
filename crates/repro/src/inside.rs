//! A launch that was recorded inside a program, as a kernel that needs nothing of the program.

use std::sync::Arc;

use archsweep_model::*;

use crate::{Reproducer, Sign, side::Side};

const PLAIN_BACK_END: &str = "-Xptxas=-O0";

/// Its source is the PTX that the program's build made or, with none or several, the machine code.
pub(super) fn standalone(code: &KernelCode, launch: &Launch) -> Option<Kernel> {
    let artifact = &code.artifact;
    let (file, digest) = match (&artifact.ptx[..], &artifact.image.parts[..]) {
        (&[ptx], _) => ("kernel.ptx", ptx),
        (_, &[cubin]) => ("kernel.cubin", cubin),
        _ => return None,
    };
    let mut launch = launch.clone();
    for region in launch.regions.iter_mut().filter(|it| it.placement == Placement::Variable) {
        let at = code.variables.iter().position(|it| *it == region.name)?;
        region.name.clone_from(artifact.lowered_symbols.get(at)?);
    }
    let (files, units) = ([(file.to_owned(), digest)].into(), vec![file.to_owned()]);
    Some(Kernel {
        sources: Arc::new(Sources { files, workdir: String::new(), units }),
        entry: artifact.lowered_name.clone(),
        options: Vec::new(),
        compiler: None,
        launch: launch.into(),
        limits: Limits::new(),
    })
}

/// `None` for a finding that no replay shows.
pub(super) fn reproducer(run: &Run, case: &Case, finding: &Finding) -> Option<Reproducer> {
    let Replayed { launch, trials, .. } = finding.replayed.as_ref()?;
    let rank = |it: &&Group| (it.verdict != GroupVerdict::Wrong, it.verdict == GroupVerdict::Right);
    let group = finding.groups.iter().min_by_key(rank)?;
    let is_jit = |&&cell: &&CellId| {
        run.results.plan.cells[cell as usize]
            .built_for
            .is_some_and(|it| it.kind == ArchKind::Virtual)
    };
    let &cell = group.cells.iter().min_by_key(is_jit)?;
    let replay = run.experiments.get(trials.iter().find(|it| it.0 == cell)?.1 as usize)?;
    let signature = &replay.trial.within.as_ref()?.kernel;
    let recorded = &run.results.cells[cell as usize].outcome.recording()?.kernels;
    let code = recorded.iter().find(|it| it.signature == *signature)?.code.as_ref()?;
    let kernel = standalone(code, launch)?;

    let mut actual = Side {
        when: group.when.clone(),
        verdict: group.verdict,
        artifact: replay.trial.given.clone(),
        outcome: replay.outcome.clone(),
        ..Side::of(&run.results, cell)
    };
    if kernel.sources.kind() != SourceKind::Ptx || !code.is_own {
        (actual.compiler, actual.built_for) = (None, None);
    }
    let sign = Sign::of(finding.symptom, &actual);
    // Each output is held against its right answer, or else against what another cell gave.
    let is_other_right = finding
        .groups
        .iter()
        .all(|it| std::ptr::eq(it, group) || it.verdict == GroupVerdict::Right);
    let mut has_right_answer = finding.groups.len() > 1 && is_other_right;
    let measured = Vec::from_iter(finding.groups.iter().flat_map(|it| &it.differences));
    let named =
        launch.outputs().into_iter().zip(kernel.launch.outputs()).zip(&replay.outcome.outputs);
    let compared = named.filter_map(|(((name, buffer), (lowered, _)), own)| {
        let of_it = || measured.iter().filter(|it| it.output == name);
        let answer = of_it().find(|it| it.basis.is_answer()).map(|it| it.basis_digest);
        let answer = buffer.output?.expected.or(answer);
        let other = of_it()
            .flat_map(|it| [it.basis_digest, it.digest])
            .find(|it| !own.digests.contains(it));
        let is_concerned = finding.outputs.is_empty() || finding.outputs.contains(&name);
        has_right_answer |= is_concerned && answer.is_some();
        is_concerned.then_some((lowered, answer.or(other)))
    });
    let mut compared = Vec::from_iter(compared);
    compared.retain(|it| sign != Sign::Difference || it.1.is_some());
    let is_back_end =
        finding.cause == Cause::Miscompile && has_right_answer && actual.compiler.is_some();
    let control = is_back_end.then(|| {
        let mut control = Side {
            when: PLAIN_BACK_END.to_owned(),
            verdict: GroupVerdict::Unknown,
            ..actual.clone()
        };
        control.flags.flags.push(PLAIN_BACK_END.to_owned());
        control.outcome = Outcome::ok(Vec::new());
        control
    });
    Some(Reproducer {
        run: run.summary.id.clone(),
        case: Case { body: Body::Kernel(kernel.clone()), ..case.clone() },
        kernel,
        finding: finding.clone(),
        sign,
        actual,
        control,
        compared,
        has_right_answer,
        reduction: None,
    })
}
