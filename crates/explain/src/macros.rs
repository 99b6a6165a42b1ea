//! Macros and flags that select other code.
//!
//! One build is given a macro's value from the other, and keeps its own flags, toolkit and target.
//! The macro is a cause only if the result then changes.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Arch, Cause, words::list};
use archsweep_ptx::{Constant, Extent, Initial};

use crate::{
    change::{Claims, Step, at_step},
    claim::{Claim, Notes},
    comparer::Comparer,
    flags::{
        Kind, {self},
    },
    setup::Setup,
    source::{Source, Word},
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

const ARCH: &str = "__CUDA_ARCH__";
const ARCH_HEADER: &str = "archsweep_arch.h";
const VALUES_HEADER: &str = "archsweep_macros.h";
/// Starts the name that takes a macro's place.
const HELD: &str = "archsweep_held_";
/// Starts the name of a variable that holds a macro's value as text.
const PROBE: &str = "archsweep_value_";
/// So many macros are tried one at a time, to name only those that matter.
const MOST_APART: usize = 6;
const NEXT: &str = "Compare the code that each build selects. If both are meant, give each a case of \
                    its own with its `expected` output.";

/// The value of each macro that is defined.
type Values = BTreeMap<String, String>;
/// Gives a setup the macros of one side of a step.
type Hold<'h> = dyn Fn(&Setup, usize) -> Setup + 'h;

/// A run whose result followed the macros.
struct Followed<'a> {
    /// Of the build that was given the other's macros.
    side: usize,
    held: Observation<'a>,
}

