//! Decides what the arrays of one output amount to.

use std::collections::{HashMap, HashSet};

use archsweep_model::{
    Basis, Comparison, Difference, Digest, Evidence, Finding, GroupVerdict, Symptom, gather,
};

use crate::{
    accuracy, axes, chance,
    grid::Grid,
    lockstep::Unreadable,
    measure::Subject,
    notes,
    scope::Scope,
    shift::{
        Shift, {self},
    },
    variant::{
        Variant, {self},
    },
};

pub(super) fn judge(scope: &Scope, subject: &Subject, variants: &[Variant]) -> Comparison {
    let Some(first) = variants.first() else { return Comparison::default() };
    let basis = subject.expected.unwrap_or(first.digests[0]);
    if variants.len() == 1 && first.digests == [basis] {
        return Comparison::default();
    }
    let mut judged = Judge::new(scope, subject, variants, basis)
        .and_then(|judge| judge.conclude())
        .unwrap_or_else(|error| Comparison {
            findings: vec![unreadable(scope, variants, &error)],
            ..Comparison::default()
        });
    for finding in &mut judged.findings {
        finding.outputs.push(subject.name.to_owned());
    }
    judged
}

/// Tells what the digests alone show.
fn unreadable(scope: &Scope, variants: &[Variant], error: &Unreadable) -> Finding {
    let groups: Vec<_> = variants.iter().map(|variant| variant.cells.clone()).collect();
    let place = if variants.iter().all(Variant::is_stable) {
        axes::between(scope, &groups)
    } else {
        axes::of_variation(scope, &groups)
    };
    let mut finding = scope.finding(Symptom::Unreadable, groups, place);
    finding.groups[0].messages.push(error.to_string().into());
    finding
}

struct Judge<'a> {
    scope: &'a Scope<'a>,
    subject: &'a Subject<'a>,
    variants: &'a [Variant],
    digests: Vec<Digest>,
    /// Of every array, from the expected output or else from the first array.
    differences: HashMap<Digest, Difference>,
}

impl<'a> Judge<'a> {
    fn new(
        scope: &'a Scope,
        subject: &'a Subject,
        variants: &'a [Variant],
        from: Digest,
    ) -> Result<Self, Unreadable> {
        let digests = variant::digests(variants);
        let pairs: Vec<_> = digests.iter().map(|&digest| (digest, from)).collect();
        let basis = if subject.expected.is_some() { Basis::Expected } else { Basis::FirstGroup };
        let measured = subject.measure(&pairs, basis, None)?;
        let differences = digests.iter().copied().zip(measured).collect();
        Ok(Self { scope, subject, variants, digests, differences })
    }

    fn conclude(self) -> Result<Comparison, Unreadable> {
        let beyond = self.differences.values().any(|it| it.beyond_tolerance > 0);
        let has_expected = self.subject.expected.is_some();
        if !beyond && (has_expected || !self.subject.disagree(&[&self.digests])?[0]) {
            let notes = if self.subject.buffer.output.is_some_and(|it| it.expected.is_some()) {
                let errors = has_expected.then_some(&self.differences);
                accuracy::notes(self.scope, self.subject, self.variants, errors)?
            } else {
                let differences: Vec<_> = self.differences.into_values().collect();
                notes::harmless(self.scope, self.subject, &differences)
            };
            return Ok(Comparison { notes, ..Comparison::default() });
        }

        let varies = self.varies()?;
        let any_varies = varies.contains(&true);
        let findings =
            if self.variants.iter().all(Variant::is_stable) || (has_expected && !any_varies) {
                vec![self.by_digest(&self.variants.iter().collect::<Vec<_>>())?]
            } else {
                self.amid_variation(&varies)?
            };
        Ok(Comparison { findings, ..Comparison::default() })
    }

    /// For each variant, whether its repeats vary beyond the tolerance.
    fn varies(&self) -> Result<Vec<bool>, Unreadable> {
        let sets: Vec<&[Digest]> = self.variants.iter().map(|it| &it.digests[..]).collect();
        self.disagree(&sets)
    }

