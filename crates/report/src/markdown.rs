//! A summary to paste into a ticket, in CommonMark.

use std::io::{
    Write, {self},
};

use archsweep_model::{Finding, Gap, Run};

use crate::{
    overview::{
        Overview, {self},
    },
    page::inert,
    words::{count, list, spaced},
};

/// A comment on GitHub holds 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ITEMS: usize = 20;
const MOST_IN_FULL: usize = 10;
const LONGEST_ITEM: usize = 400;

/// Writes the verdict and short lists, and then the first findings in full.
pub fn markdown(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let overview = Overview::of(run);
    let mut blocks = vec![format!("## {}: {}", overview.verdict, prose(&overview.sentence))];
    let alerts = overview.alerts.iter().map(String::as_str).chain(overview.limits);
    blocks.extend(alerts.map(|it| format!("> {}", prose(it))));
    let facts = overview.facts.iter().map(|(label, it)| format!("**{label}**: {}", prose(it)));
    blocks.push(bullets(facts));
    for topic in &overview.topics {
        blocks.push(format!("### {}", prose(&topic.title)));
        blocks.extend(topic.lead.as_deref().map(|it| format!("**{}**", prose(it))));
        for (heading, lines) in &topic.lists {
            blocks.push(format!("{heading}:\n\n{}", bullets(lines.iter().map(|it| prose(it)))));
        }
        blocks.extend(topic.verbatim.as_deref().map(fenced));
    }

    let mut findings = Vec::from_iter(&run.findings);
    findings.sort_by_key(|it| !it.fails());
    let gaps = |blocks| run.gaps.iter().filter(move |it| it.blocks == blocks).map(gap);
    let lists = [
        ("Findings", bullets(findings.iter().copied().map(finding))),
        ("Not covered", bullets(gaps(true))),
        ("Notes", bullets(overview.notes.iter().map(|it| prose(it)))),
        ("Left out, which does not fail the run", bullets(gaps(false))),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    blocks.extend(lists.map(|(title, items)| format!("### {title}\n\n{items}")));
    if !findings.is_empty() {
        blocks.push("### In full".to_owned());
    }
    blocks.extend(findings.iter().take(MOST_IN_FULL).map(|it| fenced(&overview::block(run, it))));

    let (mut bytes, mut is_cut) = (0, findings.len() > MOST_IN_FULL);
    for block in blocks {
        bytes += block.len() + 2;
        if bytes > MOST_BYTES {
            is_cut = true;
            break;
        }
        writeln!(out, "{block}\n")?;
    }
    let command = code(&format!("archsweep report {} --html report.html", run.summary.id));
    writeln!(out, "{}{command} writes the whole report.", if is_cut { "This is cut. " } else { "" })
}

fn finding(finding: &Finding) -> String {
    let standing = overview::standing(finding).map(|it| format!("({it}) ")).unwrap_or_default();
    let (case, symptom) = (code(&finding.case), prose(&overview::symptom(finding)));
    let why = finding.explanation.as_ref().map(|it| prose(&it.summary)).unwrap_or_default();
    format!("{standing}{case}: {symptom}. Cause: **{}**. {why}", spaced(finding.cause))
}

fn gap(gap: &Gap) -> String {
    let cells = (gap.cells > 0).then(|| count(gap.cells, "cell"));
    let cases = (!gap.cases.is_empty()).then(|| list(gap.cases.iter().map(|it| code(it)), 4));
    let extent = Vec::from_iter(cells.into_iter().chain(cases)).join(" of ");
    let extent = if extent.is_empty() { extent } else { format!(" ({extent})") };
    format!("{}{extent}", prose(&gap.reason))
}

fn bullets(mut items: impl Iterator<Item = String>) -> String {
    let mut lines = Vec::from_iter(items.by_ref().take(MOST_ITEMS));
    lines.extend(Some(items.count()).filter(|&it| it > 0).map(|it| format!("... and {it} more")));
    Vec::from_iter(lines.iter().map(|line| format!("- {}", line.trim_end()))).join("\n")
}

/// One line, of a length that a ticket can take.
fn line(text: &str) -> String {
    let mut text = inert(text.trim());
    if let Some((end, _)) = text.char_indices().nth(LONGEST_ITEM) {
        text.replace_range(end.., "...");
    }
    text
}

/// A sentence in which names stand between backticks.
fn prose(text: &str) -> String {
    let text = line(text);
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    if !is_paired {
        return code(&text);
    }
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => Vec::from_iter(part.split(' ').map(word)).join(" "),
        _ => code(part),
    };
    // Two spans that touch would read as other spans.
    let parts = Vec::from_iter(text.split('`').enumerate().map(part));
    let touch = parts.windows(2).any(|it| it[0].ends_with('`') && it[1].starts_with('`'));
    if touch || starts_a_list(&text) { code(&text) } else { parts.concat() }
}

fn starts_a_list(text: &str) -> bool {
    let first = text.split(' ').next().unwrap_or_default();
    let mark = first.trim_start_matches(|it: char| it.is_ascii_digit());
    !mark.is_empty() && mark.chars().all(|it| "-+.)".contains(it))
}

/// Trackers make links, mentions and emoji of such words even when they are escaped.
fn word(word: &str) -> String {
    let is_live = word.contains(['@', '#', '$']) || word.contains("www.");
    if is_live || word.contains("://") || word.matches(':').count() > 1 {
        return code(word);
    }
    let special = |it: &char| "\\*_[]<>&~|!".contains(*it);
    word.chars()
        .flat_map(|it| Some(it).filter(special).map(|_| '\\').into_iter().chain([it]))
        .collect()
}

fn code(text: &str) -> String {
    let text = line(text);
    let (fence, space) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

fn fenced(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
