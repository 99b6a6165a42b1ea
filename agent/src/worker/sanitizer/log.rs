//! compute-sanitizer's text: records that start at the margin and go on in indented lines.

use std::sync::LazyLock;

use archsweep_model::{Hazard, HazardKind, SourceLine};
use regex::Regex;

const PREFIX: &str = "=========";
/// Records that say nothing about the kernel, or about whether it was checked.
const ASIDES: [&str; 3] = ["COMPUTE-SANITIZER", "Program hit ", "Tracking kernels launched by"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// `k(float*)+0x70 in a.cu:5`, or before CUDA 12.2 `0x70 in a.cu:5:k(float*)`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"0x[0-9a-f]+ in ([^:]+):(\d+)"));
static OFFSET: LazyLock<Regex> = LazyLock::new(|| pattern(r"\+0x[0-9a-f]+"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r" \[(\d+) hazards?\]"));
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Z]+ SUMMARY: (\d+) "));

/// One hazard for each kind and place. An empty list means that the sanitizer ran to its end and
/// says that it saw nothing; whatever leaves that in doubt is an error.
pub fn hazards(log: &str) -> Result<Vec<Hazard>, String> {
    let mut found: Vec<(String, Hazard)> = Vec::new();
    let (mut doubt, mut has_summary) = (None, false);
    for record in records(log) {
        if let Some((place, hazard)) = hazard(&record) {
            match found.iter_mut().find(|(at, it)| *at == place && it.kind == hazard.kind) {
                Some((_, known)) => known.count = known.count.saturating_add(hazard.count),
                None => found.push((place, hazard)),
            }
        } else if SUMMARY.captures(record[0]).is_some_and(|it| &it[1] == "0") {
            has_summary = true;
        } else if !ASIDES.iter().any(|start| record[0].starts_with(start)) {
            doubt.get_or_insert_with(|| record.join(" "));
        }
    }
    match doubt {
        _ if !found.is_empty() => Ok(found.into_iter().map(|(_, hazard)| hazard).collect()),
        Some(words) => Err(words),
        None if has_summary => Ok(Vec::new()),
        None => Err("it wrote no summary".to_owned()),
    }
}

fn records(log: &str) -> Vec<Vec<&str>> {
    let mut records: Vec<Vec<&str>> = Vec::new();
    for line in log.lines().filter_map(|line| line.strip_prefix(PREFIX)) {
        match (records.last_mut(), line.trim()) {
            (_, "") => {}
            (Some(record), text) if line.starts_with("  ") => record.push(text),
            (_, text) => records.push(vec![text]),
        }
    }
    records
}

/// With what tells its place from others: the source line, or else the instruction.
fn hazard(record: &[&str]) -> Option<(String, Hazard)> {
    let told = record.iter().copied().take_while(|line| !line.starts_with("Saved host backtrace"));
    let text = Vec::from_iter(told).join(" ");
    let says = |words| record[0].contains(words);
    let kind = if says("Race reported between") {
        HazardKind::Race
    } else if says("Barrier error detected") {
        HazardKind::StuckBarrier
    } else if says("Uninitialized __") {
        HazardKind::Uninitialised
    } else if says("Invalid __") && text.contains("is misaligned") || says("Misaligned") {
        HazardKind::Misaligned
    } else if says("Invalid __") || says("Out-of-range") {
        HazardKind::OutOfBounds
    } else {
        return None;
    };
    let line = PLACE.captures(&text).and_then(|place| {
        let file = place[1].rsplit('/').next()?.to_owned();
        Some(SourceLine { file, line: place[2].parse().ok()? })
    });
    let at = record.iter().find(|line| line.contains("at ")).unwrap_or(&record[0]);
    let place = line.as_ref().map_or_else(|| (*at).to_owned(), ToString::to_string);
    let counts = COUNT.captures_iter(&text).filter_map(|it| it[1].parse().ok());
    let count = counts.fold(0, u64::saturating_add).max(1);

    // A race goes on to list every other access, of which one is enough.
    let text =
        if kind == HazardKind::Race { record[..record.len().min(2)].join(" ") } else { text };
    let text = text.split_once("Race reported").map_or(text.clone(), |it| format!("Race{}", it.1));
    let text = COUNT.replace_all(&OFFSET.replace_all(&text, ""), "").into_owned();
    Some((place, Hazard { line, count, ..Hazard::new(kind, text) }))
}