    /// With an expected output, right arrays all agree, and differ from every wrong one.
    fn disagree<S: AsRef<[Digest]>>(&self, sets: &[S]) -> Result<Vec<bool>, Unreadable> {
        let spread = self.subject.disagree(sets)?;
        let answer = |(set, spread): (&S, bool)| match self.verdict(set.as_ref()) {
            GroupVerdict::Right => false,
            GroupVerdict::Wrong => spread,
            GroupVerdict::Unknown => spread || self.subject.expected.is_some(),
        };
        Ok(sets.iter().zip(spread).map(answer).collect())
    }

    fn verdict(&self, digests: &[Digest]) -> GroupVerdict {
        let is_right = |digest: &Digest| self.differences[digest].beyond_tolerance == 0;
        match self.subject.expected {
            Some(_) if digests.iter().all(is_right) => GroupVerdict::Right,
            Some(_) if !digests.iter().any(is_right) => GroupVerdict::Wrong,
            _ => GroupVerdict::Unknown,
        }
    }

    fn amid_variation(&self, varies: &[bool]) -> Result<Vec<Finding>, Unreadable> {
        let any_varies = varies.contains(&true);
        let shift = shift::find(self.scope, self.subject, self.variants, any_varies)?;
        let mut findings = Vec::new();
        if shift.elements > 0 {
            findings.push(self.by_shift(&shift)?);
        }

        let stable: Vec<&Variant> = self.variants.iter().filter(|it| it.is_stable()).collect();
        if !any_varies || self.stability_is_real(&stable) {
            // Where the shift already sets the stable cells apart, they need no finding of their own.
            let sides = shift.sides.iter().zip(self.variants).filter(|(_, it)| it.is_stable());
            let sides = gather(sides.map(|(side, variant)| (side, variant.digests[0])));
            let sides: Vec<_> = sides.into_iter().map(|(_, digests)| digests).collect();
            if self.disagree(&sides)?.contains(&true) {
                let mut finding = self.by_digest(&stable)?;
                for group in &mut finding.groups {
                    group.when.push_str(", among stable cells");
                }
                findings.push(finding);
            }
        }

        if any_varies {
            findings.push(self.variation(varies, false)?);
        } else if findings.is_empty() {
            // Each cell's repeats keep within the tolerance, but those of all cells together do not.
            findings.push(self.variation(&vec![true; varies.len()], true)?);
        }
        Ok(findings)
    }

    /// Whether the stable cells are more than cells whose few repeats agreed by luck.
    fn stability_is_real(&self, stable: &[&Variant]) -> bool {
        if stable.len() < 2 {
            return false;
        }
        let executions = |variant: &&Variant| variant.executions(self.scope);
        let commonest = stable.iter().map(executions).max().unwrap_or(0);
        let dissenting = stable.iter().map(executions).sum::<usize>() - commonest;
        let stable_digests: HashSet<_> = stable.iter().map(|it| it.digests[0]).collect();
        let repeats = self.scope.case.matrix.repeats;
        let unstable = self.variants.iter().filter(|variant| !variant.is_stable());
        let any_repeats_itself = unstable.clone().any(|variant| {
            variant.digests.len() < repeats as usize
                || variant.digests.iter().any(|digest| stable_digests.contains(digest))
        });
        let varying: usize = unstable.clone().map(|variant| executions(&variant)).sum();
        let by_chance = varying as f64 * chance::still_cells(repeats.into(), any_repeats_itself);
        let sides = [variant::cells(stable.iter().copied()), variant::cells(unstable)];
        chance::exceeds(dissenting as f64, by_chance)
            || Grid::new(self.scope, &sides).one_coordinate_separates()
    }

    /// One group for each variant.
    fn by_digest(&self, variants: &[&Variant]) -> Result<Finding, Unreadable> {
        let groups: Vec<_> = variants.iter().map(|variant| variant.cells.clone()).collect();
        let place = axes::locate(self.scope, &groups, &mut |sets| {
            let digests = |set: &Vec<usize>| variant::digests(set.iter().map(|&it| variants[it]));
            self.disagree(&sets.iter().map(digests).collect::<Vec<_>>())
        })?;
        let digests: Vec<_> = variants.iter().map(|variant| variant.digests.clone()).collect();
        self.describe(self.scope.finding(self.symptom(), groups, place), &digests, None)
    }

