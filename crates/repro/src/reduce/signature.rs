//! What a trial shows, without the particulars that reducing is free to change.

use std::collections::BTreeSet;

use archsweep_compare::differing_elements;
use archsweep_model::{Buffer, Digest, HazardKind, Launch, Outcome, Status};
use archsweep_store::Blobs;

use super::trial::Trial;
use crate::{ReproError, Side, Sign, read};

/// Warnings of undefined behaviour that can vanish from the PTX, where no executor would see it.
const DOUBTS: [&str; 10] = [
    "before its value is set",
    "missing return statement",
    "should return a value",
    "shift count",
    "division by zero",
    "is zero",
    "out of range",
    "outside of underlying object",
    "to local variable",
    "to local temporary",
];

/// Each list has the actual side and then the control, if there is one.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Signature {
    reference: Vec<Conduct>,
    references_differ: bool,
    /// Empty until the GPU has run.
    main: Vec<Conduct>,
    mains_differ: bool,
    contradictions: Vec<Option<bool>>,
}

#[derive(Debug, Clone, PartialEq)]
struct Conduct {
    status: Status,
    /// The reason's words without its numbers, so that one error does not turn into another.
    failure: String,
    overruns: bool,
    unwritten: bool,
    varies: bool,
    hazards: BTreeSet<HazardKind>,
    doubts: BTreeSet<&'static str>,
    exact: bool,
}

pub(super) struct Observer<'a> {
    pub launch: &'a Launch,
    pub compared: &'a [String],
    pub sign: Sign,
    pub blobs: &'a Blobs,
}

impl Observer<'_> {
    pub fn signature(&self, trial: &Trial) -> Result<Signature, ReproError> {
        let conducts =
            |sides: &[Side]| sides.iter().map(|it| self.conduct(it)).collect::<Result<_, _>>();
        let differ = |sides: &[Side]| match sides {
            [actual, control] => self.differ(&actual.outcome, &control.outcome),
            _ => Ok(false),
        };
        let contradiction = |(main, reference): (&Side, &Side)| {
            let can_judge = !main.is_reference()
                && reference.outcome.exact() == Some(true)
                && reference.outcome.hazards.is_empty();
            can_judge.then(|| self.differ(&main.outcome, &reference.outcome)).transpose()
        };
        Ok(Signature {
            reference: conducts(&trial.reference)?,
            references_differ: differ(&trial.reference)?,
            main: conducts(&trial.mains)?,
            mains_differ: differ(&trial.mains)?,
            contradictions: trial
                .mains
                .iter()
                .zip(&trial.reference)
                .map(contradiction)
                .collect::<Result<_, _>>()?,
        })
    }

    fn outputs(&self) -> impl Iterator<Item = (usize, Buffer)> {
        let outputs = self.launch.outputs().into_iter().enumerate();
        outputs.filter(|(_, it)| self.compared.contains(&it.0)).map(|(place, it)| (place, it.1))
    }

    /// Whether any of the arrays that `pick` takes from an output's place differs from the first.
    fn any_differ(&self, pick: impl Fn(usize) -> Vec<Digest>) -> Result<bool, ReproError> {
        for (place, buffer) in self.outputs() {
            let digests = pick(place);
            for &other in digests.iter().filter(|it| **it != digests[0]) {
                if differing_elements(
                    &buffer,
                    &read(self.blobs, other)?,
                    &read(self.blobs, digests[0])?,
                ) > 0
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn differ(&self, a: &Outcome, b: &Outcome) -> Result<bool, ReproError> {
        let first = |it: &Outcome, place: usize| it.outputs.get(place)?.digests.first().copied();
        let pick = |place| [a, b].into_iter().filter_map(|it| first(it, place)).collect();
        Ok(self.sign == Sign::Difference && self.any_differ(pick)?)
    }

    fn conduct(&self, side: &Side) -> Result<Conduct, ReproError> {
        let outcome = &side.outcome;
        let log = side.artifact.as_ref().map_or("", |it| &it.log.text);
        let repeats = |place: usize| outcome.outputs.get(place).map(|it| it.digests.clone());
        Ok(Conduct {
            status: outcome.status,
            failure: if outcome.hazards.is_empty() && outcome.kernel().overruns.is_empty() {
                gist(outcome.reason.as_deref().unwrap_or_default())
            } else {
                String::new()
            },
            overruns: !outcome.kernel().overruns.is_empty(),
            unwritten: outcome.outputs.iter().any(|it| it.unwritten.is_some()),
            varies: self.any_differ(|place| repeats(place).unwrap_or_default())?,
            hazards: outcome.hazards.iter().map(|it| it.kind).collect(),
            doubts: DOUBTS.into_iter().filter(|it| log.contains(it)).collect(),
            exact: outcome.exact() == Some(true),
        })
    }
}

/// The first error, without its place and its numbers.
fn gist(reason: &str) -> String {
    let error = reason.lines().find_map(|line| Some(line.split_once("error")?.1));
    let words = error.or(reason.lines().next()).unwrap_or_default().split_whitespace();
    Vec::from_iter(words.filter(|it| !it.contains(|it: char| it.is_ascii_digit()))).join(" ")
}

impl Conduct {
    /// Doubts and mere notes may go, and an open result may become exact. Nothing may be added.
    fn keeps(&self, wanted: &Self) -> bool {
        let mut gone = wanted.hazards.difference(&self.hazards);
        self.hazards.is_subset(&wanted.hazards)
            && gone.all(|it| !it.is_finding())
            && self.doubts.is_subset(&wanted.doubts)
            && self.exact >= wanted.exact
            && (self.status, &self.failure) == (wanted.status, &wanted.failure)
            && [self.overruns, self.unwritten, self.varies]
                == [wanted.overruns, wanted.unwritten, wanted.varies]
    }
}

impl Signature {
    /// Whether this is still the wanted problem, as far as the trial has come.
    pub fn keeps(&self, wanted: &Self) -> bool {
        let all =
            |ours: &[Conduct], theirs: &[Conduct]| ours.iter().zip(theirs).all(|(a, b)| a.keeps(b));
        let mut judged = self.contradictions.iter().zip(&wanted.contradictions);
        all(&self.reference, &wanted.reference)
            && self.references_differ == wanted.references_differ
            && all(&self.main, &wanted.main)
            && (self.main.is_empty() || self.mains_differ == wanted.mains_differ)
            && judged.all(|(ours, theirs)| theirs.is_none() || ours == theirs)
    }

    /// Whether a side's GPU contradicts an exact, hazard-free reference run, if it has both.
    pub fn contradicts_reference(&self, side: usize) -> Option<bool> {
        self.contradictions.get(side).copied().flatten()
    }

    pub fn shows(&self, sign: Sign) -> bool {
        let (actual, reference) = (&self.main[0], &self.reference[0]);
        match sign {
            Sign::Difference => self.mains_differ || self.contradicts_reference(0) == Some(true),
            Sign::Variation => actual.varies,
            Sign::Overrun => actual.overruns,
            Sign::Unwritten => actual.unwritten,
            Sign::Failure(status) => actual.status == status,
            Sign::Hazard => !reference.hazards.is_empty() || reference.status == Status::Fault,
        }
    }

    /// Noise would pass for a difference in any candidate.
    pub fn is_noisy(&self, sign: Sign) -> bool {
        sign == Sign::Difference && self.main.iter().any(|it| it.varies)
    }
}
