//! Names the cause of a difference that one change makes.
//!
//! The order matters. Races and miscompiles answer to almost any flag, so a flag is believed only
//! for a difference of rounding size, or for one that the PTX itself shows.

use super::{
    claim::{Claim, Notes},
    flags::Kind,
    gauge::Gauge,
    hazards::{self, Watched},
    lab::{self, Seen, Wait},
    math, miscompile, reach,
    rounding::{self, Unfused},
    route,
    setup::{Change, Setup},
    variation,
};
use crate::{
    finding::Cause,
    hazard::{HazardKind, Openness},
};

pub(super) type Claims<'a> = Wait<Vec<Claim<'a>>>;

/// The causes of all that sets two steady results apart.
pub(super) fn between<'a>(gauge: &Gauge<'a>, ends: [Seen<'a>; 2], notes: &Notes) -> Claims<'a> {
    let mut notes = notes.clone();
    let (mut claims, ends) = without_miscompiles(gauge, ends, &mut notes)?;
    if !claims.is_empty() && !gauge.differ(&ends[0], &ends[1]) {
        return Ok(claims);
    }
    // An expected output can part two results that are within tolerance of each other.
    let mut gauge = if gauge.agree(&ends[0], &ends[1]) { gauge.strict() } else { gauge.clone() };
    let mut steps = route::changes(&gauge, ends.clone(), &mut notes)?;
    if steps.is_empty() {
        gauge = gauge.strict();
        steps = route::changes(&gauge, ends, &mut notes)?;
    }
    claims.extend(lab::all(steps.into_iter().map(|ends| at_step(&gauge, ends, &notes)))?.concat());
    Ok(claims)
}

/// Puts the reference result in the place of each end that is miscompiled.
fn without_miscompiles<'a>(
    gauge: &Gauge<'a>,
    ends: [Seen<'a>; 2],
    notes: &mut Notes,
) -> Wait<(Vec<Claim<'a>>, [Seen<'a>; 2])> {
    let references = lab::both(ends.each_ref().map(|end| gauge.lab.reference(end)))?;
    let shown = reach::narrowed(
        gauge,
        gauge.first(&ends[0]).zip(gauge.first(&ends[1])),
        references.clone(),
    );
    let mut both = Vec::from_iter(ends.iter().zip(&shown));
    both.sort_by_key(|(end, _)| !end.setup.is_gpu());
    for (end, reference) in both {
        note_reference(gauge, end, reference, notes);
    }
    let judged = [0, 1].map(|side| {
        let mut own = notes.clone();
        let (end, reference) = (&ends[side], &references[side]);
        let reference = reach::between(gauge, [end, reference], reference);
        let claim = miscompile::judge(gauge, end, &reference, &mut own)?;
        Ok((claim, own))
    });
    let (mut claims, mut ends) = (Vec::new(), ends);
    for (side, (claim, own)) in lab::both(judged)?.into_iter().enumerate() {
        notes.trials.extend(own.trials);
        own.lacks.into_iter().for_each(|step| notes.lack(step));
        if let Some(claim) = claim {
            claims.push(claim);
            ends[side] = references[side].clone();
        }
    }
    Ok((claims, ends))
}

pub(super) fn note_reference(gauge: &Gauge, end: &Seen, reference: &Seen, notes: &mut Notes) {
    let mut observed = hazards::tell(reference);
    if end.setup.is_gpu() && hazards::is_clean(reference) && gauge.value(end).is_some() {
        observed += &format!("; against the GPU, {}", gauge.tell(reference, end));
    }
    let experiment = format!("{} on the CPU", gauge.lab.name(&end.setup));
    let is_news = end.trial.is_some() || !reference.outcome.hazards.is_empty();
    // A row that holds this run against something says all that one of the run alone would.
    let has_row = notes.evidence.iter().any(|it| it.experiment == experiment);
    if end.setup.is_gpu() || (is_news && !has_row) {
        notes.add(&[reference], experiment, observed);
    } else {
        notes.used(&[reference]);
    }
}

