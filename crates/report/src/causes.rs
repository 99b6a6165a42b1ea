//! A finding's cause on the terminal: the sentence, the experiments, the code and a workaround.

use std::collections::{HashMap, HashSet};

use archsweep_model::{
    Cause, CodeDifference, Explanation, Finding, GroupVerdict, Language, Symptom, list_lines,
};
use console::Style;

use crate::{
    overview::Entry,
    page::Page,
    words::{count, list, spaced},
};

const MOST_OBSERVATIONS: usize = 3;
const MOST_EXPERIMENTS: usize = 14;
const MOST_CODE_LINES: usize = 14;
const MOST_LINES: usize = 12;
const MOST_KIN: usize = 20;
const INDENT: &str = "    ";

/// Findings with one root together, in the order of the first of each.
pub(crate) fn by_root<'e, 'a>(
    entries: impl Iterator<Item = &'e Entry<'a>>,
) -> Vec<Vec<&'e Entry<'a>>> {
    let (mut families, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for entry in entries {
        let next = families.len();
        let place = root(entry.finding).map_or(next, |it| *places.entry(it).or_insert(next));
        if place == next {
            families.push(Vec::new());
        }
        families[place].push(entry);
    }
    families
}

fn root(finding: &Finding) -> Option<&str> {
    finding.explanation.as_ref()?.root.as_deref()
}

/// A line for each finding that shares its root with the first, which is shown in full.
pub(crate) fn write_kin(page: &mut Page, family: &[&Entry], headline: fn(&Finding) -> String) {
    let (Some(root), kin @ [_, ..]) = (root(family[0].finding), &family[1..]) else { return };
    let heading = format!("  {} with this root ({root}):", count(kin.len(), "more finding"));
    page.styled(Style::new().bold(), heading);
    for Entry { finding, .. } in kin.iter().take(MOST_KIN) {
        let differences = finding.groups.iter().flat_map(|group| &group.differences);
        let widest = differences.map(|it| it.max_abs).reduce(f64::max);
        let size = widest.map(|it| format!(", by up to {it:.2e}")).unwrap_or_default();
        let place = finding.line.as_ref().map(|it| format!(", at {it}")).unwrap_or_default();
        page.line(format!("{INDENT}{}{size}{place}", headline(finding)));
    }
    page.more(INDENT, kin.len(), MOST_KIN, "finding");
}

pub(crate) fn write(page: &mut Page, finding: &Finding) {
    let undecided = finding.groups.iter().all(|group| group.verdict == GroupVerdict::Unknown);
    let verdict = match finding.cause {
        Cause::Unknown if undecided && finding.symptom == Symptom::Differs => {
            "Cause unknown. Nothing shows which group is right.".to_owned()
        }
        Cause::Unknown => "Cause unknown.".to_owned(),
        cause => format!("Cause: {}.", spaced(cause)),
    };
    let place = match finding.explanation.as_ref().map(|it| &it.lines[..]) {
        Some(lines @ [_, ..]) => Some(format!("  At {}.", list_lines(lines, MOST_LINES))),
        _ => finding.line.as_ref().map(|at| format!("  At {at}.")),
    };
    let Some(explanation) = &finding.explanation else {
        for evidence in finding.evidence.iter().take(MOST_OBSERVATIONS) {
            page.line(format!("  {}: {}.", evidence.experiment, evidence.observed));
        }
        page.more("  ", finding.evidence.len(), MOST_OBSERVATIONS, "observation");
        place.into_iter().for_each(|line| page.line(line));
        return page.line(format!("  {verdict}"));
    };
    page.styled(Style::new().bold(), format!("  {verdict} {}", explanation.summary));
    place.into_iter().for_each(|line| page.line(line));
    if !finding.evidence.is_empty() {
        let rows = finding.evidence.iter().take(MOST_EXPERIMENTS);
        let rows = rows.map(|it| [it.experiment.clone(), it.observed.clone()]);
        page.indented_table(INDENT, ["EXPERIMENT", "OBSERVED"], rows);
        page.more(INDENT, finding.evidence.len(), MOST_EXPERIMENTS, "experiment");
    }
    shown_code(finding.cause, explanation).into_iter().for_each(|it| code(page, it));
    if finding.cause == Cause::Unknown && !explanation.ruled_out.is_empty() {
        let causes = list(explanation.ruled_out.iter().map(spaced), usize::MAX);
        page.line(format!("  Ruled out: {causes}."));
    }
    if let Some(workaround) = &explanation.workaround {
        page.line(format!("  Workaround: {workaround}"));
    }
}

/// The one difference that shows the cause, where the reader has to study the code. JSON has all.
fn shown_code(cause: Cause, explanation: &Explanation) -> Option<&CodeDifference> {
    let of = |language| explanation.code.iter().find(|it| it.language == language);
    match cause {
        Cause::Miscompile => of(Language::Sass),
        Cause::ArchPath | Cause::OtherSource | Cause::FrontEnd | Cause::Unknown => {
            of(Language::Ptx).or(of(Language::Sass))
        }
        _ => None,
    }
}

fn code(page: &mut Page, difference: &CodeDifference) {
    let CodeDifference { language, from, to, text } = difference;
    page.line(format!("  {} of {from} (-) and {to} (+):", language.as_str().to_uppercase()));
    let lines = match language {
        Language::Ptx => text.lines().collect(),
        Language::Sass => telling(text),
    };
    for line in lines.iter().take(MOST_CODE_LINES) {
        let style = match line.chars().next() {
            Some('-') => Style::new().red(),
            Some('+') => Style::new().green(),
            _ => Style::new(),
        };
        page.styled(style, format!("{INDENT}{line}"));
    }
    page.more(INDENT, lines.len(), MOST_CODE_LINES, "line");
}

/// Machine code is reordered freely, so this keeps the instructions whose shape one side lacks, with
/// the added ones first if not all fit.
fn telling(difference: &str) -> Vec<&str> {
    let shape = |line: &str| line[1..].replace(|c: char| c.is_ascii_digit(), "");
    let changed = difference.lines().filter(|line| line.starts_with(['-', '+']));
    let shapes: HashSet<_> =
        changed.clone().map(|line| (line.starts_with('+'), shape(line))).collect();
    let is_telling = |line: &&str| !shapes.contains(&(line.starts_with('-'), shape(line)));
    let mut lines = Vec::from_iter(changed.clone().filter(is_telling));
    if lines.len() > MOST_CODE_LINES {
        lines.sort_by_key(|line| line.starts_with('-'));
    }
    if lines.is_empty() { changed.collect() } else { lines }
}
