//! Tells a report from the user's other files.

const VERDICTS: [&str; 4] = ["CONSISTENT", "DIFFERENCES", "INCOMPLETE", "INSPECTED"];

/// Whether a file that starts so is a report, in any format and whether whole or cut short.
pub fn is_report(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    // A script may have laid the JSON out anew.
    let json = String::from_iter(head.chars().filter(|it| !it.is_whitespace()).take(64));
    let heading = head.strip_prefix("## ").and_then(|it| it.split_once(": "));
    json.starts_with(r#"{"format":"#) && json.contains(r#","run":{"id":""#)
        || head.starts_with("<!doctype html>") && head.contains(" · archsweep</title>")
        || head.starts_with("<?xml") && head.contains(r#"<testsuites name="archsweep" "#)
        || heading.is_some_and(|(word, _)| VERDICTS.contains(&word))
}
