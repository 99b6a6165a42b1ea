//! The findings of the hazard checks beside GPU runs, which need no experiment.
//!
//! They are kept out of the experiments, since a hazard is not for that the cause of a difference.

use std::collections::HashMap;

use archsweep_model::{Evidence, Explanation, Finding, Hazard, Results, Symptom};

use crate::{
    claim::{Claim, Notes},
    hazards,
};

/// The finding's hazard, if only checks saw it.
pub(super) fn hazard_of<'a>(results: &'a Results, finding: &Finding) -> Option<&'a Hazard> {
    let group = finding.groups.first().filter(|_| finding.symptom == Symptom::Hazard)?;
    let outcomes = || group.cells.iter().map(|&cell| &results.cells[cell as usize].outcome);
    let is_of = |hazard: &&Hazard| hazard.kind.cause() == Some(finding.cause);
    if outcomes().flat_map(|it| &it.hazards).any(|it| is_of(&it)) {
        return None;
    }
    outcomes().flat_map(|it| it.all_hazards()).filter(is_of).find(|it| it.line == finding.line)
}

/// Adds them to the explained findings. A case has one finding for each cause, so where experiments
/// gave the same cause to something that the GPU showed, that finding tells of the hazards too.
pub(super) fn add(findings: &mut Vec<Finding>, of_checks: &[(&Finding, &Hazard)]) {
    let keys = findings.iter().map(|it| (it.case.clone(), it.cause));
    let places: HashMap<_, usize> = keys.zip(0..).collect();
    for &(finding, hazard) in of_checks {
        match places.get(&(finding.case.clone(), finding.cause)).map(|&at| &mut findings[at]) {
            None => findings.push(explained(finding, hazard)),
            // An experiment saw it in passing, and knows less of which cells have it.
            Some(seen) if seen.symptom == Symptom::Hazard => *seen = explained(finding, hazard),
            Some(shown) => {
                for message in &finding.groups[0].messages {
                    let experiment = "the check for hazards".to_owned();
                    shown.evidence.push(Evidence { experiment, observed: message.to_string() });
                }
            }
        }
    }
    // The findings of a case stay together.
    let firsts: HashMap<_, _> =
        findings.iter().enumerate().rev().map(|(at, it)| (it.case.clone(), at)).collect();
    findings.sort_by_cached_key(|it| firsts[&it.case]);
}

fn explained(finding: &Finding, hazard: &Hazard) -> Finding {
    let Claim { summary, next, .. } = hazards::of_hazard(hazard, &Notes::default());
    let explanation = Explanation { summary, next, ..Explanation::default() };
    Finding { explanation: Some(explanation), ..finding.clone() }
}
