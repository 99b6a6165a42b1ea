//! Walks from one group of a program's cells to another by single changes, and names the cause at
//! each that alters the output.

use archsweep_model::{Arch, CellId, Finding, Mode, Product};

use super::{
    cell,
    scale::Scale,
    step::{Step, describe},
    uses_gpu, variation,
};
use crate::{
    claim::{Claim, Notes},
    flags::{self, Flag},
    setup::Setup,
    trials::{self, CaseTrials, Observation, Wait},
};

const MOST_GROUPS: usize = 8;
/// Of each group, in the search for two cells that differ in little.
const MOST_CELLS: usize = 64;
/// A program that varies by itself may give one output twice.
const LEAST_REPEATS: u32 = 3;

/// Joins each group to the nearest earlier one.
pub(super) fn claims<'a>(scale: &Scale<'a>, finding: &Finding) -> Wait<Vec<Claim<'a>>> {
    let groups = &finding.groups;
    let cells =
        |group: usize| groups[group].cells.iter().take(MOST_CELLS).map(move |&it| (group, it));
    let of_group = |group: usize| {
        let pairs = (0..group).flat_map(cells).flat_map(|a| cells(group).map(move |b| (a, b)));
        let nearest = pairs.min_by_key(|(a, b)| distance(scale.trials, a.1, b.1));
        let ends = nearest
            .and_then(|(a, b)| Some((a.0, [cell(scale.trials, a.1)?, cell(scale.trials, b.1)?])));
        let Some((other, ends)) = ends else { return Ok(Vec::new()) };
        let mut claims = between(scale, ends)?;
        claims.iter_mut().for_each(|claim| claim.about.groups = vec![other, group]);
        Ok(claims)
    };
    let mut claims = trials::all((1..groups.len().min(MOST_GROUPS)).map(of_group))?.concat();
    if groups.len() > MOST_GROUPS {
        let summary = format!("Only the first {MOST_GROUPS} groups were examined.");
        let mut rest = Claim::unknown(&Notes::default(), summary);
        rest.about.groups.extend(MOST_GROUPS..groups.len());
        claims.push(rest);
    }
    Ok(claims)
}

fn distance(trials: &CaseTrials, a: CellId, b: CellId) -> usize {
    let [a, b] = [a, b].map(|it| &trials.results.plan.cells[it as usize]);
    let alike = [
        a.toolkit == b.toolkit,
        a.flags == b.flags,
        a.host_compiler == b.host_compiler,
        a.built_for == b.built_for,
        a.class == b.class,
        a.pinned == b.pinned,
    ];
    alike.iter().filter(|it| !**it).count()
}

fn between<'a>(scale: &Scale<'a>, mut ends: [Observation<'a>; 2]) -> Wait<Vec<Claim<'a>>> {
    let (trials, notes) = (scale.trials, &mut Notes::default());
    // Code for the older target also runs on the newer device, and not the other way round.
    ends.sort_by_key(|it| it.setup.build.arch.map(|arch| arch.capability));
    let repeats = trials.case.matrix.repeats.max(LEAST_REPEATS);
    let again =
        trials::all(ends.iter().map(|end| trials.execute(&end.setup, repeats, Mode::default())));
    let stops = route(&ends[0].setup, &ends[1].setup, uses_gpu(trials));
    let stops = trials::all(stops.iter().map(|setup| trials.run(setup)));
    let (again, stops) = (again?, stops?);
    for (end, again) in ends.iter().zip(&again) {
        notes.add(&[again], format!("{} again", trials.name(&end.setup)), scale.tell(again, end));
    }
    if ends.iter().zip(&again).any(|(end, again)| scale.agree(end, again) != Some(true)) {
        // With one repeat of each cell, this is where a program is first seen to vary.
        if let Some(varying) = again.iter().find(|it| scale.varies(it)) {
            return Ok(vec![variation::claim(scale, varying, notes)?]);
        }
        let summary = "Running the same builds again does not confirm the difference.";
        let next = "If the program seeds its input from the clock, give it a fixed seed.";
        return Ok(vec![Claim::unknown(notes, summary).then(next)]);
    }
    notes.used(&Vec::from_iter(&stops));
    let steady = stops.iter().filter(|it| scale.is_steady(it));
    let way = Vec::from_iter([&ends[0]].into_iter().chain(steady).chain([&ends[1]]));
    for step in way.windows(2) {
        notes.add(&[], describe(&step[0].setup, &step[1].setup), scale.tell(step[1], step[0]));
    }
    let mut telling =
        Vec::from_iter(way.windows(2).filter(|it| scale.agree(it[0], it[1]) == Some(false)));
    // Steps that each keep within the tolerance may leave it together.
    let whole = [&ends[0], &ends[1]];
    if telling.is_empty() {
        telling.push(&whole);
    }
    trials::all(
        telling.iter().map(|step| Step::new(scale, [step[0], step[1]]).explain(&mut notes.clone())),
    )
}

/// The setups that lie between two, each one change from the last.
fn route(from: &Setup, to: &Setup, uses_gpu: bool) -> Vec<Setup> {
    let mut way = vec![from.clone()];
    let mut go = |change: &dyn Fn(&Setup) -> Setup| way.push(change(&way[way.len() - 1]));
    let [first, last] = [from, to].map(|it| it.build.arch.map(Arch::to_virtual));
    let by_ptx = uses_gpu && first != last;
    if by_ptx {
        go(&|it| it.with_arch(first));
    }
    go(&|it| {
        it.changed(|it| {
            (it.class, it.device) = (to.class.clone(), to.device.clone());
            if let (Product::Program(ours), Some(theirs)) =
                (&mut it.build.product, to.build.program())
            {
                ours.platform = theirs.platform;
            }
        })
    });
    if by_ptx {
        go(&|it| it.with_arch(last));
    }
    go(&|it| it.with_arch(to.build.arch));
    go(&|it| it.changed(|it| it.build.compiler.clone_from(&to.build.compiler)));
    go(&|it| it.changed(|it| it.build.product.clone_from(&to.build.product)));
    let added = flags::only(&to.build.flags, &from.build.flags);
    for flag in &added {
        go(&|it| {
            let is_replaced = |old: &Flag| {
                flags::rivals(old, flag) && !flags::parse(&to.build.flags).contains(old)
            };
            it.without_flags(is_replaced).changed(|it| it.build.flags.extend(flag.words.clone()))
        });
    }
    for flag in flags::only(&from.build.flags, &to.build.flags) {
        go(&|it| it.without_flags(|old| *old == flag));
    }
    way.dedup_by(|a, b| a.build == b.build && a.class == b.class);
    way.pop();
    way.into_iter().skip(1).collect()
}
