//! One short block for each finding.

use std::collections::HashMap;

use archsweep_model::{
    Accuracy, Axis, Basis, Cause, Difference, Finding, Group, GroupVerdict, Plan, Sample, Status,
    Symptom,
};
use console::Style;

use crate::{
    causes,
    overview::{Entry, Overview},
    page::Page,
    reference,
    steps::Step,
    words::{
        count, list, spaced, {self},
    },
};

const MOST_BLOCKS: usize = 25;
/// Findings past `MOST_BLOCKS` that still get their headline.
const MOST_HEADLINES: usize = 50;
const MOST_GROUPS: usize = 6;
const MOST_OUTPUTS: usize = 3;
const MOST_MESSAGES: usize = 3;
const MOST_MESSAGE_LINES: usize = 20;
const DETAIL: &str = "       ";

/// For each compiler's text already printed, the case that it was printed for.
type Printed<'a> = HashMap<&'a str, &'a str>;

pub(crate) fn write(page: &mut Page, overview: &Overview) {
    let (plan, mut printed) = (&overview.run.results.plan, Printed::new());
    // Those that are known or waived get a line each, under the baseline or their waiver.
    let families = causes::by_root(overview.findings.iter().filter(|it| it.finding.fails()));
    let (in_full, rest) = families.split_at(families.len().min(MOST_BLOCKS));
    for family in in_full {
        block(page, plan, family[0], &mut printed);
        causes::write_kin(page, family, headline);
    }
    let rest = rest.concat();
    if !rest.is_empty() {
        page.heading(format!("{}, in full with --json", count(rest.len(), "more finding")));
        for Entry { finding, .. } in rest.iter().take(MOST_HEADLINES) {
            page.line(format!("  {}; cause: {}", headline(finding), spaced(finding.cause)));
        }
        page.more("  ", rest.len(), MOST_HEADLINES, "finding");
    }
}

/// The finding as the terminal shows it in full, for another format to quote.
pub(crate) fn quoted(plan: &Plan, entry: &Entry) -> String {
    Page::plain(|page| block(page, plan, entry, &mut Printed::new()))
}

fn block<'a>(page: &mut Page, plan: &Plan, entry: &Entry<'a>, printed: &mut Printed<'a>) {
    let finding = entry.finding;
    page.heading(headline(finding));
    finding.new_because.iter().for_each(|why| page.line(format!("  New: {why}.")));
    let mut groups: Vec<_> = finding.groups.iter().collect();
    // Where the list is cut, the groups that are known to be wrong must be on it.
    if groups.len() > MOST_GROUPS {
        groups.sort_by_key(|group| group.verdict != GroupVerdict::Wrong);
    }
    for (letter, group) in ('A'..).zip(groups).take(MOST_GROUPS) {
        let (cells, state) = (reference::cells(plan, &group.cells), state(finding, group));
        let style = match group.verdict {
            GroupVerdict::Right => Style::new().green(),
            GroupVerdict::Wrong => Style::new().red(),
            GroupVerdict::Unknown => Style::new(),
        };
        page.styled(style, format!("  {letter}  {} ({cells}{state})", group.when));
        for difference in group.differences.iter().take(MOST_OUTPUTS) {
            let lines = distance(difference, entry.is_printed(&difference.output));
            lines.iter().for_each(|it| page.line(format!("{DETAIL}{it}")));
        }
        page.more(DETAIL, group.differences.len(), MOST_OUTPUTS, "output");
        group.accuracy.map(accuracy).into_iter().for_each(|it| page.line(format!("{DETAIL}{it}")));
        messages(page, &finding.case, group, printed);
    }
    page.more("  ", finding.groups.len(), MOST_GROUPS, "group");

    if !finding.confounded.is_empty() {
        let axes = list(finding.confounded.iter().map(spaced), usize::MAX);
        page.line(format!("  This run cannot tell {axes} apart: they change together."));
    }
    finding.reduced.iter().for_each(|it| crate::hunt::write(page, it));
    causes::write(page, finding);
    for Step { text, paste } in &entry.steps {
        match paste {
            None => page.line(format!("  Next: {text}")),
            // A waiver has several lines, which would crowd out the findings.
            Some(paste) if paste.contains('\n') => {}
            Some(paste) => page.line(format!("  Next: {text} {paste}")),
        }
    }
}

pub(crate) fn headline(finding: &Finding) -> String {
    format!("{}: {}{}", finding.case, seen(finding), if finding.waived { " (waived)" } else { "" })
}

pub(crate) fn seen(finding: &Finding) -> String {
    let Some(kernel) = finding.own_kernel() else { return symptom(finding) };
    let launch =
        String::from_iter(finding.replayed.iter().map(|it| format!(", launch {}", it.number)));
    format!(
        "kernel `{}`{launch}: {}",
        archsweep_model::words::short_name(kernel),
        symptom(finding).trim_start()
    )
}

