//! Walks from one group of a program's cells to another by single changes, and names the cause at
//! each that alters the output.

use archsweep_model::{Finding, Mode, Status};

use super::{comparer::ProgramComparer, kernels, step::Step, variation};
use crate::{
    claim::{Claim, Notes},
    comparer::Comparer,
    pairs::{
        Pair, {self},
    },
    route,
    trials::{
        Observation, Wait, {self},
    },
};

const MOST_GROUPS: usize = 8;

/// A program that varies by itself may give one output twice.
pub(super) const LEAST_REPEATS: u32 = 3;

pub(super) fn claims<'a>(
    comparer: &ProgramComparer<'a>,
    finding: &Finding,
) -> Wait<Vec<Claim<'a>>> {
    let groups = &finding.groups[..finding.groups.len().min(MOST_GROUPS)];
    let of_pair = |pair: Pair| {
        let [Some(a), Some(b)] = pair.cells.map(|it| comparer.trials.cell(it)) else {
            return Ok(Vec::new());
        };
        let mut claims = between(comparer, [a, b])?;
        claims.iter_mut().for_each(|claim| claim.about.groups = pair.groups.into());
        Ok(claims)
    };
    let mut claims =
        trials::all(pairs::spanning(comparer, groups, false).into_iter().map(of_pair))?.concat();
    claims.extend(pairs::unexamined(finding, MOST_GROUPS));
    Ok(claims)
}

fn between<'a>(comparer: &ProgramComparer<'a>, ends: [Observation<'a>; 2]) -> Wait<Vec<Claim<'a>>> {
    let (trials, notes) = (comparer.trials, &mut Notes::default());

    let repeats = trials.case.matrix.repeats.max(LEAST_REPEATS);
    let is_confirmed = kernels::confirm(comparer, ends.each_ref());
    let doubted = ends.iter().filter(|_| !is_confirmed);
    let again =
        trials::all(doubted.map(|end| trials.execute(&end.setup, repeats, Mode::default())));
    let mut of_route = Notes::default();
    let steps = route::changes(comparer, ends.clone(), &mut of_route);
    let (again, mut steps) = (again?, steps?);
    for (end, again) in ends.iter().zip(&again) {
        notes.add(
            &[again],
            format!("{} again", trials.name(&end.setup)),
            comparer.tell(again, end),
        );
    }
    if ends.iter().zip(&again).any(|(end, again)| comparer.compare(end, again) != Some(true)) {
        // With one repeat of each cell, this is where a program is first seen to vary.
        if let Some(varying) = again.iter().find(|it| comparer.varies(it)) {
            return Ok(vec![variation::claim(comparer, varying, notes)?]);
        }
        if again.iter().any(|it| it.outcome.status == Status::NotRun) {
            let summary = "The builds could not be run again, to confirm the difference.";
            return Ok(vec![Claim::unknown(notes, summary)]);
        }
        let summary = "Running the same builds again does not confirm the difference.";
        let next = "If the program seeds its input from the clock, give it a fixed seed.";
        return Ok(vec![Claim::unknown(notes, summary).then(next)]);
    }
    notes.evidence.extend(of_route.evidence);
    notes.trials.extend(of_route.trials);
    // Steps that each keep within the tolerance may leave it together.
    steps.extend(steps.is_empty().then_some(ends));
    trials::all(
        steps.iter().map(|ends| Step::new(comparer, ends.each_ref()).explain(&mut notes.clone())),
    )
}
