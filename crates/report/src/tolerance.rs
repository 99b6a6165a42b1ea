//! The suite text that lets a rounding difference pass.
//!
//! Whether a tolerance is sound, and in which measure, takes the arrays to tell, so `explain` says
//! that among a finding's next steps. Its size and its place take the whole case, and are made here.

use archsweep_model::{
    Case, Cause, Difference, ElementType, Finding, Format, Origin, Run, Tolerance, gather,
};

use crate::steps::Step;

/// What follows an output's name in a proposal.
const PROPOSAL: &str = "` the line `tolerance = { ";
/// Groups are measured from the first, and so may lie twice as far from each other.
const ROOM: u64 = 2;

/// Where findings differ in it, the last of these is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Measure {
    Ulp,
    Relative,
    Absolute,
}

pub(crate) fn is_proposal(next: &str) -> bool {
    next.contains(PROPOSAL)
}

/// One for each place in the suite that must change. `all` are the findings of the case.
pub(crate) fn steps(run: &Run, case: &Case, finding: &Finding, all: &[&Finding]) -> Vec<Step> {
    let pastes = match finding.replayed {
        Some(_) => of_kernels(case, finding, all).map(|it| vec![it]),
        None => finding.outputs.iter().map(|it| of_output(case, finding, it, all)).collect(),
    };
    let words = run.results.suite.request.command.split(' ');
    let mut writers = words.filter_map(|word| match word {
        "run" => Some(""),
        "check" => Some(", which `check --save FILE` writes"),
        "canary" => Some(", which `canary --write DIR` writes"),
        _ => None,
    });
    let writer = writers.next().unwrap_or_default();
    let step = |(what, paste)| Step {
        text: format!(
            "If this much does not matter, allow twice what was measured. In the suite{writer}, {what}:"
        ),
        paste: Some(paste),
    };
    pastes.into_iter().flatten().map(step).collect()
}

/// What to do with the text, and the text.
fn of_output(
    case: &Case,
    finding: &Finding,
    name: &str,
    all: &[&Finding],
) -> Option<(String, String)> {
    proposed(finding, name)?;
    let is_party = |it: &&Finding| it.replayed.is_none() && measured(it, name).next().is_some();
    let needed = covering(&Vec::from_iter(all.iter().copied().filter(is_party)), name)?;
    let declared = case.program().map_or(&[][..], |it| &it.invocation.outputs);
    let present = match declared.iter().find(|it| it.name == name) {
        Some(output) => output.tolerance,
        None => case.output_buffers().into_iter().find(|it| it.0 == name)?.1.output?.tolerance,
    };
    let key = spelled(wider(present.unwrap_or_default(), needed));
    Some(match declared {
        _ if present.is_some() => (format!("replace the tolerance of `{name}` with this"), key),
        // A program that names no output has this one, and no table to add a key to.
        [only]
            if (name, &only.origin) == ("stdout", &Origin::Stdout)
                && only.format == Format::Text(<_>::default())
                && only.expected.is_none()
                && !only.allow_nan =>
        {
            let outputs = format!("outputs = [{{ name = \"stdout\", {key} }}]");
            ("make this the program's `outputs`".to_owned(), outputs)
        }
        _ => (format!("add this to the keys of `{name}`"), key),
    })
}

/// One tolerance holds for all the floats of all a program's kernels.
fn of_kernels(case: &Case, finding: &Finding, all: &[&Finding]) -> Option<(String, String)> {
    finding.outputs.iter().try_for_each(|it| proposed(finding, it).map(drop))?;
    let present = case.program()?.invocation.kernels.as_ref()?.tolerance?;
    let buffers = all.iter().filter(|it| it.own_kernel().is_some()).flat_map(|&own| {
        let floats = differences(own).filter(|it| it.element.is_float());
        let names = gather(floats.map(|it| (&it.output, ())));
        names.into_iter().map(move |(name, _)| ((&own.kernel, name), own))
    });
    let whole = gather(buffers)
        .into_iter()
        .try_fold(present, |sum, ((_, name), own)| Some(wider(sum, covering(&own, name)?)))?;
    Some(("replace the tolerance of the program's `kernels` with this".to_owned(), spelled(whole)))
}

fn differences(finding: &Finding) -> impl Iterator<Item = &Difference> {
    finding.groups.iter().flat_map(|it| &it.differences)
}

fn measured<'a>(finding: &'a Finding, name: &str) -> impl Iterator<Item = &'a Difference> {
    differences(finding).filter(move |it| it.output == name)
}

/// `None` unless rounding was shown to account for all that differs in this output.
fn proposed(finding: &Finding, name: &str) -> Option<Measure> {
    let is_rounding = finding.cause.is_rounding() || finding.cause == Cause::FrontEnd;
    let next = &finding.explanation.as_ref().filter(|_| is_rounding)?.next;
    let opening = format!("`{name}{PROPOSAL}");
    match next.iter().find_map(|it| it.split_once(&opening))?.1.split(' ').next()? {
        "ulp" => Some(Measure::Ulp),
        "rel" => Some(Measure::Relative),
        "abs" => Some(Measure::Absolute),
        _ => None,
    }
}

/// Two cells may be apart by all these findings at once, so their distances add up. `None` if one
/// is not rounding, which the tolerance could hide, or if a suite would refuse so wide a one.
fn covering(findings: &[&Finding], name: &str) -> Option<Tolerance> {
    let measures = findings.iter().map(|it| proposed(it, name)).collect::<Option<Vec<_>>>()?;
    let sum = |of: fn(&Difference) -> f64| {
        let widest = findings.iter().map(|it| measured(it, name).map(of).fold(0.0, f64::max));
        ROOM as f64 * widest.sum::<f64>()
    };
    let (most_ulp, most_abs) = match measured(findings.first()?, name).next()?.element {
        ElementType::Bf16 => (16 << 7, 1e30),
        ElementType::F16 => (16 << 10, 32768.0),
        _ => (16 << 23, 1e30),
    };
    let none = Tolerance::default();
    match measures.into_iter().max()? {
        Measure::Ulp => Some(sum(|it| it.max_ulp as f64) as u64)
            .filter(|&it| it < most_ulp)
            .map(|it| Tolerance { ulp: Some(it), ..none }),
        Measure::Relative => Some(rounded_up(sum(|it| it.max_rel)))
            .filter(|&it| it < 1.0)
            .map(|it| Tolerance { rel: Some(it), ..none }),
        Measure::Absolute => Some(rounded_up(sum(|it| it.max_abs)))
            .filter(|&it| it < most_abs)
            .map(|it| Tolerance { abs: Some(it), ..none }),
    }
}

/// To two digits.
fn rounded_up(number: f64) -> f64 {
    let nearest = |it: f64| format!("{it:.1e}").parse().unwrap_or(it);
    Some(nearest(number)).filter(|&it| it >= number).unwrap_or(nearest(number * 1.05))
}

/// What the suite allows already must stay allowed.
fn wider(a: Tolerance, b: Tolerance) -> Tolerance {
    let most = |a: Option<f64>, b| a.into_iter().chain(b).reduce(f64::max);
    Tolerance { ulp: a.ulp.max(b.ulp), abs: most(a.abs, b.abs), rel: most(a.rel, b.rel) }
}

fn spelled(Tolerance { ulp, abs, rel }: Tolerance) -> String {
    let bounds = [
        ulp.map(|it| format!("ulp = {it}")),
        abs.map(|it| format!("abs = {it:e}")),
        rel.map(|it| format!("rel = {it:e}")),
    ];
    format!("tolerance = {{ {} }}", Vec::from_iter(bounds.into_iter().flatten()).join(", "))
}
