//! Chooses the experiments for each of a case's findings.

use super::{
    assumptions, change,
    claim::{Claim, Notes},
    code,
    confirm::{By, Confirmed, confirm},
    failure,
    flags::Kind,
    gauge::Gauge,
    hazards,
    lab::{self, Lab, Seen, Wait},
    pairs::{self, Pair},
    reach,
    setup::Change,
    undefined, variation,
};
use crate::{
    compare::hazards::{cause, describe},
    finding::{Cause, Finding, GroupVerdict, Symptom},
};

type Claims<'a> = Wait<Vec<Claim<'a>>>;

pub(super) fn of_case<'a>(lab: &'a Lab<'a>, findings: &[&Finding]) -> Claims<'a> {
    let claims = findings.iter().enumerate().map(|(index, finding)| {
        let mut claims = of_finding(lab, finding)?;
        claims.iter_mut().for_each(|claim| claim.about.finding = Some(index));
        Ok(claims)
    });
    let mut claims = lab::all(claims)?.concat();
    let listed = code::fetch_listings(lab, &mut claims);
    claims.extend(seen_in_passing(lab, &claims)?);
    listed.map(|()| claims)
}

fn of_finding<'a>(lab: &'a Lab<'a>, finding: &Finding) -> Claims<'a> {
    let cell = finding.groups.first().and_then(|it| lab.cell(pairs::plainest(lab, &it.cells)?));
    let Some(cell) = cell else { return Ok(Vec::new()) };
    let by_output = |explain: &dyn Fn(&Gauge<'a>) -> Claims<'a>| {
        let gauges = finding.outputs.iter().filter_map(|name| Gauge::new(lab, name));
        let claims = lab::all(gauges.map(|gauge| {
            let mut claims = explain(&gauge)?;
            claims.iter_mut().for_each(|claim| claim.about.output = Some(gauge.index));
            Ok(claims)
        }));
        Ok(claims?.concat())
    };
    match finding.symptom {
        Symptom::Differs | Symptom::Unexpected => by_output(&|gauge| of_groups(gauge, finding)),
        Symptom::Varies => by_output(&|gauge| of_cells(gauge, std::slice::from_ref(&cell))),
        // Where only some cells leave elements out, what sets them apart is the cause.
        Symptom::Unwritten if finding.groups.len() > 1 => {
            by_output(&|gauge| of_groups(gauge, finding))
        }
        Symptom::Unwritten => by_output(&|gauge| failure::unwritten(gauge, &cell)),
        Symptom::Fails | Symptom::Overruns => failure::explain(lab, finding, &cell),
        Symptom::Hazard => {
            let hazard =
                cell.outcome.all_hazards().find(|it| cause(it.kind) == Some(finding.cause));
            lab::all(hazard.map(|hazard| {
                let mut notes = Notes::default();
                notes.add(&[], format!("{} on the CPU", lab.name(&cell.setup)), describe(hazard));
                hazards::claim(lab, hazard, &cell, &notes)
            }))
        }
        Symptom::Unreadable | Symptom::Exceeds | Symptom::StrayDebug => Ok(Vec::new()),
    }
}

fn of_groups<'a>(gauge: &Gauge<'a>, finding: &Finding) -> Claims<'a> {
    let lab = gauge.lab;
    let pairs = pairs::spanning(gauge, finding).into_iter().filter_map(|pair| {
        let [a, b] = pair.cells.map(|cell| lab.cell(cell));
        Some((pair, [a?, b?]))
    });
    let pairs: Vec<(Pair, [Seen; 2])> = pairs.collect();
    let names = Vec::from_iter(pairs.iter().map(|(_, [a, b])| {
        let mut names = Change::between(&a.setup, &b.setup).names();
        names.sort();
        names
    }));

    let mut explained: Vec<Claims> = Vec::new();
    for (index, (pair, ends)) in pairs.iter().enumerate() {
        // A matrix repeats each change many times, and a change in the last bits needs showing once.
        let earlier = names[..index].iter().position(|it| *it == names[index]);
        let earlier =
            earlier.filter(|_| gauge.are_close(&ends[0], &ends[1])).map(|it| &explained[it]);
        let is_rounding = |it: &Claim| {
            matches!(it.cause, Cause::Contraction | Cause::FastMath | Cause::MathLibrary)
        };
        let claims = match earlier {
            Some(Err(pending)) => Err(*pending),
            Some(Ok(claims)) if claims.len() == 1 && is_rounding(&claims[0]) => Ok(claims.clone()),
            _ => of_cells(gauge, ends),
        };
        explained.push(claims.map(|mut claims| {
            claims.iter_mut().for_each(|claim| claim.about.groups = pair.groups.into());
            claims
        }));
    }
    let is_all_wrong = finding.groups.iter().all(|it| it.verdict == GroupVerdict::Wrong);
    if finding.symptom == Symptom::Unexpected && is_all_wrong {
        let cells = Vec::from_iter(finding.groups.iter().flat_map(|it| it.cells.iter().copied()));
        explained.extend(
            pairs::plainest(lab, &cells)
                .and_then(|it| lab.cell(it))
                .map(|it| towards_expected(gauge, it)),
        );
    }
    let mut claims = lab::all(explained)?.concat();
    if finding.groups.len() > pairs::MOST_GROUPS
        && claims.iter().all(|it| !is_in_the_kernel(it.cause))
    {
        let summary = format!("Only the first {} groups were examined.", pairs::MOST_GROUPS);
        let mut claim =
            Claim::unknown(&Notes::default(), summary).then("Narrow the matrix to these cells.");
        claim.about.groups =
            [0].into_iter().chain(pairs::MOST_GROUPS..finding.groups.len()).collect();
        claims.push(claim);
    }
    Ok(claims)
}

