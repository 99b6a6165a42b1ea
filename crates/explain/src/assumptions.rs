//! What a source takes for granted and the PTX no longer shows: that its `__restrict__` pointers
//! are the only way to their data, and the sign of plain `char`.

use archsweep_model::{Cause, SourceLine};

use crate::{
    change::Step,
    claim::{Claim, Notes},
    comparer::{Comparer, OutputComparer},
    hazards, reach,
    setup::Setup,
    source::{Source, Word},
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

/// So many lines are edited one at a time, to find the one that matters.
const MOST_APART: usize = 8;

/// An edit of the source that does away with one assumption.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edit {
    NoRestrict,
    SignedChar,
    UnsignedChar,
}

impl Edit {
    fn text(self) -> &'static str {
        match self {
            Self::NoRestrict => "without __restrict__",
            Self::SignedChar => "with `signed char` for plain `char`",
            Self::UnsignedChar => "with `unsigned char` for plain `char`",
        }
    }

    fn replacement(self, word: &Word) -> Option<&'static str> {
        if word.directive.is_some_and(|it| it != "define") {
            return None;
        }
        let has_sign = word.neighbours.iter().any(|it| ["signed", "unsigned"].contains(it));
        let is_plain_char = word.text == "char" && !has_sign;
        match self {
            Self::NoRestrict => ["__restrict__", "__restrict"].contains(&word.text).then_some(""),
            Self::SignedChar => is_plain_char.then_some("signed char"),
            Self::UnsignedChar => is_plain_char.then_some("unsigned char"),
        }
    }

    fn lines(self, trials: &CaseTrials, setup: &Setup) -> Vec<SourceLine> {
        Source::of(trials, setup).lines(|word| self.replacement(word).is_some())
    }

    /// On one line, or on all.
    fn apply(self, trials: &CaseTrials, setup: &Setup, line: Option<&SourceLine>) -> Setup {
        let source = Source::of(trials, setup);
        let edited = source.edited(|word| {
            let new = self.replacement(word)?;
            line.is_none_or(|it| *it == source.line_of(word)).then(|| new.to_owned())
        });
        // This flag makes the same promise for every pointer that the kernel is given.
        edited.without_flags(|flag| self == Self::NoRestrict && flag.name == "restrict")
    }

    /// Makes the edit in each of `runs`, and claims its cause if that `settles` what was wrong.
    pub fn try_on<'a>(
        self,
        trials: &CaseTrials<'a>,
        runs: &[Observation<'a>],
        settles: &Settles<'_, 'a>,
        notes: &mut Notes,
    ) -> Wait<Option<Claim<'a>>> {
        if runs.iter().all(|run| self.apply(trials, &run.setup, None) == run.setup) {
            return Ok(None);
        }
        let try_at = |line: Option<&SourceLine>, notes: &mut Notes| {
            let setups = runs.iter().map(|run| self.apply(trials, &run.setup, line));
            let edited = trials::all(setups.map(|setup| trials.run(&setup)))?;
            let (is_settled, observed) = settles(&edited);
            notes.used(&Vec::from_iter(&edited));
            if line.is_none() || is_settled {
                let who = if runs.len() > 1 { "both" } else { "the same" };
                let place = line.map(|it| format!(" at {it} alone")).unwrap_or_default();
                notes.add(&[], format!("{who} {}{place}", self.text()), observed);
            }
            Ok((is_settled, edited.iter().all(|it| it.artifact.is_some())))
        };
        let (mut is_settled, builds) = try_at(None, notes)?;
        let mut lines = self.lines(trials, &runs[0].setup);
        // One line may not take the edit, as where a `char` pointer is given a string.
        if (is_settled || !builds) && (2..=MOST_APART).contains(&lines.len()) {
            let mut alone =
                trials::all(lines.iter().map(|line| try_at(Some(line), notes)))?.into_iter();
            lines.retain(|_| alone.next().is_some_and(|it| it.0));
            is_settled |= !lines.is_empty();
        }
        let line = lines.pop().filter(|_| lines.is_empty());
        Ok(is_settled.then(|| Claim { line, ..self.claim(notes) }))
    }

    fn claim<'a>(self, notes: &Notes) -> Claim<'a> {
        let (cause, summary, next) = match self {
            Self::NoRestrict => (
                Cause::UndefinedBehaviour,
                "A pointer is marked __restrict__, but another pointer or thread changes its data, so the compiler may keep or move values that are out of date.",
                "Remove __restrict__ from pointers to data that other threads or pointers write.",
            ),
            Self::SignedChar | Self::UnsignedChar => (
                Cause::FrontEnd,
                "The result depends on the signedness of plain `char`, which is signed on x86 hosts and unsigned on Arm and POWER.",
                "Write `signed char` or `unsigned char` wherever a `char` holds a number.",
            ),
        };
        let workaround = Some(format!("The difference is gone {}.", self.text()));
        Claim { workaround, ..Claim::new(cause, notes, summary).then(next) }
    }
}

/// Whether edited runs no longer show the fault, and the words for what they show.
pub(super) type Settles<'s, 'a> = dyn Fn(&[Observation<'a>]) -> (bool, String) + 's;

impl<'a> Step<'_, 'a> {
    pub fn by_assumption(&self, notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
        let comparer = self.comparer;
        let Some(ends) = self.witnesses().filter(|_| !self.change.is_behind_ptx()) else {
            return Ok(None);
        };
        // An edit can hide a race, by changing the code around it.
        let agree = |runs: &[Observation<'a>]| {
            let is_clean = |run| is_clean(&reach::between(comparer, ends.each_ref(), run));
            (
                comparer.agree(&runs[0], &runs[1]) && runs.iter().all(is_clean),
                comparer.tell(&runs[0], &runs[1]),
            )
        };
        for edit in [Edit::NoRestrict, Edit::SignedChar] {
            if let Some(claim) = edit.try_on(comparer.trials, ends, &agree, notes)?
                && (self.references_differ() || self.is_meant(notes)?)
            {
                return Ok(Some(claim));
            }
        }
        Ok(None)
    }
}

/// For a run that misses the expected output, as every build does.
pub(super) fn towards_expected<'a>(
    comparer: &OutputComparer<'a>,
    run: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Option<Claim<'a>>> {
    let arrays = comparer.first(run).zip(comparer.expected());
    let is_right = |runs: &[Observation<'a>]| {
        let is_right = comparer.is_as_expected(&runs[0]);
        let observed = match comparer.value(&runs[0]) {
            None => comparer.tell(&runs[0], run),
            Some(_) => if is_right { "as expected" } else { "not as expected" }.to_owned(),
        };
        (is_right && is_clean(&reach::narrowed(comparer, arrays, [runs[0].clone()])[0]), observed)
    };
    for edit in [Edit::NoRestrict, Edit::SignedChar, Edit::UnsignedChar] {
        if let Some(claim) =
            edit.try_on(comparer.trials, std::slice::from_ref(run), &is_right, notes)?
        {
            return Ok(Some(claim));
        }
    }
    Ok(None)
}

fn is_clean(run: &Observation) -> bool {
    hazards::grave(run).next().is_none()
}
