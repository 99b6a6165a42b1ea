//! Names the cause of a difference that one change makes.
//!
//! The order matters. Races and miscompiles answer to almost any flag, so a flag is believed only
//! for a difference of rounding size, or for one that the PTX itself shows.

use archsweep_model::{Cause, HazardKind, Openness};

use crate::{
    claim::{Claim, Notes},
    comparer::{Comparer, OutputComparer},
    flags::Kind,
    hazards::{
        Watched, {self},
    },
    math, miscompile, reach,
    rounding::{
        Unfused, {self},
    },
    route,
    setup::{Change, Setup, UNOPTIMISED},
    trials::{
        Observation, Wait, {self},
    },
    variation,
};

pub(super) type Claims<'a> = Wait<Vec<Claim<'a>>>;

/// The causes of all that sets two steady results apart.
pub(super) fn between<'a>(
    comparer: &OutputComparer<'a>,
    ends: [Observation<'a>; 2],
    notes: &Notes,
) -> Claims<'a> {
    let mut notes = notes.clone();
    let (mut claims, ends) = without_miscompiles(comparer, ends, &mut notes)?;
    if !claims.is_empty() && !comparer.differ(&ends[0], &ends[1]) {
        return Ok(claims);
    }
    // An expected output can part two results that are within tolerance of each other.
    let mut comparer =
        if comparer.agree(&ends[0], &ends[1]) { comparer.strict() } else { comparer.clone() };
    let mut steps = route::changes(&comparer, ends.clone(), &mut notes)?;
    if steps.is_empty() {
        comparer = comparer.strict();
        steps = route::changes(&comparer, ends, &mut notes)?;
    }
    claims.extend(
        trials::all(steps.into_iter().map(|ends| at_step(&comparer, ends, &notes)))?.concat(),
    );
    Ok(claims)
}

/// Puts the reference result in the place of each end that is miscompiled.
fn without_miscompiles<'a>(
    comparer: &OutputComparer<'a>,
    ends: [Observation<'a>; 2],
    notes: &mut Notes,
) -> Wait<(Vec<Claim<'a>>, [Observation<'a>; 2])> {
    let references = trials::both(ends.each_ref().map(|end| comparer.trials.reference(end)))?;
    let shown = reach::narrowed(
        comparer,
        comparer.first(&ends[0]).zip(comparer.first(&ends[1])),
        references.clone(),
    );
    let mut both = Vec::from_iter(ends.iter().zip(&shown));
    both.sort_by_key(|(end, _)| !end.setup.is_gpu());
    for (end, reference) in both {
        note_reference(comparer, end, reference, notes);
    }
    let judged = [0, 1].map(|side| {
        let mut own = notes.clone();
        let (end, reference) = (&ends[side], &references[side]);
        let reference = reach::between(comparer, [end, reference], reference);
        let claim = miscompile::judge(comparer, end, &reference, &mut own)?;
        Ok((claim, own))
    });
    let (mut claims, mut ends) = (Vec::new(), ends);
    let is_open = |side: usize| !hazards::is_binding(&shown[side]);
    for (side, (claim, own)) in trials::both(judged)?.into_iter().enumerate() {
        notes.trials.extend(own.trials);
        own.lacks.into_iter().for_each(|step| notes.lack(step));
        match claim {
            // An envelope is no one result, so what else sets the ends apart cannot be followed.
            Some(_) if is_open(side) => ends[side] = ends[1 - side].clone(),
            Some(_) => ends[side] = references[side].clone(),
            None => notes.evidence.extend(Vec::from_iter(
                own.evidence.into_iter().filter(|it| !notes.evidence.contains(it) && is_open(side)),
            )),
        }
        claims.extend(claim);
    }
    Ok((claims, ends))
}

pub(super) fn note_reference(
    comparer: &OutputComparer,
    end: &Observation,
    reference: &Observation,
    notes: &mut Notes,
) {
    let mut observed = hazards::tell(reference);
    if end.setup.is_gpu() && hazards::is_clean(reference) && comparer.value(end).is_some() {
        observed += &format!("; against the GPU, {}", comparer.tell(reference, end));
    }
    let experiment = format!("{} on the CPU", comparer.trials.name(&end.setup));
    let is_news = end.trial.is_some() || !reference.outcome.hazards.is_empty();
    // A row that holds this run against something says all that one of the run alone would.
    let has_row = notes.evidence.iter().any(|it| it.experiment == experiment);
    if end.setup.is_gpu() || (is_news && !has_row) {
        notes.add(&[reference], experiment, observed);
    } else {
        notes.used(&[reference]);
    }
}