pub(super) fn at_step<'a>(gauge: &Gauge<'a>, ends: [Seen<'a>; 2], notes: &Notes) -> Claims<'a> {
    let mut notes = notes.clone();
    let axes = Change::between(&ends[0].setup, &ends[1].setup).axes();
    let (mut claims, ends) = without_miscompiles(gauge, ends, &mut notes)?;
    if gauge.differ(&ends[0], &ends[1]) {
        let references = lab::both(ends.each_ref().map(|end| gauge.lab.reference(end)))?;
        let arrays = gauge.first(&ends[0]).zip(gauge.first(&ends[1]));
        let step = Step {
            gauge,
            change: Change::between(&ends[0].setup, &ends[1].setup),
            ends: &ends,
            references: reach::narrowed(gauge, arrays, references),
        };
        claims.extend(step.explain(notes)?);
    }
    for claim in claims.iter_mut().filter(|claim| claim.axes.is_empty()) {
        claim.axes.clone_from(&axes);
        claim.code.get_or_insert_with(|| ends.clone());
    }
    Ok(claims)
}

/// Two neighbours on a route whose outputs differ, with their reference runs.
pub(super) struct Step<'s, 'a> {
    pub gauge: &'s Gauge<'a>,
    pub change: Change<'s>,
    pub ends: &'s [Seen<'a>; 2],
    /// With only the hazards that can account for this difference.
    pub references: [Seen<'a>; 2],
}

impl<'a> Step<'_, 'a> {
    fn explain(&self, mut notes: Notes) -> Claims<'a> {
        let (gauge, change, notes) = (self.gauge, &self.change, &mut notes);
        let selected = self.by_macros(notes)?;
        if !selected.is_empty() {
            return Ok(selected);
        }
        if change.is_only(Kind::FastMath) && self.is_meant(notes)? {
            return Ok(vec![rounding::fast_math(gauge, self.ends, notes)?]);
        }
        let unfused = match rounding::contraction(gauge, self.ends, &self.references, notes)? {
            Unfused::Explains(claim) => return Ok(vec![*claim]),
            Unfused::Differ(ends) => Some(*ends),
            Unfused::NoHelp => None,
        };
        if change.toolkit
            && !change.target
            && !change.has_flags()
            && self.is_meant(notes)?
            && let Some(claim) = math::changed(gauge, self.ends, notes)?
        {
            return Ok(vec![claim]);
        }
        let paths = self.arch_path(notes)?;
        if !paths.is_empty() {
            return Ok(paths);
        }
        if let Some(claim) = self.by_assumption(notes)? {
            return Ok(vec![claim]);
        }
        if let Some(claim) = self.by_flag(notes)? {
            return Ok(vec![claim]);
        }
        let (hazards, is_watched) = self.hazards(notes)?;
        if !hazards.is_empty() {
            return Ok(hazards);
        }
        if let Some(ends) = unfused {
            let claims = self.behind_contraction(ends, notes)?;
            if !claims.is_empty() {
                return Ok(claims);
            }
        }
        let claim = match self.undefined(notes)?.or_else(|| self.front_end(notes)) {
            Some(claim) => claim,
            None => match self.hardware(is_watched, notes)? {
                Some(claim) => claim,
                None => self.by_order(notes).unwrap_or_else(|| self.unknown(notes)),
            },
        };
        Ok(vec![claim])
    }

    fn are_clean(&self) -> bool {
        self.references.iter().all(hazards::is_clean)
    }

    pub fn is_close(&self) -> bool {
        self.gauge.are_close(&self.ends[0], &self.ends[1])
    }

    pub fn references_differ(&self) -> bool {
        self.gauge.differ(&self.references[0], &self.references[1])
    }

    /// Whether no result is left to the order of threads.
    pub fn is_in_order(&self) -> bool {
        self.references.iter().all(|it| hazards::order_of(it).is_none())
    }

    /// The two runs on which to try an edit of the source: on the CPU if the difference shows there.
    /// `None` if both PTX are known to mean the same.
    pub fn witnesses(&self) -> Option<&[Seen<'a>; 2]> {
        if self.references_differ() {
            return Some(&self.references);
        }
        Some(self.ends).filter(|_| !self.references.iter().all(hazards::is_binding))
    }

    /// Whether the difference is of rounding size or the code asks for it, rather than one that the
    /// back end's optimiser or timing makes.
    pub fn is_meant(&self, notes: &mut Notes) -> Wait<bool> {
        if self.is_close() || (self.are_clean() && self.references_differ()) {
            return Ok(true);
        }
        if !self.is_in_order() {
            return Ok(false);
        }
        match self.sides_with_hazards(notes)? {
            0 => self.survives("-Xptxas=-O0", Setup::unoptimised, notes),
            1 => Ok(false),
            _ if self.change.flags.iter().flatten().any(|it| it.name == "G") => Ok(true),
            // With -G no access is moved, so a hazard that both builds have acts alike in both.
            _ => {
                let [a, b] = self.both_with("-G", |it| it.with_flags(&["-G"]), notes)?;
                Ok(self.gauge.differ(&a, &b) && !self.gauge.are_close(&a, &b))
            }
        }
    }

    pub fn survives(
        &self,
        what: &str,
        change: fn(&Setup) -> Setup,
        notes: &mut Notes,
    ) -> Wait<bool> {
        self.both_with(what, change, notes).map(|[a, b]| self.gauge.differ(&a, &b))
    }

    fn both_with(
        &self,
        what: &str,
        change: fn(&Setup) -> Setup,
        notes: &mut Notes,
    ) -> Wait<[Seen<'a>; 2]> {
        let [a, b] =
            lab::both(self.ends.each_ref().map(|end| self.gauge.lab.run(&change(&end.setup))))?;
        notes.add(&[&a, &b], format!("both with {what}"), self.gauge.tell(&a, &b));
        Ok([a, b])
    }

    fn watch(&self, notes: &mut Notes) -> Wait<[Watched<'a>; 2]> {
        // A stray access that leaves the GPU's result as the reference's does not make this difference.
        let is_reproduced =
            (0..2).all(|side| self.gauge.agree(&self.ends[side], &self.references[side]));
        lab::both([0, 1].map(|side| {
            let (end, reference) = (&self.ends[side], &self.references[side]);
            let mut watched = hazards::watch(self.gauge.lab, end, reference, notes)?;
            watched.found.retain(|it| {
                !(is_reproduced && end.setup.is_gpu() && it.0.kind == HazardKind::OutOfBounds)
            });
            Ok(watched)
        }))
    }

    pub fn sides_with_hazards(&self, notes: &mut Notes) -> Wait<usize> {
        Ok(self.watch(notes)?.iter().filter(|it| !it.found.is_empty()).count())
    }

    /// With whether both ends were watched to their end.
    fn hazards(&self, notes: &mut Notes) -> Wait<(Vec<Claim<'a>>, bool)> {
        let watched = self.watch(notes)?;
        let is_complete = watched.iter().all(|it| it.is_complete);
        if let Some((end, watched)) =
            self.ends.iter().zip(watched).find(|it| !it.1.found.is_empty())
        {
            return Ok((hazards::claims(self.gauge.lab, end, &watched.found, notes)?, is_complete));
        }
        if self.are_clean() {
            notes.rule_out(&[Cause::Race, Cause::Uninitialised, Cause::OutOfBounds]);
        }
        Ok((Vec::new(), is_complete))
    }

    /// Without contraction a reference run may be exact, and what is left of the difference plainer.
    fn behind_contraction(&self, unfused: [Seen<'a>; 2], notes: &Notes) -> Claims<'a> {
        let gauge = self.gauge;
        let has_moved = (0..2).any(|side| gauge.differ(&self.ends[side], &unfused[side]));
        if !has_moved && !self.references.iter().any(|it| hazards::is_open(it, Openness::Fusable)) {
            return Ok(Vec::new());
        }
        let differing = |[a, b]: &[Seen; 2]| gauge.gap(a, b).map_or(0, |gap| gap.differing);
        let is_part = differing(&unfused) < differing(self.ends)
            && !gauge.are_close(&unfused[0], &unfused[1])
            && (0..2).all(|side| gauge.are_close(&self.ends[side], &unfused[side]));
        let mut claims = at_step(gauge, unfused, notes)?;
        claims.retain(|claim| claim.cause != Cause::Unknown);
        for claim in claims.iter_mut().filter(|_| has_moved) {
            claim.workaround = None;
        }
        if is_part && !claims.is_empty() {
            claims.push(rounding::fused(&self.change, notes));
        }
        Ok(claims)
    }

    /// Each build may have its own steady order of threads.
    fn by_order(&self, notes: &Notes) -> Option<Claim<'a>> {
        let arrays = self.gauge.first(&self.ends[0]).zip(self.gauge.first(&self.ends[1]))?;
        let fits = |it: &&Seen| self.are_clean() && variation::fits_order(self.gauge, it, arrays);
        let open = self.references.iter().find(fits).and_then(hazards::order_of)?;
        Some(variation::by_order(open, notes).or_tolerate(self.is_close()))
    }

    fn unknown(&self, notes: &Notes) -> Claim<'a> {
        let what = self.change.text();
        let is_same_ptx =
            !self.ends[0].ptx().is_empty() && self.ends[0].ptx() == self.ends[1].ptx();
        let place =
            if self.change.is_behind_ptx() || is_same_ptx { ", with the same PTX" } else { "" };
        let claim = Claim::unknown(
            notes,
            format!("{what} alters the result{place}, and no experiment shows why."),
        );
        if self.references.iter().any(|it| it.outcome.exact() == Some(false)) {
            return claim.then("Reduce the kernel to a part with no approximate or order-dependent instruction, which the reference executor can judge.");
        }
        claim.then("Give the output an `expected` file, to see which group is right, and read the difference in the code.")
    }
}
