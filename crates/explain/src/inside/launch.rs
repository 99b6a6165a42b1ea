//! What the replay of one launch shows.

use std::collections::BTreeSet;

use archsweep_compare::{compare, hazards::describe, likeness, tagged};
use archsweep_model::{words::gist, *};

use super::replay::{MOST_INSTRUCTIONS_FOR_ROUNDING, Replay};
use crate::{
    comparer::OutputComparer,
    envelope,
    trials::{self, Wait},
};

/// A group is called the most accurate only if another is so many times as far from the precise result.
const CLEARLY_WORSE: f64 = 1.1;
const UNTRUE: &str = "its replay does not do what the program's launch did";
const TAGGED: &str = "it follows a pointer with a tag, to memory that no snapshot has";

pub(super) enum Shown {
    Same,
    /// With the cause, if it is known, and how far.
    Rounding(Option<Cause>, String),
    Findings(Vec<Finding>),
    /// It shows nothing, for this reason.
    Nothing(String),
    /// It shows a fault, which may be the replay's own.
    Doubt(String),
}

impl Replay<'_> {
    /// `is_alone` where some cell lacks the kernel. With `known`, the kernel's last bits have been
    /// explained already.
    pub fn judge(&mut self, kernel: &str, place: [bool; 2], known: Option<Cause>) -> Wait<Shown> {
        if let Some(hazard) = self.follows_tagged_pointers() {
            let doubt = Shown::Doubt(format!("{TAGGED}: {}", describe(hazard)));
            return Ok(self.races_beside_tags(kernel, place)?.unwrap_or(doubt));
        }
        let addresses = self.set_heap_addresses_aside();
        Ok(match (self.judge_results(kernel, place, known)?, addresses) {
            (Shown::Findings(all), Some(Shown::Doubt(why) | Shown::Nothing(why)))
                if all.iter().all(|it| it.cause == Cause::Unknown) =>
            {
                Shown::Doubt(why)
            }
            (shown @ (Shown::Findings(_) | Shown::Doubt(_)), _) => shown,
            (shown, addresses) => addresses.unwrap_or(shown),
        })
    }

    /// Its faults of synchronisation, unless a value from the missing memory may have led to them.
    fn races_beside_tags(&mut self, kernel: &str, place: [bool; 2]) -> Wait<Option<Shown>> {
        let is_own = |cause: Cause| matches!(cause, Cause::Race | Cause::UndefinedBehaviour);
        let hazards = self.members.iter().flat_map(|it| it.outcome.all_hazards());
        let causes = Vec::from_iter(hazards.filter_map(|it| it.kind.cause()));
        if causes.contains(&Cause::Uninitialised) || !causes.into_iter().any(is_own) {
            return Ok(None);
        }
        let Shown::Findings(mut all) = self.judge_results(kernel, place, None)? else {
            return Ok(None);
        };
        all.retain(|it| is_own(it.cause));
        Ok((!all.is_empty()).then_some(Shown::Findings(all)))
    }

    /// One of its bad accesses, if each begins in an allocation that a pointer with a tag leads to.
    fn follows_tagged_pointers(&self) -> Option<&Hazard> {
        let outcomes = || self.members.iter().map(|it| &it.outcome);
        let all = outcomes().flat_map(Outcome::all_hazards);
        let strays = Vec::from_iter(all.filter(|it| it.kind == HazardKind::OutOfBounds));
        let is_led_to = |address: u64| {
            let mut all = self.neighbours.iter();
            all.find(|it| address.wrapping_sub(it[0]) < it[1]).is_some_and(|it| {
                tagged::leads_to(self.inside.arrays, &self.launch, [it[0], address])
            })
        };
        let is_undamaged = outcomes().all(|it| it.status == Status::Ok);
        strays
            .first()
            .copied()
            .filter(|_| is_undamaged && strays.iter().all(|it| it.address.is_some_and(is_led_to)))
    }

    fn judge_results(
        &mut self,
        kernel: &str,
        [is_alone, is_last]: [bool; 2],
        known: Option<Cause>,
    ) -> Wait<Shown> {
        let outcomes = || self.members.iter().map(|it| &it.outcome);
        let stray = outcomes()
            .flat_map(Outcome::all_hazards)
            .find(|it| it.kind.cause() == Some(Cause::OutOfBounds));
        let stray = stray.map(|it| format!("{UNTRUE}, and has {}", describe(it)));
        // One that wrote to a guard band has outputs all the same.
        let has_failed = |it: &&Outcome| it.status != Status::Ok;
        if let Some(failed) = outcomes().filter(has_failed).find(|it| it.outputs.is_empty()) {
            let why = format!(
                "its replay failed: {}",
                gist(failed.reason.as_deref().unwrap_or_default())
            );
            return Ok(stray.map_or(Shown::Nothing(why), Shown::Doubt));
        }
        let damage = outcomes().find(has_failed).map(|it| it.reason.clone().unwrap_or_default());
        let stray = stray.or(damage.as_ref().map(|it| format!("{UNTRUE}, and {}", gist(it))));
        let has_race = outcomes()
            .flat_map(Outcome::all_hazards)
            .any(|it| it.kind.cause() == Some(Cause::Race));
        let is_true = self.is_true_to_the_record();
        if !is_true && !has_race && !self.add_the_record() {
            let why = "its replay does not give what the program's launch did, so it uses something that no snapshot has";
            return Ok(stray.map_or(Shown::Nothing(why.to_owned()), Shown::Doubt));
        }
        let first = &self.members[0].outcome;
        let agree = self.members.iter().all(|it| it.outcome.outputs == first.outputs)
            && first.outputs.iter().all(|it| it.digests.len() == 1);
        if agree
            && damage.is_none()
            && self
                .members
                .iter()
                .flat_map(|it| it.outcome.all_hazards())
                .all(|it| !it.kind.is_finding())
        {
            return self.against_reference(kernel, is_alone || self.lacks_a_control, is_last);
        }
        match self.between_cells(kernel, known, is_true, stray)? {
            harmless @ (Shown::Same | Shown::Rounding(..)) => {
                Ok(self.shared_fault(kernel, is_last)?.unwrap_or(harmless))
            }
            // A hazard may be waived, and must not take a fault of another region with it.
            Shown::Findings(mut found) if found.iter().all(|it| it.symptom == Symptom::Hazard) => {
                found.extend(self.shared_fault(kernel, is_last)?.into_iter().flat_map(miscompiles));
                Ok(Shown::Findings(found))
            }
            shown => Ok(shown),
        }
    }

    /// `is_true` if the replay does what the program's launch did. `stray` tells of a wrong access.
    pub fn between_cells(
        &mut self,
        kernel: &str,
        known: Option<Cause>,
        is_true: bool,
        stray: Option<String>,
    ) -> Wait<Shown> {
        let (inside, results) = (self.inside, self.results(self.typed(None)));
        let compared = || Ok::<_, ()>(compare(&results, inside.arrays).findings);
        let key = (inside.index, self.id, self.members[0].cell, self.tolerance.is_some());
        let findings = remembered(inside.arrays, key, compared).unwrap_or_default();
        if findings.is_empty() {
            if self.tolerance.take().is_none() {
                return Ok(Shown::Same);
            }
            // Types are guesses, so what is within the tolerance may be a wrong integer.
            let within = "within the tolerance".to_owned();
            return Ok(match self.between_cells(kernel, known, is_true, stray)? {
                Shown::Rounding(cause, _) => Shown::Rounding(cause, within),
                strict => match miscompiles(strict) {
                    none if none.is_empty() => Shown::Rounding(None, within),
                    found => Shown::Findings(found),
                },
            });
        }
        let is_harmless =
            self.tolerance.is_none() && findings.iter().all(|it| self.is_close(it, &results));
        if is_harmless {
            self.most_instructions = MOST_INSTRUCTIONS_FOR_ROUNDING;
        }
        let is_close = |it: &Finding| self.is_close(it, &results);
        let explains = inside.results.suite.request.explain_budget_ms.is_some();
        if is_harmless && (known.is_some() || !explains) {
            return Ok(Shown::Rounding(known, extent(&findings[0])));
        }
        let mut findings = if explains { self.explain(&results, &findings)? } else { findings };
        for finding in
            findings.iter_mut().filter(|it| it.cause == Cause::Unknown && !self.code.is_own)
        {
            self.blame_library(finding, is_close(finding));
        }
        let is_rounding = |it: &Finding| match it.cause {
            _ if self.tolerance.is_some() => Ok(false),
            Cause::FrontEnd | Cause::Library | Cause::Unknown if is_close(it) => Ok(true),
            Cause::Unknown if explains => self.is_allowed(it, &results),
            cause => Ok(cause.is_rounding()),
        };
        let mut are_rounding = trials::all(findings.iter().map(is_rounding))?.into_iter();
        let rounding =
            Vec::from_iter(findings.extract_if(.., |_| are_rounding.next() == Some(true)));
        let lines = BTreeSet::from_iter(
            rounding.iter().flat_map(|it| &it.explanation).flat_map(|it| &it.lines),
        );
        let lines = Vec::from_iter(lines.into_iter().cloned());
        // What a replay that is not true to the record shows may be its own doing. Atomics make a correct
        // kernel's scratch memory vary, and a ready-made kernel may have them unseen.
        let may_vary = !self.code.is_own || self.code.has_atomics;
        let is_doubtful = |it: &mut Finding| {
            !is_true && matches!(it.cause, Cause::Unknown | Cause::OutOfBounds)
                || may_vary && (it.cause, it.symptom) == (Cause::Unknown, Symptom::Varies)
        };
        let doubtful = findings.extract_if(.., is_doubtful).count();
        self.lines = lines;
        self.harmless = rounding.iter().map(|it| it.cause).collect();
        self.harmless.extend((doubtful > 0).then_some(Cause::Unknown));
        let groups =
            rounding.iter().min_by_key(|it| it.cause).into_iter().flat_map(|it| &it.groups);
        self.accuracy = groups.filter_map(|it| Some((it.when.clone(), it.accuracy?))).collect();
        Ok(match rounding.iter().min_by_key(|it| it.cause) {
            _ if !findings.is_empty() => self.failing(findings, kernel, &results)?,
            Some(first) if doubtful == 0 => {
                let others = rounding.iter().filter(|it| it.cause != first.cause);
                let others = others.map(|it| format!("; by {}, {}", it.cause, extent(it)));
                Shown::Rounding(Some(first.cause), extent(first) + &String::from_iter(others))
            }
            _ => Shown::Doubt(stray.unwrap_or(
                "one image gives several results, and no experiment shows why".to_owned(),
            )),
        })
    }

    pub fn failing(
        &self,
        mut findings: Vec<Finding>,
        kernel: &str,
        results: &Results,
    ) -> Wait<Shown> {
        if self.inside.results.suite.request.explain_budget_ms.is_some() {
            self.add_lines(results, &mut findings)?;
        }
        // In the order that the check ran its threads, the reader of a race may have come first.
        if findings.iter().any(|it| it.cause == Cause::Race) {
            findings.retain(|it| it.cause != Cause::Uninitialised);
        }
        Ok(Shown::Findings(
            findings.into_iter().map(|it| self.of_program(it, kernel, results)).collect(),
        ))
    }

    /// Whether the first member left what the program's own launch did, wherever it is steady.
    fn is_true_to_the_record(&self) -> bool {
        let mut outputs = self.members[0].outcome.outputs.iter().zip(&self.recorded);
        outputs.all(|(replayed, recorded)| {
            replayed.digests.len() > 1 || replayed.digests.contains(recorded)
        })
    }

    /// Takes the program's own launch as one more repeat, if the order of atomics can account for it.
    fn add_the_record(&mut self) -> bool {
        let typed = self.typed(Some(&self.recorded));
        let outputs = &mut self.members[0].outcome.outputs;
        let mut all = typed.regions.iter().zip(&*outputs).zip(&self.recorded);
        let is_close = all.all(|((region, output), &recorded)| {
            output.digests.contains(&recorded)
                || likeness::is_close(
                    self.inside.arrays,
                    region.buffer,
                    (output.digests[0], recorded),
                )
        });
        let may_vary = self.code.has_atomics || is_close && self.code.artifact.ptx.is_empty();
        for (output, recorded) in outputs.iter_mut().zip(&self.recorded).filter(|_| may_vary) {
            crate::claim::push_new(&mut output.digests, *recorded);
        }
        may_vary
    }

    /// Whether all that it measures lies in the last bits of floats.
    fn is_close(&self, finding: &Finding, results: &Results) -> bool {
        let outputs = results.suite.cases[0].output_buffers();
        let mut all = finding.groups.iter().flat_map(|it| &it.differences).peekable();
        let is_close = |it: &Difference| {
            let buffer = outputs.iter().find(|output| output.0 == it.output);
            buffer.is_some_and(|(_, buffer)| {
                likeness::is_close(self.inside.arrays, *buffer, (it.digest, it.basis_digest))
            })
        };
        matches!(finding.symptom, Symptom::Differs | Symptom::Varies)
            && all.peek().is_some()
            && all.all(is_close)
    }

    /// Whether one PTX allows what every group gave, as where a back end computes an approximation in its own way.
    fn is_allowed(&self, finding: &Finding, results: &Results) -> Wait<bool> {
        if finding.symptom != Symptom::Differs || finding.outputs.is_empty() {
            return Ok(false);
        }
        self.with_trials(results, |trials| {
            let runs = finding.groups.iter().map(|it| trials.cell(*it.cells.first()?));
            let Some(runs) = Option::<Vec<_>>::from_iter(runs) else { return Ok(false) };
            let each = finding.outputs.iter().map(|name| match OutputComparer::new(trials, name) {
                Some(comparer) => envelope::allows_all(&comparer, &Vec::from_iter(&runs)),
                None => Ok(false),
            });
            Ok(!trials::all(each)?.contains(&false))
        })
    }

    /// For a kernel that came ready-made, so that nothing could be tried on it.
    fn blame_library(&self, finding: &mut Finding, is_close: bool) {
        let has_two_images =
            self.members.iter().any(|it| it.artifact.image != self.members[0].artifact.image);
        let first = &self.members[0].build;
        if finding.symptom == Symptom::Varies && is_close {
            finding.cause = Cause::Nondeterministic;
        } else if finding.symptom == Symptom::Differs
            && has_two_images
            && (first.compiler.is_some() || first.environment.is_some())
        {
            finding.cause = Cause::Library;
            let explanation = finding.explanation.get_or_insert_default();
            explanation.summary = "The program's build does not make this kernel. Each cell loaded its own, and they give different results for equal inputs.".to_owned();
            explanation.next = vec![super::library::NEXT.to_owned()];
        }
    }
}

