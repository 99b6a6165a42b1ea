//! A summary to paste into a ticket, in CommonMark.

use std::io::{
    Write, {self},
};

use archsweep_model::{Finding, Gap, Run};

use crate::{
    findings,
    overview::{self, Entry, Overview},
    page::inert,
    programs, topics,
    words::{count, list, shortened, spaced},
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
    let alerts = overview.stopped.as_deref().into_iter().chain(overview.limits);
    blocks.extend(alerts.map(|it| format!("> {}", prose(it))));
    let first_screen = overview.first_screen();
    blocks.push(prose(&first_screen.scope));
    let origin = overview.origin().into_iter().map(|(label, text)| (label, code(&text)));
    let extent = overview.extent().into_iter().map(|(label, text)| (label, prose(&text)));
    blocks.push(bullets(origin.chain(extent).map(|(label, it)| format!("**{label}**: {it}"))));
    for (heading, points) in &first_screen.answers {
        blocks
            .push(format!("### {heading}\n\n{}", bullets(points.iter().map(|it| prose(&it.text)))));
    }
    let upgrades = overview.upgrades.iter().map(topics::upgrade);
    for topic in upgrades.chain(programs::topics(run)).chain(topics::of(&overview)) {
        blocks.push(format!("### {}", prose(&topic.title)));
        blocks.extend(topic.lead.as_deref().map(|it| format!("**{}**", prose(it))));
        for (heading, lines) in &topic.lists {
            blocks.push(format!("{heading}:\n\n{}", bullets(lines.iter().map(|it| prose(it)))));
        }
        blocks.extend(topic.verbatim.as_deref().map(fenced));
    }

    let findings = overview.failing_first();
    let gaps = |blocks| overview.gaps.iter().filter(move |it| it.blocks == blocks).map(gap);
    let lists = [
        ("Findings", bullets(findings.iter().map(|it| finding(it.finding)))),
        ("Not covered", bullets(gaps(true))),
        ("Notes", bullets(overview.notes().iter().map(|it| prose(&it.1)))),
        ("Left out, which does not fail the run", bullets(gaps(false))),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    blocks.extend(lists.map(|(title, items)| format!("### {title}\n\n{items}")));
    if !findings.is_empty() {
        blocks.push("### In full".to_owned());
    }
    blocks.extend(findings.iter().take(MOST_IN_FULL).map(|it| in_full(run, it)));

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

/// The terminal's block, and then the text to paste that it leaves out.
fn in_full(run: &Run, entry: &Entry) -> String {
    let mut blocks = vec![fenced(&findings::quoted(&run.results.plan, entry))];
    for step in &entry.steps {
        if let Some(paste) = step.paste.as_ref().filter(|it| it.contains('\n')) {
            let lines = Vec::from_iter(paste.lines().map(inert));
            blocks.extend([prose(&step.text), fenced(&lines.join("\n"))]);
        }
    }
    blocks.join("\n\n")
}

fn finding(finding: &Finding) -> String {
    let standing = overview::standing(finding).map(|it| format!("({it}) ")).unwrap_or_default();
    let (case, symptom) = (code(&finding.case), prose(&findings::seen(finding)));
    let why = finding.explanation.as_ref().map(|it| prose(&it.summary)).unwrap_or_default();
    format!("{standing}{case}: {symptom}. Cause: **{}**. {why}", spaced(finding.cause))
}

fn gap(gap: &Gap) -> String {
    let cells = (gap.cells > 0).then(|| count(gap.cells, "cell"));
    let cases = (!gap.cases.is_empty()).then(|| list(gap.cases.iter().map(|it| code(it)), 4));
    let extent = Vec::from_iter(cells.into_iter().chain(cases)).join(" of ");
    let extent = if extent.is_empty() { extent } else { format!(" ({extent})") };
    format!("{}{extent}", prose(&gap.reason.replace('\n', " / ")))
}

fn bullets(mut items: impl Iterator<Item = String>) -> String {
    let mut lines = Vec::from_iter(items.by_ref().take(MOST_ITEMS));
    lines.extend(Some(items.count()).filter(|&it| it > 0).map(|it| format!("... and {it} more")));
    Vec::from_iter(lines.iter().map(|line| format!("- {}", line.trim_end()))).join("\n")
}

/// One line, of a length that a ticket can take.
fn line(text: &str) -> String {
    shortened(&inert(text.trim()), LONGEST_ITEM)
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