    /// One group for each side of the shift.
    fn by_shift(&self, shift: &Shift) -> Result<Finding, Unreadable> {
        let sides = gather(shift.sides.iter().zip(self.variants));
        let sides = sides.iter().map(|(_, variants)| variants.iter().copied());
        let groups: Vec<_> = sides.clone().map(variant::cells).collect();
        let digests: Vec<_> = sides.map(variant::digests).collect();
        // Two sides can both be right, one above the expected output and one below.
        let is_right: Vec<_> =
            digests.iter().map(|it| self.verdict(it) == GroupVerdict::Right).collect();
        let place = axes::locate(self.scope, &groups, &mut |sets| {
            Ok(sets.iter().map(|set| set.iter().any(|&side| !is_right[side])).collect())
        })?;
        let mut finding = self.scope.finding(self.symptom(), groups, place);
        finding.evidence.push(Evidence {
            experiment: format!("{} repeats of each cell", self.scope.case.matrix.repeats),
            observed: format!(
                "in {} of {} elements of `{}` the groups differ by more than repeats do",
                shift.elements, self.subject.buffer.count, self.subject.name
            ),
        });
        self.describe(finding, &digests, shift.first)
    }

    fn symptom(&self) -> Symptom {
        if self.subject.expected.is_some() { Symptom::Unexpected } else { Symptom::Differs }
    }

    /// Gives each group its verdict and its distance, from the arrays of each.
    fn describe(
        &self,
        mut finding: Finding,
        digests: &[Vec<Digest>],
        shown: Option<u64>,
    ) -> Result<Finding, Unreadable> {
        let (from, basis) = match self.subject.expected {
            Some(expected) => (expected, Basis::Expected),
            None => (digests[0][0], Basis::FirstGroup),
        };
        let pairs: Vec<_> = digests.iter().map(|digests| (digests[0], from)).collect();
        let differences = if shown.is_none() && self.differences[&pairs[0].0].basis_digest == from {
            pairs.iter().map(|(digest, _)| self.differences[digest].clone()).collect()
        } else {
            self.subject.measure(&pairs, basis, shown)?
        };
        for ((group, digests), difference) in
            finding.groups.iter_mut().zip(digests).zip(differences)
        {
            group.verdict = self.verdict(digests);
            group.differences.extend(Some(difference).filter(|it| it.digest != from));
        }
        Ok(finding)
    }

    /// The cells that vary, with their widest pair of repeats, and then the others. `pooled` pairs
    /// the repeats of different cells too.
    fn variation(&self, varies: &[bool], pooled: bool) -> Result<Finding, Unreadable> {
        let side = |wanted: bool| {
            let marked = self.variants.iter().zip(varies);
            marked.filter(move |(_, varies)| **varies == wanted).map(|(variant, _)| variant)
        };
        let mut groups = vec![variant::cells(side(true)), variant::cells(side(false))];
        groups.retain(|cells| !cells.is_empty());
        let place = axes::of_variation(self.scope, &groups);
        let mut finding = self.scope.finding(Symptom::Varies, groups, place);

        let pairs = side(true).flat_map(|variant| {
            let from = if pooled { self.digests[0] } else { variant.digests[0] };
            variant.digests.iter().map(move |&digest| (digest, from))
        });
        let measured = self.subject.measure(&pairs.collect::<Vec<_>>(), Basis::Repeat, None)?;
        let widest = measured.into_iter().max_by_key(|it| (it.beyond_tolerance, it.max_ulp));
        finding.groups[0].differences.extend(widest);

        for (group, varies) in finding.groups.iter_mut().zip([true, false]) {
            group.verdict = self.verdict(&variant::digests(side(varies)));
        }
        // A cell that varies beyond the tolerance is wrong in at least one repeat.
        if self.subject.expected.is_some() {
            finding.groups[0].verdict = GroupVerdict::Wrong;
        }
        Ok(finding)
    }
}
