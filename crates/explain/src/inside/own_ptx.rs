//! Holds the results on which all cells of a replay agree against its own PTX.

use archsweep_compare::{compare, likeness};
use archsweep_model::*;

use super::{
    launch::Shown,
    replay::{MOST_INSTRUCTIONS, Member, Replay},
};
use crate::{comparer::OutputComparer, envelope::Envelope, trials::Wait};

const CONTRADICTED: &str =
    "it differs from the reference executor, and no experiment shows which is right";

const UNSTEADY: &str = "it gives other results without optimisation, and the reference executor cannot say which are right";
const INSIDE: &str = "it gives one of the results that its PTX allows";

impl Replay<'_> {
    /// For a large launch that no other cell has. `None` unless the two agree but for last bits.
    fn against_plain_jit(&mut self) -> Wait<Option<Shown>> {
        let Some(plain) = self.through_plain_jit()? else { return Ok(None) };
        let theirs =
            Vec::from_iter(plain.outputs.iter().filter_map(|it| it.digests.first().copied()));
        let ours = Vec::from_iter(self.members[0].outcome.outputs.iter().map(|it| it.digests[0]));
        let typed = self.typed(Some(&theirs));
        let mut pairs = typed.regions.iter().zip(ours.iter().zip(&theirs));
        let is_close = theirs.len() == ours.len()
            && pairs.all(|(region, (&a, &b))| {
                a == b || likeness::is_close(self.inside.arrays, region.buffer, (a, b))
            });
        self.rival = Some(plain).filter(|_| !is_close);
        let how = "its last bits differ through the driver's JIT without optimisation";
        Ok(is_close.then(|| {
            if ours == theirs { Shown::Same } else { Shown::Rounding(None, how.to_owned()) }
        }))
    }

    /// A fault that all cells share, in a launch whose other regions round or race. The members are
    /// left with the first one's results for those that differ.
    pub fn shared_fault(&mut self, kernel: &str, is_last: bool) -> Wait<Option<Shown>> {
        let mut outputs = self.members[0].outcome.outputs.clone();
        for (at, first) in outputs.iter_mut().enumerate() {
            let agrees = |it: &Member| it.outcome.outputs.get(at) == Some(first);
            if first.digests.len() > 1 || !self.members.iter().all(agrees) {
                self.differing.push(at);
                first.digests.truncate(1);
            }
        }
        if self.differing.len() == outputs.len() {
            return Ok(None);
        }
        self.members.iter_mut().for_each(|it| it.outcome.outputs.clone_from(&outputs));
        self.most_instructions = MOST_INSTRUCTIONS;
        let shown = self.against_reference(kernel, false, is_last)?;
        Ok(matches!(shown, Shown::Findings(_) | Shown::Doubt(_)).then_some(shown))
    }

    /// A launch that the check for hazards ran whole is cheap enough to judge. Of larger ones, the
    /// last of each kernel has some blocks judged.
    pub fn against_reference(
        &mut self,
        kernel: &str,
        is_alone: bool,
        is_last: bool,
    ) -> Wait<Shown> {
        let is_watched = self.members[0].outcome.is_watched();
        let unjudged = |why: &str| match is_alone {
            true => Shown::Nothing(format!("no other cell launches it, and {why}")),
            false => Shown::Same,
        };
        let has_ptx = !self.code.artifact.ptx.is_empty();
        if is_alone
            && has_ptx
            && !is_watched
            && let Some(shown) = self.against_plain_jit()?
        {
            return Ok(shown);
        }
        let (own, is_worth_it) = (&self.members[0].outcome, has_ptx && is_watched);
        let Some(reference) = (if is_worth_it { self.on_reference()? } else { None }) else {
            let shown = if has_ptx && (is_alone || is_last) {
                self.against_envelope(kernel)?
            } else {
                None
            };
            return Ok(match shown {
                Some(Shown::Same) if self.rival.is_some() => {
                    Shown::Rounding(None, INSIDE.to_owned())
                }
                Some(shown) => shown,
                None if self.rival.is_some() => Shown::Doubt(UNSTEADY.to_owned()),
                None => unjudged("the reference executor cannot judge it"),
            });
        };
        let right =
            Vec::from_iter(reference.outputs.iter().filter_map(|it| it.digests.first().copied()));
        let (arrays, typed) = (self.inside.arrays, self.typed(Some(&right)));
        let pairs = typed
            .regions
            .iter()
            .zip(own.outputs.iter().map(|it| it.digests[0]).zip(right.iter().copied()));
        let pairs = pairs.enumerate().filter(|it| !self.differing.contains(&it.0)).map(|it| it.1);
        let differs = |&(region, pair): &(&Region, (Digest, Digest))| {
            pair.0 != pair.1
                && likeness::distance(arrays, (&region.name, region.buffer), pair, Basis::Expected)
                    .is_none_or(|it| it.differing > 0)
        };
        let differing = Vec::from_iter(pairs.filter(differs));
        if differing.is_empty() {
            return Ok(Shown::Same);
        }
        let open = reference.kernel().open.as_deref().unwrap_or_default();
        let shown = match open {
            // A race may account for one region, and not for the next.
            [] => {
                let each = differing
                    .iter()
                    .map(|it| self.as_miscompile(kernel, &typed, &it.0.name, &right));
                each.filter_map(Result::transpose).next().transpose()?
            }
            _ => self.against_envelope(kernel)?,
        };
        let is_inside = matches!(shown, Some(Shown::Same));
        if let Some(shown) = shown.filter(|_| !is_inside) {
            return Ok(shown);
        }
        // Sums in another order differ in their last bits, and leave integers alone.
        let is_wrong = match open {
            [] => true,
            [Openness::FloatAtomic] => differing.iter().any(|it| !it.0.buffer.element.is_float()),
            _ => false,
        };
        if is_wrong && reference.hazards.is_empty() {
            return Ok(Shown::Doubt(CONTRADICTED.to_owned()));
        }
        if is_alone
            && (is_inside
                || differing
                    .iter()
                    .all(|(region, pair)| likeness::is_close(arrays, region.buffer, *pair)))
        {
            return Ok(Shown::Rounding(None, INSIDE.to_owned()));
        }
        Ok(unjudged("its PTX allows more than one result"))
    }

    /// `right` has an array for each region that is known to be so. `None` unless something on the GPU
    /// bears that out in this output.
    fn as_miscompile(
        &self,
        kernel: &str,
        typed: &Launch,
        output: &str,
        right: &[Digest],
    ) -> Wait<Option<Shown>> {
        let mut expecting = typed.clone();
        for (at, (region, &right)) in expecting.regions.iter_mut().zip(right).enumerate() {
            let expected = (!self.differing.contains(&at)).then_some(right);
            region.buffer.output = Some(Output { expected, ..Output::default() });
        }
        let shown = self.results(expecting);
        let findings = compare(&shown, self.inside.arrays).findings;
        let is_it = |it: &&Finding| {
            it.symptom == Symptom::Unexpected && it.outputs.iter().any(|it| it == output)
        };
        let Some(finding) = findings.iter().find(is_it) else { return Ok(None) };
        let findings = self.miscompile(&self.results(typed.clone()), output, finding)?;
        (!findings.is_empty()).then(|| self.failing(findings, kernel, &shown)).transpose()
    }

    /// `None` unless all that the judged blocks wrote is inside its envelope, or much as the executor has it.
    fn against_envelope(&self, kernel: &str) -> Wait<Option<Shown>> {
        let typed = self.typed(None);
        let (judged, calm) = self.with_trials(&self.results(typed.clone()), |trials| {
            let Some(cell) = trials.cell(0) else { return Ok((Vec::new(), None)) };
            let envelope = Envelope::of(trials, &cell, &[])?;
            let is_own = |it: &&JudgedArray| {
                let at = it.region as usize;
                cell.outcome.outputs[at].digests[0] == it.array && !self.differing.contains(&at)
            };
            let mut judged = Vec::from_iter(
                envelope.result().iter().flat_map(|it| &it.arrays).filter(is_own).cloned(),
            );
            if envelope.result().is_some_and(|it| it.places_left > 0) {
                judged.retain(|it| it.far > 0);
            }
            let outside = judged
                .iter()
                .find(|it| it.far > 0)
                .map(|it| &typed.regions[it.region as usize].name);
            let Some(comparer) = outside.and_then(|it| OutputComparer::new(trials, it)) else {
                return Ok((judged, None));
            };
            let calm = trials.run(&cell.setup.unoptimised())?;
            // Its other outputs differ by rounding, which is no part of the finding.
            let mut right = Vec::from_iter(cell.outcome.outputs.iter().map(|it| it.digests[0]));
            right[comparer.index] = comparer.value(&calm).unwrap_or(right[comparer.index]);
            Ok((judged, Some((comparer.name, right))))
        })?;
        if let Some((output, right)) = calm {
            let shown = self.as_miscompile(kernel, &typed, &output, &right)?;
            return Ok(Some(shown.unwrap_or(Shown::Doubt(CONTRADICTED.to_owned()))));
        }
        let sum = |of: fn(&JudgedArray) -> u64| judged.iter().map(of).sum::<u64>();
        let is_judged = sum(|it| it.bounded + it.unbounded) > 0 && sum(|it| it.doubtful) == 0;
        Ok(is_judged.then_some(Shown::Same))
    }
}