/// Whether the cause can give every cell a result of its own.
fn is_in_the_kernel(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::Race | Cause::Uninitialised | Cause::OutOfBounds | Cause::Nondeterministic
    )
}

/// Confirms one cell that varies, or two that differ, and then explains them.
fn of_cells<'a>(gauge: &Gauge<'a>, cells: &[Seen<'a>]) -> Claims<'a> {
    let (lab, mut notes) = (gauge.lab, Notes::default());
    let references = lab::all(cells.iter().map(|cell| lab.reference(cell)));
    let confirmed = lab::all(
        cells
            .iter()
            .zip(cells.iter().rev())
            .map(|(cell, other)| confirm(lab, By::Output(gauge), cell, other.device, &mut notes)),
    );
    let (references, confirmed) = (references?, confirmed?);

    // A shift between cells that all vary shows on the reference executor, which does not.
    if let [a, b] = &references[..]
        && cells.iter().any(|cell| gauge.varies(cell))
        && gauge.differ(a, b)
        && references.iter().all(|it| hazards::is_clean(&reach::between(gauge, [a, b], it)))
    {
        return change::between(gauge, [a.clone(), b.clone()], &notes);
    }
    let (mut claims, mut ends) = (Vec::new(), Vec::new());
    for ((cell, confirmed), reference) in cells.iter().zip(confirmed).zip(&references) {
        match confirmed {
            Confirmed::Same(_) if cells.len() > 1 && !gauge.varies(cell) => ends.push(cell.clone()),
            Confirmed::Same(again) | Confirmed::Changed(again) => {
                claims.extend(variation::explain(gauge, cell, &again, &notes)?);
                return Ok(claims);
            }
            Confirmed::Device(claim, sound) => {
                claims.push(*claim);
                ends.extend(sound);
            }
            Confirmed::NotRun => {
                let arrays = Vec::from_iter(cells.iter().flat_map(|it| gauge.arrays(it)).copied());
                let sample = arrays.first().copied().zip(arrays.last().copied());
                let [reference] = reach::narrowed(gauge, sample, [reference.clone()]);
                let found = hazards::watch(lab, cell, &reference, &mut notes)?.found;
                if !found.is_empty() {
                    return hazards::claims(lab, cell, &found, &notes);
                }
                let claim = Claim::unknown(
                    &notes,
                    "The cells could not be run again, so nothing was tried on them.",
                );
                return Ok(vec![claim.then("Run the case again while its GPUs are free.")]);
            }
        }
    }
    if let Ok([a, b]) = <[Seen; 2]>::try_from(ends)
        && (claims.is_empty() || gauge.differ(&a, &b))
    {
        claims.extend(change::between(gauge, [a, b], &notes)?);
    }
    Ok(claims)
}

/// No cell is right: looks for one change that makes this one so.
fn towards_expected<'a>(gauge: &Gauge<'a>, cell: Seen<'a>) -> Claims<'a> {
    let (lab, mut notes) = (gauge.lab, Notes::default());
    let reference = lab.reference(&cell);
    match confirm(lab, By::Output(gauge), &cell, None, &mut notes)? {
        Confirmed::Device(claim, _) => return Ok(vec![*claim]),
        Confirmed::Changed(again) => return variation::explain(gauge, &cell, &again, &notes),
        Confirmed::Same(_) | Confirmed::NotRun => {}
    }
    let [reference] =
        reach::narrowed(gauge, gauge.first(&cell).zip(gauge.expected()), [reference?]);
    if hazards::is_binding(&reference) && gauge.is_as_expected(&reference) {
        return change::between(gauge, [reference, cell], &notes);
    }
    change::note_reference(gauge, &cell, &reference, &mut notes);
    let precise = cell.setup.without_flags(|flag| flag.kind() == Kind::FastMath);
    let mut setups = vec![
        precise.clone(),
        precise.unfused(),
        precise.unoptimised(),
        precise.with_flags(&["-G"]),
    ];
    setups.retain(|setup| *setup != cell.setup && setup.is_from_source());
    for run in lab::all(setups.iter().map(|setup| lab.run(setup)))? {
        let is_right = gauge.is_as_expected(&run);
        let (name, verdict) =
            (lab.name(&run.setup), if is_right { "as expected" } else { "not as expected" });
        match gauge.value(&run) {
            None => notes.add(&[&run], name, gauge.tell(&run, &cell)),
            Some(_) if run.setup.is_gpu() => notes.add(&[&run], name, verdict),
            Some(_) => {
                let observed = format!("{}; {verdict}", hazards::tell(&run));
                notes.add(&[&run], format!("{name} on the CPU"), observed);
            }
        }
        if is_right {
            return change::between(gauge, [run, cell], &notes);
        }
    }
    let found = hazards::watch(lab, &cell, &reference, &mut notes)?.found;
    if !found.is_empty() {
        return hazards::claims(lab, &cell, &found, &notes);
    }
    let witness = if gauge.agree(&reference, &cell) { &reference } else { &cell };
    if let Some(claim) = assumptions::towards_expected(gauge, witness, &mut notes)? {
        return Ok(vec![claim]);
    }
    if let Some(claim) = undefined::towards_expected(gauge, &reference, &notes)? {
        return Ok(vec![claim]);
    }
    if hazards::is_binding(&reference) && gauge.agree(&reference, &cell) {
        notes.rule_out(&[Cause::Miscompile, Cause::Race, Cause::Uninitialised, Cause::OutOfBounds]);
    }
    let claim = Claim::unknown(&notes, "No build that was tried gives the expected output.");
    Ok(vec![
        claim.then("Check the kernel's logic, its inputs, and how the expected output was made."),
    ])
}

/// A hazard is a finding even where it explains no difference.
fn seen_in_passing<'a>(lab: &Lab<'a>, claims: &[Claim<'a>]) -> Claims<'a> {
    let mut known = Vec::from_iter(claims.iter().map(|claim| claim.cause));
    let mut found = Vec::new();
    for run in lab.runs_of_planned_builds() {
        for hazard in hazards::grave(&run) {
            let Some(cause) = cause(hazard.kind).filter(|it| !known.contains(it)) else { continue };
            known.push(cause);
            let mut notes = Notes::default();
            notes.add(
                &[&run],
                format!("{} on {}", lab.name(&run.setup), run.setup.site()),
                describe(hazard),
            );
            found.push(hazards::claim(lab, hazard, &run, &notes));
        }
    }
    lab::all(found)
}