pub(super) fn at_step<'a>(
    comparer: &OutputComparer<'a>,
    ends: [Observation<'a>; 2],
    notes: &Notes,
) -> Claims<'a> {
    let mut notes = notes.clone();
    let axes = Change::between(&ends[0].setup, &ends[1].setup).axes();
    let (mut claims, ends) = without_miscompiles(comparer, ends, &mut notes)?;
    if comparer.differ(&ends[0], &ends[1]) {
        let references = trials::both(ends.each_ref().map(|end| comparer.trials.reference(end)))?;
        let arrays = comparer.first(&ends[0]).zip(comparer.first(&ends[1]));
        let step = Step {
            comparer,
            change: Change::between(&ends[0].setup, &ends[1].setup),
            ends: &ends,
            references: reach::narrowed(comparer, arrays, references),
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
    pub comparer: &'s OutputComparer<'a>,
    pub change: Change<'s>,
    pub ends: &'s [Observation<'a>; 2],
    /// With only the hazards that can account for this difference.
    pub references: [Observation<'a>; 2],
}

impl<'a> Step<'_, 'a> {
    fn explain(&self, mut notes: Notes) -> Claims<'a> {
        let (comparer, change, notes) = (self.comparer, &self.change, &mut notes);
        if let Some(claim) = self.by_modelled_hardware(notes) {
            return Ok(vec![claim]);
        }
        let selected = self.by_macros(notes)?;
        if !selected.is_empty() {
            return Ok(selected);
        }
        if change.is_only(Kind::FastMath) && self.is_meant(notes)? {
            return Ok(vec![rounding::fast_math(comparer, self.ends, notes)?]);
        }
        let unfused = match rounding::contraction(comparer, self.ends, &self.references, notes)? {
            Unfused::Explains(claim) => return Ok(vec![*claim]),
            Unfused::Differ(ends) => Some(*ends),
            Unfused::NoHelp => None,
        };
        if change.toolkit
            && !change.target
            && !change.has_flags()
            && self.is_meant(notes)?
            && let Some(claim) = math::changed(comparer, self.ends, notes)?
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

    pub fn are_clean(&self) -> bool {
        self.references.iter().all(hazards::is_clean)
    }

    pub fn is_close(&self) -> bool {
        self.comparer.are_close(&self.ends[0], &self.ends[1])
    }

    pub fn references_differ(&self) -> bool {
        self.comparer.differ(&self.references[0], &self.references[1])
    }

    /// Whether no result is left to the order of threads.
    pub fn is_in_order(&self) -> bool {
        self.references.iter().all(|it| hazards::order_of(it).is_none())
    }

    /// The two runs on which to try an edit of the source: on the CPU if the difference shows there.
    /// `None` if both PTX are known to mean the same.
    pub fn witnesses(&self) -> Option<&[Observation<'a>; 2]> {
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
            0 => self.survives(UNOPTIMISED, Setup::unoptimised, notes),
            1 => Ok(false),
            _ if self.change.flags.iter().flatten().any(|it| it.name == "G") => Ok(true),
            // With -G no access is moved, so a hazard that both builds have acts alike in both.
            _ => {
                let [a, b] = self.both_with("-G", |it| it.with_flags(&["-G"]), notes)?;
                Ok(self.comparer.differ(&a, &b) && !self.comparer.are_close(&a, &b))
            }
        }
    }

    pub fn survives(
        &self,
        what: &str,
        change: fn(&Setup) -> Setup,
        notes: &mut Notes,
    ) -> Wait<bool> {
        self.both_with(what, change, notes).map(|[a, b]| self.comparer.differ(&a, &b))
    }

    fn both_with(
        &self,
        what: &str,
        change: fn(&Setup) -> Setup,
        notes: &mut Notes,
    ) -> Wait<[Observation<'a>; 2]> {
        let [a, b] = trials::both(
            self.ends.each_ref().map(|end| self.comparer.trials.run(&change(&end.setup))),
        )?;
        notes.add(&[&a, &b], format!("both with {what}"), self.comparer.tell(&a, &b));
        Ok([a, b])
    }

    fn watch(&self, notes: &mut Notes) -> Wait<[Watched<'a>; 2]> {
        // A stray access that leaves the GPU's result as the reference's does not make this difference.
        let is_reproduced =
            (0..2).all(|side| self.comparer.agree(&self.ends[side], &self.references[side]));
        trials::both([0, 1].map(|side| {
            let (end, reference) = (&self.ends[side], &self.references[side]);
            let mut watched = hazards::watch(self.comparer.trials, end, reference, notes)?;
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
            return Ok((
                hazards::claims(self.comparer.trials, end, &watched.found, notes)?,
                is_complete,
            ));
        }
        if self.are_clean() {
            notes.rule_out(&[Cause::Race, Cause::Uninitialised, Cause::OutOfBounds]);
        }
        Ok((Vec::new(), is_complete))
    }

    /// Without contraction a reference run may be exact, and what is left of the difference plainer.
    fn behind_contraction(&self, unfused: [Observation<'a>; 2], notes: &Notes) -> Claims<'a> {
        let comparer = self.comparer;
        let has_moved = (0..2).any(|side| comparer.differ(&self.ends[side], &unfused[side]));
        if !has_moved && !self.references.iter().any(|it| hazards::is_open(it, Openness::Fusable)) {
            return Ok(Vec::new());
        }
        let differing =
            |[a, b]: &[Observation; 2]| comparer.gap(a, b).map_or(0, |gap| gap.differing);
        let is_part = differing(&unfused) < differing(self.ends)
            && !comparer.are_close(&unfused[0], &unfused[1])
            && (0..2).all(|side| comparer.are_close(&self.ends[side], &unfused[side]));
        let mut claims = at_step(comparer, unfused, notes)?;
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
        let arrays = self.comparer.first(&self.ends[0]).zip(self.comparer.first(&self.ends[1]))?;
        let fits = |it: &&Observation| {
            self.are_clean() && variation::fits_order(self.comparer, it, arrays)
        };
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
            return claim.then("Reduce the kernel to a part whose results do not depend on the order of threads, or on a close comparison of rounded values. The reference executor can judge that.");
        }
        claim.then("Give the output an `expected` file, to see which group is right, and read the difference in the code.")
    }
}