impl<'a> Step<'_, 'a> {
    /// Whether the change is one of macros or headers on the command line.
    pub fn names_source(&self) -> bool {
        self.change
            .flags
            .iter()
            .flatten()
            .any(|it| flags::kind(it) == Kind::Source && it.name != "std")
    }

    /// Such a flag does nothing but choose text, so it is its own experiment.
    pub fn by_flag(&self, notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
        let change = &self.change;
        if !self.names_source() || !change.is_only(Kind::Source) || !self.is_meant(notes)? {
            return Ok(None);
        }
        let names = change.flags.iter().flatten().filter(|it| ["D", "U"].contains(&&*it.name));
        let names = Vec::from_iter(names.filter_map(|it| it.value().split('=').next()));
        let summary =
            format!("{} selects other source, which gives another result.", change.text());
        let mut claim = Claim::new(Cause::OtherSource, notes, summary).then(NEXT);
        let source = Source::of(self.comparer.trials, &self.ends[0].setup);
        claim.line = source.only_line(|word| names.contains(&word.text));
        Ok(Some(claim))
    }

    /// For the macros that the compiler or its headers define, such as `__CUDACC_DEBUG__`.
    pub fn by_macros(&self, notes: &mut Notes) -> Claims<'a> {
        let trials = self.comparer.trials;
        let Some(ends) = self.witnesses().filter(|_| !self.names_source()) else {
            return Ok(Vec::new());
        };
        let source = Source::of(trials, &ends[0].setup);
        let mut names = foreign(&source);
        if names.is_empty() || self.change.is_behind_ptx() || has(&ends[0].setup, VALUES_HEADER) {
            return Ok(Vec::new());
        }
        let [Some(a), Some(b)] =
            trials::both(ends.each_ref().map(|it| values(trials, it, &names, notes)))?
        else {
            notes.lack(
                "Check by hand whether the builds differ in the macros that the source uses.",
            );
            return Ok(Vec::new());
        };
        names.retain(|name| a.get(*name) != b.get(*name));
        let values = [a, b];
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let hold = |setup: &Setup, side: usize| with_values(trials, setup, &names, &values[side]);
        let Some(followed) = self.follows(ends, &list(&names, MOST_APART), &hold, notes)? else {
            return Ok(Vec::new());
        };
        if !self.is_meant(notes)? {
            return Ok(Vec::new());
        }

        let (own, theirs) = (&ends[followed.side], &values[1 - followed.side]);
        let apart = names.iter().filter(|_| (2..=MOST_APART).contains(&names.len()));
        let runs = trials::all(
            apart.map(|&it| trials.run(&with_values(trials, &own.setup, &[it], theirs))),
        )?;
        notes.used(&Vec::from_iter(&runs));
        let guilty = names.iter().zip(&runs).filter(|it| self.comparer.differ(it.1, own));
        let guilty = Vec::from_iter(guilty.map(|it| *it.0));
        let guilty = if guilty.is_empty() { &names } else { &guilty };

        let (what, named) = (self.change.text(), list(guilty, MOST_APART));
        let summary = format!("{what} changes {named}, by which the source selects other code.");
        let cause = if self.change.target { Cause::ArchPath } else { Cause::OtherSource };
        let mut claim = Claim::new(cause, notes, summary).then(NEXT);
        claim.line = source.only_line(|word| guilty.contains(&word.text));
        self.with_the_rest(claim, ends, followed, &hold, notes)
    }

    /// `__CUDA_ARCH__` is set for the toolkit's headers too, since they have paths of their own.
    pub fn arch_path(&self, notes: &mut Notes) -> Claims<'a> {
        let change = &self.change;
        if !change.target || change.toolkit || change.has_flags() {
            return Ok(Vec::new());
        }
        let Some(ends) = self.witnesses().filter(|it| it[0].setup.is_from_source()) else {
            return Ok(Vec::new());
        };
        if has(&ends[0].setup, ARCH_HEADER) {
            return Ok(Vec::new());
        }
        let is_plain = self.references.iter().all(|it| it.outcome.hazards.is_empty());
        if is_plain && self.references_differ() {
            notes.add(&[], "both PTX on the CPU", self.comparer.tell(&ends[0], &ends[1]));
        } else {
            let is_steady = self.references_differ()
                || (self.is_in_order() && matches!(self.sides_with_hazards(notes)?, 0 | 2));
            if change.class
                || !is_steady
                || !self.survives("-G", |it| it.with_flags(&["-G"]), notes)?
            {
                return Ok(Vec::new());
            }
        }
        let [Some(from), Some(to)] = ends.each_ref().map(|end| target(&end.setup)) else {
            notes.lack("Name the targets in `matrix.targets`, to test for paths of __CUDA_ARCH__.");
            return Ok(Vec::new());
        };
        let hold = |setup: &Setup, side: usize| {
            let value = [from, to][side].capability.number();
            let mut text = format!("#undef {ARCH}\n#define {ARCH} {value}0\n");
            // Inside a program, the host's code is compiled with it too.
            if self.comparer.trials.adapt.is_some() {
                text = format!("#ifdef {ARCH}\n{text}#endif\n");
            }
            setup.with_header(ARCH_HEADER, text)
        };
        let Some(followed) = self.follows(ends, ARCH, &hold, notes)? else {
            return Ok(Vec::new());
        };
        notes.rule_out(&[Cause::HardwareArithmetic]);
        let summary = format!(
            "The source takes one path for {from} and another for {to}, and they give different results."
        );
        let mut claim = Claim::new(Cause::ArchPath, notes, summary).then(
            "Compare the branches that __CUDA_ARCH__ selects, in the kernel and in its headers.",
        );
        claim.line =
            Source::of(self.comparer.trials, &ends[0].setup).only_line(|it| it.text == ARCH);
        self.with_the_rest(claim, ends, followed, &hold, notes)
    }

    /// The newer build is tried first, since it can mostly compile the older one's code.
    fn follows(
        &self,
        ends: &[Observation<'a>; 2],
        macros: &str,
        hold: &Hold,
        notes: &mut Notes,
    ) -> Wait<Option<Followed<'a>>> {
        let (comparer, names) = (self.comparer, self.change.names());
        for side in [1, 0] {
            let held = comparer.trials.run(&hold(&ends[side].setup, 1 - side))?;
            let (own, other) = (&names[side], &names[1 - side]);
            let observed = match comparer.agree(&held, &ends[1 - side]) {
                true => format!("the `{}` of {other}", comparer.name),
                false => comparer.tell(&held, &ends[side]),
            };
            notes.add(&[&held], format!("{own}, but {macros} as for {other}"), observed);
            if comparer.value(&held).is_some() {
                return Ok(comparer.differ(&held, &ends[side]).then_some(Followed { side, held }));
            }
        }
        notes.lack(format!("Compare by hand the code that {macros} selects in each build."));
        Ok(None)
    }

    /// Adds the causes of what still differs when both builds have the same macros.
    fn with_the_rest(
        &self,
        claim: Claim<'a>,
        ends: &[Observation<'a>; 2],
        Followed { side, held }: Followed<'a>,
        hold: &Hold,
        notes: &Notes,
    ) -> Claims<'a> {
        let (other, mut claims) = (1 - side, vec![claim]);
        if self.comparer.differ(&held, &ends[other]) {
            let mut alike = [self.comparer.trials.run(&hold(&ends[other].setup, other))?, held];
            alike.rotate_left(other);
            let rest = at_step(self.comparer, alike, notes)?;
            claims.extend(rest.into_iter().filter(|it| it.cause != Cause::Unknown));
        }
        Ok(claims)
    }
}