fn symptom(finding: &Finding) -> String {
    let outputs = list(finding.outputs.iter().map(|name| format!("`{name}`")), MOST_OUTPUTS);
    let verb = |one: &str, many: &str| {
        format!("{outputs} {}", if finding.outputs.len() <= 1 { one } else { many })
    };
    let left_baseline = finding.axes == [Axis::Baseline];
    let what = match finding.symptom {
        Symptom::Differs if left_baseline => {
            verb("differs from the baseline", "differ from the baseline")
        }
        Symptom::Differs => verb("differs", "differ"),
        Symptom::Unexpected => verb("is not as expected", "are not as expected"),
        Symptom::Varies => verb("is flaky: repeats differ", "are flaky: repeats differ"),
        Symptom::Unwritten => verb("has unwritten elements", "have unwritten elements"),
        Symptom::Unreadable => format!("{outputs} could not be compared, and digests differ"),
        Symptom::Exceeds => "crosses a limit".to_owned(),
        Symptom::StrayDebug => "has a stray -G".to_owned(),
        Symptom::Overruns => "fault: writes outside a buffer".to_owned(),
        Symptom::Hazard => match finding.cause {
            Cause::Race => "has a race",
            Cause::Uninitialised => "uses an uninitialised value",
            Cause::OutOfBounds => "reaches outside a buffer",
            _ => "has a hazard",
        }
        .to_owned(),
        Symptom::Fails => match finding.groups.iter().find_map(|group| group.status) {
            Some(Status::BuildFailed) => "does not build",
            Some(Status::LaunchFailed) => "does not launch",
            Some(Status::Timeout) => "times out",
            Some(Status::Unsupported) => "is no longer supported",
            _ => "faults",
        }
        .to_owned(),
    };
    let axes = list(finding.axes.iter().map(spaced), usize::MAX);
    let place = match finding.symptom {
        Symptom::Varies => String::new(),
        _ if axes.is_empty() || left_baseline => String::new(),
        Symptom::Differs | Symptom::Unreadable => format!(" by {axes}"),
        _ => format!(", depending on {axes}"),
    };
    format!("{what}{place}")
}

pub(crate) fn state(finding: &Finding, group: &Group) -> String {
    let affected = !group.messages.is_empty() || !group.differences.is_empty();
    let state = match (group.status, finding.symptom) {
        (Some(status), _) => Some(spaced(status)),
        (None, Symptom::Varies) => Some(if affected { "flaky" } else { "stable" }.to_owned()),
        (None, Symptom::Fails | Symptom::Overruns | Symptom::Unwritten | Symptom::Hazard)
            if !affected =>
        {
            Some("not affected".to_owned())
        }
        (None, Symptom::Exceeds) if !affected => Some("within the limit".to_owned()),
        _ => None,
    };
    let verdict = (group.verdict != GroupVerdict::Unknown).then(|| group.verdict.to_string());
    state.into_iter().chain(verdict).map(|word| format!(", {word}")).collect()
}

pub(crate) fn accuracy(Accuracy { max_ulp, rms_ulp, .. }: Accuracy) -> String {
    let (max, rms) = (ulp(max_ulp), ulp(rms_ulp));
    format!("against higher precision: up to {max} ULP, {rms} as a root mean square")
}

pub(crate) fn ulp(distance: f64) -> String {
    if distance < 1e4 { format!("{distance:.2}") } else { format!("{distance:.1e}") }
}

/// One line or two. Printed numbers were read as doubles, whose ULP says nothing about them.
pub(crate) fn distance(difference: &Difference, is_printed: bool) -> Vec<String> {
    let Difference { output, elements, differing, beyond_tolerance, .. } = difference;
    let (from, other) = match difference.basis {
        Basis::Expected => ("from the expected output", "expected"),
        Basis::FirstGroup => ("from A", "A has"),
        Basis::Counterpart => ("from its counterpart", "which has"),
        Basis::Baseline => ("from the baseline", "it had"),
        Basis::Repeat => ("between two repeats", "the other has"),
    };
    let Some(first) = &difference.first else {
        return vec![format!("`{output}` differs {from} only in the bits of its NaNs")];
    };
    let beyond = match beyond_tolerance {
        0 => ", all within tolerance".to_owned(),
        beyond if beyond < differing => format!(", {beyond} beyond tolerance"),
        _ => String::new(),
    };
    let Sample { index, value, basis_value } = first;
    let (noun, place) = match is_printed {
        true => ("printed numbers", format!("in `{output}`, one")),
        false => ("elements", format!("{output}[{index}]")),
    };
    let extent = format!(
        "{differing} of {elements} {noun} differ {from}{beyond}; {place} is {value}, {other} {basis_value}"
    );

    let Difference { max_ulp, max_abs, max_rel, .. } = difference;
    let largest = match difference.element.is_float() {
        true if is_printed => format!("up to {max_abs:.2e} absolute, {max_rel:.2e} relative"),
        true => format!("up to {max_ulp} ULP, {max_abs:.2e} absolute, {max_rel:.2e} relative"),
        false => format!("by up to {max_ulp}"),
    };
    let special = [
        (difference.nan, "NaN on one side"),
        (difference.infinity, "infinite"),
        (difference.signed_zero, "in the sign of zero only"),
    ];
    let special = special.into_iter().filter(|it| it.0 > 0).map(|(n, what)| format!("{n} {what}"));
    let parts: Vec<_> = (*max_ulp > 0).then_some(largest).into_iter().chain(special).collect();
    vec![extent, parts.join("; ")]
}

fn messages<'a>(page: &mut Page, case: &'a str, group: &'a Group, printed: &mut Printed<'a>) {
    // Each toolkit words one compile error in its own way, and one wording is enough.
    let is_build = group.status == Some(Status::BuildFailed);
    let most = if is_build { 1 } else { MOST_MESSAGES };
    for message in group.messages.iter().take(most) {
        if is_build && let Some(earlier) = printed.get(&**message) {
            page.line(format!("{DETAIL}the same error as in {earlier}"));
            continue;
        }
        printed.insert(message, case);
        for line in words::excerpt(message, MOST_MESSAGE_LINES) {
            page.line(format!("{DETAIL}{line}"));
        }
    }
    page.more(DETAIL, group.messages.len(), most, "message");
}