fn miscompiles(shown: Shown) -> Vec<Finding> {
    let Shown::Findings(all) = shown else { return Vec::new() };
    all.into_iter().filter(|it| it.cause == Cause::Miscompile).collect()
}

/// Such as ``"`arg2`: 120 of 4096 elements, by up to 1 ULP"``.
fn extent(finding: &Finding) -> String {
    let widest = finding.groups.iter().flat_map(|it| &it.differences).max_by_key(|it| it.differing);
    let told = widest.map(
        |Difference { output, differing, elements, element, max_ulp, max_abs, .. }| {
            let size = match element.is_float() {
                true if *max_ulp < 1 << 12 => format!(", by up to {max_ulp} ULP"),
                true => format!(", by up to {max_abs:.1e}"),
                false => String::new(),
            };
            format!("`{output}`: {differing} of {elements} elements{size}")
        },
    );
    let accuracies = finding.groups.iter().filter_map(|it| Some((it.accuracy?.rms_ulp, &it.when)));
    let best = accuracies.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| {
        finding
            .groups
            .iter()
            .any(|it| it.accuracy.is_some_and(|it| it.rms_ulp > CLEARLY_WORSE * best.0))
    });
    told.unwrap_or_default()
        + &best.map_or(String::new(), |it| format!("; most accurate: {}", it.1))
}