fn has(setup: &Setup, header: &str) -> bool {
    setup.build.flags.iter().any(|flag| flag.ends_with(header))
}

/// The architecture that the front end sees, which the flags name for a build `as_built`.
fn target(setup: &Setup) -> Option<Arch> {
    let flags = flags::parse(&setup.build.flags);
    let named = flags.iter().filter(|it| flags::kind(it) == Kind::Target);
    let named = named.flat_map(|it| it.value().split(['=', ','])).filter_map(|it| it.parse().ok());
    let mut all = Vec::from_iter(setup.build.arch.into_iter().chain(named).map(Arch::to_virtual));
    all.dedup();
    all.pop().filter(|_| all.is_empty())
}

/// The names that the source does not define, and that it tests or that look like a compiler's.
fn foreign<'t>(source: &'t Source) -> Vec<&'t str> {
    let (mut used, mut own, mut defining) = (BTreeSet::new(), BTreeSet::new(), None);
    for Word { text, directive, path, line, .. } in source.words() {
        if directive == Some("define") && defining.replace((path, line)) != Some((path, line)) {
            own.insert(text);
        }
        let is_upper = !text.contains(char::is_lowercase);
        let is_tested = directive.is_some_and(|it| it.starts_with("if") || it.starts_with("elif"));
        let is_reserved = text.starts_with("__") || text.ends_with("_VERSION");
        let is_of_language = text == "__cplusplus" || text.starts_with("__cpp_");
        if (is_tested && (is_upper || is_reserved)) || (is_upper && is_reserved) || is_of_language {
            used.insert(text);
        }
    }
    // These tell of their own place or time, or may not be tested at all.
    let is_special = |name: &str| {
        [ARCH, "__LINE__", "__FILE__", "__COUNTER__", "__DATE__", "__TIME__"].contains(&name)
            || name.starts_with("__VA_")
            || name.starts_with("__has_")
    };
    used.difference(&own).copied().filter(|name| !is_special(name)).collect()
}

/// Has the compiler write each macro's value into the PTX. `None` if it did not.
fn values(
    trials: &CaseTrials,
    end: &Observation,
    names: &[&str],
    notes: &mut Notes,
) -> Wait<Option<Values>> {
    let probe = Source::of(trials, &end.setup).extended(|unit| {
        let mut text = format!(
            "#define archsweep_quote(...) #__VA_ARGS__\n\
             #define archsweep_text(...) archsweep_quote(__VA_ARGS__)\n\
             __device__ char {PROBE}{unit}[] = \"\"\n"
        );
        for name in names {
            text += &format!("#ifdef {name}\n\"{name} \" archsweep_text({name}) \"\\n\"\n#endif\n");
        }
        text + "\"\\n\";\n"
    });
    // The link-time optimiser would drop a variable that no kernel reads.
    let linked = probe.without_flags(flags::is_link_time);
    let probe = if linked == probe { probe } else { linked.with_flags(&["-rdc=true"]) };
    let built = trials.build(&probe)?;
    notes.used(&[&built]);
    let mut values = None;
    for module in built.ptx().iter().filter_map(|&it| trials.text(it)) {
        let variables =
            archsweep_ptx::parse_to(&module, Extent::Declarations).unwrap_or_default().variables;
        for probe in variables.into_iter().filter(|it| it.name.contains(PROBE)) {
            let bytes = probe.initialiser.into_iter().flatten().filter_map(|(_, it)| match it {
                Initial::Constant(Constant::Integer(byte)) => Some(byte as u8),
                _ => None,
            });
            let text = String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned();
            let pairs = text.lines().filter_map(|it| it.split_once(' '));
            values.get_or_insert_with(Values::new).extend(pairs.map(|(a, b)| (a.into(), b.into())));
        }
    }
    Ok(values)
}

/// The user's own files see these values. The toolkit's headers need the true ones.
fn with_values(trials: &CaseTrials, setup: &Setup, names: &[&str], values: &Values) -> Setup {
    let defined = names.iter().filter_map(|&name| Some((name, values.get(name)?)));
    let header = defined.map(|(name, value)| format!("#define {HELD}{name} {value}\n"));
    let rename = |word: &Word| names.contains(&word.text).then(|| format!("{HELD}{}", word.text));
    let header = String::from_iter(header) + "\n";
    Source::of(trials, setup).edited(rename).with_header(VALUES_HEADER, header)
}
