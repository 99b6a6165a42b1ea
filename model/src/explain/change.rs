//! Names the cause of a difference that one change makes.
//!
//! The order matters. Races and miscompiles answer to almost any flag, so a flag is believed only
//! for a difference of rounding size, or for one that the PTX itself shows.

use super::{
    claim::{Claim, Notes},
    flags::Kind,
    gauge::Gauge,
    hazards,
    lab::{self, Seen, Wait},
    math, miscompile,
    rounding::{self, Unfused},
    route,
    setup::{Change, Setup},
    variation,
};
use crate::{
    finding::Cause,
    hazard::{HazardKind, Openness},
};

type Claims<'a> = Wait<Vec<Claim<'a>>>;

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
    let mut both = Vec::from_iter(ends.iter().zip(&references));
    both.sort_by_key(|(end, _)| !end.setup.is_gpu());
    for (end, reference) in both {
        note_reference(gauge, end, reference, notes);
    }
    let judged = [0, 1].map(|side| {
        let mut own = notes.clone();
        let claim = miscompile::judge(gauge, &ends[side], &references[side], &mut own)?;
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

fn at_step<'a>(gauge: &Gauge<'a>, ends: [Seen<'a>; 2], notes: &Notes) -> Claims<'a> {
    let mut notes = notes.clone();
    let axes = Change::between(&ends[0].setup, &ends[1].setup).axes();
    let (mut claims, ends) = without_miscompiles(gauge, ends, &mut notes)?;
    if gauge.differ(&ends[0], &ends[1]) {
        let references = lab::both(ends.each_ref().map(|end| gauge.lab.reference(end)))?;
        let step = Step {
            gauge,
            change: Change::between(&ends[0].setup, &ends[1].setup),
            ends: &ends,
            references,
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
    pub references: [Seen<'a>; 2],
}

impl<'a> Step<'_, 'a> {
    fn explain(&self, mut notes: Notes) -> Claims<'a> {
        let (gauge, change, notes) = (self.gauge, &self.change, &mut notes);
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
        if let Some(claim) = self.arch_path(notes)? {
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

    fn references_differ(&self) -> bool {
        self.gauge.differ(&self.references[0], &self.references[1])
    }

    /// Whether the difference is of rounding size or the code asks for it, rather than one that the
    /// back end's optimiser or timing makes.
    fn is_meant(&self, notes: &mut Notes) -> Wait<bool> {
        if self.is_close() || (self.are_clean() && self.references_differ()) {
            return Ok(true);
        }
        let is_in_order = self.references.iter().all(|it| hazards::order_of(it).is_none());
        Ok(is_in_order
            && self.hazards(notes)?.0.is_empty()
            && self.survives("-Xptxas=-O0", Setup::unoptimised, notes)?)
    }

    pub fn survives(
        &self,
        what: &str,
        change: fn(&Setup) -> Setup,
        notes: &mut Notes,
    ) -> Wait<bool> {
        let [a, b] =
            lab::both(self.ends.each_ref().map(|end| self.gauge.lab.run(&change(&end.setup))))?;
        notes.add(&[&a, &b], format!("both with {what}"), self.gauge.tell(&a, &b));
        Ok(self.gauge.differ(&a, &b))
    }

    fn arch_path(&self, notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
        let change = &self.change;
        if !change.target || change.toolkit || change.has_flags() {
            return Ok(None);
        }
        let is_plain = self.references.iter().all(|it| it.outcome.hazards.is_empty());
        if is_plain && self.references_differ() {
            notes.add(
                &[],
                "both PTX on the CPU",
                self.gauge.tell(&self.references[0], &self.references[1]),
            );
        } else {
            let is_in_order = self.references.iter().all(|it| hazards::order_of(it).is_none());
            let is_steady =
                self.references_differ() || (is_in_order && self.hazards(notes)?.0.is_empty());
            if change.class
                || !is_steady
                || !self.survives("-G", |it| it.with_flags(&["-G"]), notes)?
            {
                return Ok(None);
            }
        }
        notes.rule_out(&[Cause::HardwareArithmetic]);
        let [from, to] = self
            .ends
            .each_ref()
            .map(|it| it.setup.build.arch)
            .map(|it| it.map(|it| it.to_virtual().to_string()));
        let [from, to] = from.zip(to).map_or_else(|| change.names(), Into::into);
        let summary = format!(
            "The source takes one path for {from} and another for {to}, and they give different results."
        );
        let mut claim = Claim::new(Cause::ArchPath, notes, summary).then(
            "Compare the branches that __CUDA_ARCH__ selects, in the kernel and in its headers.",
        );
        claim.line = super::code::only_line_with(self.gauge.lab, "__CUDA_ARCH__");
        Ok(Some(claim))
    }

    /// With whether both ends were watched to their end.
    fn hazards(&self, notes: &mut Notes) -> Wait<(Vec<Claim<'a>>, bool)> {
        let lab = self.gauge.lab;
        let watched = lab::both(self.ends.each_ref().map(|end| hazards::watch(lab, end, notes)))?;
        // A stray access that leaves the GPU's result as the reference's does not make this difference.
        let is_reproduced =
            (0..2).all(|side| self.gauge.agree(&self.ends[side], &self.references[side]));
        let is_complete = watched.iter().all(|it| it.is_complete);
        for (end, mut watched) in self.ends.iter().zip(watched) {
            watched.found.retain(|it| {
                !(is_reproduced && end.setup.is_gpu() && it.0.kind == HazardKind::OutOfBounds)
            });
            if !watched.found.is_empty() {
                return Ok((hazards::claims(lab, end, &watched.found, notes)?, is_complete));
            }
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

    fn undefined(&self, notes: &Notes) -> Wait<Option<Claim<'a>>> {
        // Correct code has wide shifts too, and PTX defines them: they count when the PTX differs.
        let counts = |kind| match kind {
            HazardKind::WideShift => self.references_differ() && !self.is_close(),
            HazardKind::DivisionByZero => !self.is_close(),
            _ => false,
        };
        let mut hazards = self
            .references
            .iter()
            .flat_map(|run| run.outcome.hazards.iter().map(move |it| (it, run)));
        let found = hazards.find(|it| counts(it.0.kind)).filter(|_| !self.change.has(Kind::Source));
        found.map(|(hazard, run)| hazards::claim(self.gauge.lab, hazard, run, notes)).transpose()
    }

    fn front_end(&self, notes: &mut Notes) -> Option<Claim<'a>> {
        let is_shown = (0..2).all(|side| {
            hazards::is_binding(&self.references[side])
                && self.gauge.agree(&self.ends[side], &self.references[side])
        });
        if !is_shown {
            return None;
        }
        notes.rule_out(&[Cause::Miscompile, Cause::HardwareArithmetic]);
        // The other causes of a difference in the PTX must have had their experiments.
        if self.change.has(Kind::Source) || self.change.target || !notes.lacks.is_empty() {
            return None;
        }
        notes.add(
            &[],
            "both PTX on the CPU",
            format!("exact; {}", self.gauge.tell(&self.references[0], &self.references[1])),
        );
        let macros = ["__CUDACC_VER_", "CUDART_VERSION", "CUDA_VERSION"];
        let mut asks_version = false;
        super::code::each_line(self.gauge.lab, |code, _| {
            asks_version |= macros.iter().any(|it| code.contains(it));
        });
        if self.change.toolkit && asks_version {
            let summary = format!(
                "{} alters the PTX and the result, and the source tests the toolkit's version.",
                self.change.text()
            );
            let next = "Compare the branches that the version selects.";
            return Some(Claim::unknown(notes, summary).then(next));
        }
        if self.is_close() {
            let summary = format!(
                "{} makes the front end write PTX that rounds differently, as when it folds or rewrites an expression.",
                self.change.text()
            );
            return Some(Claim::new(Cause::FrontEnd, notes, summary).then("Give the output a tolerance, or fix the rounding with intrinsics such as __fmul_rn()."));
        }
        let summary = format!(
            "{} makes the front end write PTX that computes something else: the source has undefined behaviour that the PTX no longer shows, or the compiler is at fault.",
            self.change.text()
        );
        let next = "Look for signed overflow, type punning and conversions out of range near the difference in the PTX. If there is none, report it to NVIDIA.";
        Some(Claim::new(Cause::FrontEnd, notes, summary).then(next))
    }

    /// Each build may have its own steady order of threads.
    fn by_order(&self, notes: &Notes) -> Option<Claim<'a>> {
        let arrays = self.gauge.first(&self.ends[0]).zip(self.gauge.first(&self.ends[1]))?;
        let fits = |it: &&Seen| self.are_clean() && variation::fits_order(self.gauge, it, arrays);
        let open = self.references.iter().find(fits).and_then(hazards::order_of)?;
        Some(variation::by_order(open, notes))
    }

    fn unknown(&self, notes: &Notes) -> Claim<'a> {
        let what = self.change.text();
        if self.change.has(Kind::Source) {
            return Claim::unknown(notes, format!("{what} alters the source that is compiled, and with it the result."))
                .then("Compare the code that it selects. If the results are meant to differ, make them separate cases.");
        }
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
