//! Gives a hunt's findings their reduced code, and its run the gaps of the search.

use std::collections::BTreeSet;

use archsweep_model::{
    CellId, Fault, Finding, Gaps, GroupVerdict, HuntGap, HuntGapKind, Reason, Reduced, Release,
    Results, Status,
};

pub(crate) fn add(results: &Results, findings: &mut [Finding], gaps: &mut Gaps) {
    let Some(hunt) = &results.suite.request.hunt else { return };
    for gap in &hunt.gaps {
        gaps.add_to_run(Reason::Hunt(gap.clone()), gap.blocks);
    }
    if hunt.avoided > 0 {
        let (kind, detail) = (HuntGapKind::Avoided, String::new());
        let gap = HuntGap { kind, kernels: hunt.avoided, detail, blocks: false };
        gaps.add_to_run(Reason::Hunt(gap), false);
    }
    if hunt.kernels == 0 {
        gaps.add_to_run(Reason::NothingHunted, true);
    }
    // What failed in the search and passes now is not thereby shown to be sound.
    let is_gone = |it: &&Fault| it.kernels > 0 && findings.iter().all(|own| own.case != it.case);
    for Fault { case, code, kernels, .. } in hunt.faults.iter().filter(is_gone) {
        let (kind, detail) = (HuntGapKind::NotRepeated, code.trim_end().to_owned());
        let gap = HuntGap { kind, kernels: *kernels, detail, blocks: true };
        gaps.add(Reason::Hunt(gap), case, 0, true);
    }
    for finding in findings {
        let fault = hunt.faults.iter().find(|it| it.case == finding.case);
        finding.reduced = fault.map(|fault| reduced(results, fault, finding));
    }
}

fn reduced(results: &Results, fault: &Fault, finding: &Finding) -> Reduced {
    let planned = |cell: CellId| &results.plan.cells[cell as usize];
    let at_fault = finding.parties().filter(|it| it.1 != GroupVerdict::Right);
    let bad = BTreeSet::from_iter(at_fault.map(|it| it.0));
    let toolkits = BTreeSet::from_iter(bad.iter().filter_map(|&it| planned(it).toolkit));
    let classes = BTreeSet::from_iter(bad.iter().map(|&it| planned(it).class));
    // A toolkit is right only where it gave the expected output on a class that shows the fault.
    let is_right = |&cell: &CellId| {
        let (case, outcome) = (planned(cell).case as usize, &results.cells[cell as usize].outcome);
        let expected = results.suite.cases[case].outputs().into_iter().map(|it| it.1);
        outcome.status == Status::Ok
            && classes.contains(&planned(cell).class)
            && expected.zip(&outcome.outputs).all(|(it, own)| own.digests == it.as_slice())
    };
    let cells = finding.groups.iter().flat_map(|it| it.cells.iter().copied());
    let right: BTreeSet<Release> =
        cells.filter(is_right).filter_map(|it| planned(it).toolkit).collect();
    let capabilities =
        classes.iter().map(|&it| results.plan.classes[it as usize].compute_capability);
    Reduced {
        code: fault.code.clone(),
        instructions: fault.instructions,
        capabilities: BTreeSet::from_iter(capabilities).into_iter().collect(),
        first_bad: toolkits.first().copied().filter(|bad| right.iter().any(|it| it < bad)),
        first_fixed: toolkits.last().and_then(|bad| right.iter().find(|it| *it > bad)).copied(),
        toolkits: toolkits.into_iter().collect(),
    }
}
