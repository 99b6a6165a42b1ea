//! Holds the kernels of a program against the digests that a baseline has of them.
//!
//! A baseline has no snapshot, so a digest can name a kernel and cannot tell how far it moved.

use std::collections::BTreeMap;

use archsweep_compare::regroup;
use archsweep_model::*;

use super::{against::Pair, survey::Surveyed};

/// The entry of each kernel that a cell's program launched.
pub(super) fn entries(outcome: &Outcome) -> BTreeMap<String, String> {
    let kernels =
        outcome.recording().into_iter().flat_map(|it| &it.kernels).filter(|it| !it.is_copy());
    let entry = |it: &RecordedKernel| {
        Vec::from_iter(it.digests.iter().map(|[a, b]| format!("{a:x}:{b:x}"))).join(" ")
    };
    kernels
        .filter(|it| !it.digests.is_empty())
        .map(|it| (it.signature.clone(), entry(it)))
        .collect()
}

/// How a kernel stands to the baseline in one cell. The later the worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moved {
    No,
    /// So many launches had equal inputs and outputs, and the others had other inputs.
    OnlyWithItsInputs(u64),
    Unknown,
    /// Its first launch had equal inputs, and nothing in it is left to chance.
    Later,
    FromEqualInputs,
}

fn moved(pair: &Pair, signature: &str) -> Option<Moved> {
    let now = pair.cell.entry.kernels.get(signature)?;
    let Some(before) = pair.before.and_then(|it| it.kernels.get(signature)) else {
        return Some(Moved::Unknown);
    };
    fn pairs(text: &str) -> Vec<(&str, &str)> {
        text.split(' ').filter_map(|it| it.split_once(':')).collect()
    }
    let (before, now) = (pairs(before), pairs(now));
    let mut recorded =
        pair.cell.outcome.recording()?.kernels.iter().filter(|it| it.signature == signature);
    // Only its PTX shows that a kernel leaves nothing to the order of threads.
    let is_steady =
        recorded.any(|it| it.code.iter().any(|it| !it.has_atomics && !it.artifact.ptx.is_empty()));
    Some(match before.iter().zip(&now).any(|(a, b)| a.0 == b.0 && a.1 != b.1) {
        true if is_steady && pair.is_like => Moved::FromEqualInputs,
        _ if before.last().map(|it| it.1) == now.last().map(|it| it.1) => Moved::No,
        _ if is_steady && pair.is_like && before.first() == now.first() => Moved::Later,
        false if before.first() == now.first() => Moved::OnlyWithItsInputs(
            before.iter().zip(&now).filter(|it| it.0 == it.1).count() as u64,
        ),
        _ => Moved::Unknown,
    })
}

/// The findings of kernels that left the baseline. `changed` is the program's own, which gets a name.
pub(super) fn against(
    results: &Results,
    (case, pairs): (&Surveyed, &[Pair]),
    program: &mut ProgramKernels,
    changed: Option<&mut Finding>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    // A change between the launches that a baseline keeps counts only if nothing else accounts for it.
    let is_unexplained = |pair: &Pair| {
        let mut all = pair.cell.entry.kernels.keys().filter_map(|it| moved(pair, it));
        all.all(|it| matches!(it, Moved::No | Moved::Later))
    };
    let unexplained = Vec::from_iter(pairs.iter().map(is_unexplained));
    for kernel in program.kernels.iter_mut().filter(|it| !it.is_left_out) {
        let each =
            pairs.iter().zip(&unexplained).filter_map(|(pair, is_unexplained)| {
                match moved(pair, &kernel.signature)? {
                    Moved::Later if !is_unexplained => Some((Moved::OnlyWithItsInputs(1), pair)),
                    moved => Some((moved, pair)),
                }
            });
        let cells = Vec::from_iter(each);
        let mut deaths = pairs.iter().filter_map(|it| it.cell.outcome.recording()?.fatal.as_ref());
        if deaths.any(|it| it.of.kernel == kernel.signature) {
            continue;
        }
        match (cells.iter().map(|it| it.0).max(), kernel.verdict) {
            (Some(Moved::No), KernelVerdict::NotCompared) => {
                (kernel.verdict, kernel.compared, kernel.detail) =
                    (KernelVerdict::Same, kernel.launches, None)
            }
            (Some(Moved::OnlyWithItsInputs(equal)), KernelVerdict::NotCompared) => {
                (kernel.verdict, kernel.compared) = (KernelVerdict::Same, equal);
                kernel.detail =
                    Some("its later launches had other inputs than in the baseline".to_owned());
            }
            (Some(Moved::Unknown), KernelVerdict::NotCompared) => kernel.detail = Some(
                "the baseline lacks it, or has other digests of it that may come from its inputs"
                    .to_owned(),
            ),
            // Its own PTX says nothing of what another version of the program computes.
            (Some(Moved::Unknown), KernelVerdict::Same)
                if pairs.iter().all(|it| it.environments().is_some()) =>
            {
                (kernel.verdict, kernel.compared) = (KernelVerdict::NotCompared, 0);
                kernel.detail = Some("the baseline's environment lacks it, or has other digests of it; run both environments in one run".to_owned());
            }
            (Some(worst @ (Moved::Later | Moved::FromEqualInputs)), _) => {
                (kernel.verdict, kernel.cause) =
                    (KernelVerdict::Differs, kernel.cause.or(Some(Cause::Unknown)));
                let guilty = Vec::from_iter(cells.iter().filter(|it| it.0 == worst).map(|it| it.1));
                findings.push(finding(results, case, kernel, worst, &guilty));
            }
            _ => {}
        }
    }
    changed
        .into_iter()
        .for_each(|it| it.kernel = findings.first().and_then(|it: &Finding| it.kernel.clone()));
    findings
}

fn finding(
    results: &Results,
    case: &Surveyed,
    kernel: &JudgedKernel,
    how: Moved,
    pairs: &[&Pair],
) -> Finding {
    let what = match how {
        Moved::Later => {
            "It starts as in the baseline, and later gives other outputs. The baseline keeps too few launches to show whether its inputs changed first."
        }
        _ => "For equal inputs it gives other outputs than the baseline has.",
    };
    let cells = pairs.iter().map(|it| it.cell.id).collect();
    let moves = pairs
        .iter()
        .flat_map(|it| it.before.into_iter().flat_map(|before| it.cell.entry.moves(before)));
    let explanation = Explanation {
        summary: format!("{what} That may be rounding: digests cannot tell."),
        next: vec!["Run the old and the new in one run, which measures the difference and finds its cause. Or accept it, by saving the baseline again.".to_owned()],
        root: Some("kernels left the baseline".to_owned()),
        ..Explanation::default()
    };
    Finding {
        axes: vec![Axis::Baseline],
        confounded: Vec::new(),
        standing: Some(Standing::New),
        evidence: super::survey::distinct(moves)
            .into_iter()
            .map(super::against::evidence)
            .collect(),
        explanation: Some(explanation),
        kernel: Some(kernel.name.clone()),
        ..regroup::bare(results, case.case, Symptom::Differs, vec![cells])
    }
}
