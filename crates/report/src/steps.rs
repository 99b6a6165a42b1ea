//! What to do about a finding, with the text to paste where there is one.

use archsweep_model::{Axis, Case, Cause, Date, Finding, Run, Status, Symptom, words::short_name};
use schemars::JsonSchema;
use serde::Serialize;

use crate::tolerance;

const WAIVED_FOR_MS: u64 = 90 * 24 * 3600 * 1000;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Step {
    pub text: String,
    /// A command, or lines for the suite
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paste: Option<String>,
}

/// The finding has this number, from 1, among `all` those of its case.
pub(crate) fn of(
    run: &Run,
    finding: &Finding,
    case: Option<&Case>,
    (number, all): (usize, &[&Finding]),
) -> Vec<Step> {
    let told = finding.explanation.iter().flat_map(|it| &it.next);
    let told = told.filter(|it| !tolerance::is_proposal(it)).cloned();
    let mut steps = Vec::from_iter(told.map(|text| Step { text, paste: None }));
    if steps.is_empty() {
        steps.push(Step { text: first_step(finding).to_owned(), paste: None });
    }
    steps.extend(case.into_iter().flat_map(|it| tolerance::steps(run, it, finding, all)));
    let mut offer = |text: &str, paste: Option<String>| {
        steps.extend(paste.map(|it| Step { text: text.to_owned(), paste: Some(it) }));
    };
    if finding.axes == [Axis::Baseline] {
        let file = run.judgement.baseline.as_ref().map(|it| &it.file).filter(|it| !it.is_empty());
        let text = "If the new results are right, and so is all else in this run, save it as the baseline:";
        offer(text, file.and_then(|it| save_baseline(run, it)));
    } else if case.is_some_and(|it| is_worth_a_reproducer(it, finding)) {
        let which = if all.len() > 1 { format!(" --finding {number}") } else { String::new() };
        let command = stored_id(run).zip(argument(&finding.case));
        let command = command.map(|(id, case)| format!("archsweep repro{which} {id} {case} repro"));
        offer("Write a reproducer that needs only nvcc:", command);
    }
    if finding.fails() && finding.symptom != Symptom::Unreadable {
        let bound = bound(finding);
        let what = if bound.is_some() {
            "a difference of this size"
        } else {
            "every such finding in this case, of any size,"
        };
        let text = format!(
            "To accept {what} for 90 days, add this to the suite or to a `--waivers` file, and fill in its `reason`:"
        );
        offer(&text, Some(waiver(run, finding, bound)));
    }
    steps
}

/// Where no experiment has left any advice.
fn first_step(finding: &Finding) -> &'static str {
    match (finding.cause, finding.symptom) {
        (_, Symptom::Unreadable) => "Restore the array that is missing, or run again.",
        _ if finding.axes == [Axis::Baseline] && finding.symptom == Symptom::Differs => {
            "Check whether the new results are right. To find the cause, put the old set-up and the new in one run."
        }
        (Cause::Unsupported, _) => "Keep the old toolkit or driver for these GPUs, or retire them.",
        (_, Symptom::StrayDebug) => "Take `-G` out of the build.",
        (_, Symptom::Exceeds) => "Bring the kernel within its limit, or raise the limit.",
        (Cause::BuildFailure, _) => "Mend the error, or `exclude` the cells that cannot be built.",
        (Cause::Unknown, _) if finding.explanation.is_none() => {
            "No experiment looked for its cause. Put its cells in one run, without `--no-explain`."
        }
        (cause, _) if cause.is_rounding() => "Decide whether a difference of this size matters.",
        _ => "Look at the cells that have it, and mend the code or the set-up.",
    }
}

/// `repro` refuses some findings. Rounding is nobody's bug, and experiments should come first.
fn is_worth_a_reproducer(case: &Case, finding: &Finding) -> bool {
    (case.kernel().is_some() || finding.replayed.is_some())
        && !matches!(finding.cause, Cause::Resources | Cause::Unsupported)
        && !finding.cause.is_rounding()
        && finding.explanation.is_some()
        && finding.symptom != Symptom::Unreadable
}

/// A little over twice the widest gap, since each group is measured from one. `None` where no distance
/// was measured, or a race would give another each time.
fn bound(finding: &Finding) -> Option<f64> {
    let all = Vec::from_iter(finding.groups.iter().flat_map(|it| &it.differences));
    let is_measured =
        matches!(finding.symptom, Symptom::Differs | Symptom::Unexpected | Symptom::Varies)
            && !matches!(finding.cause, Cause::Race | Cause::Uninitialised | Cause::OutOfBounds)
            && all.iter().all(|it| it.nan + it.infinity == 0);
    let bound = 2.2 * all.iter().map(|it| it.max_abs).fold(0.0, f64::max);
    (is_measured && bound.is_normal()).then_some(bound)
}

fn waiver(run: &Run, finding: &Finding, bound: Option<f64>) -> String {
    let status = finding.groups.first().and_then(|it| it.status);
    let is_crash = |it: &Status| matches!(it, Status::Fault | Status::Timeout);
    let crash = status.filter(|it| finding.symptom == Symptom::Fails && is_crash(it));
    let keys = [
        ("case", Some(finding.case.clone())),
        ("kernel", finding.own_kernel().map(|it| short_name(it))),
        ("cause", Some(finding.cause.to_string())),
        ("symptom", Some(finding.symptom.to_string())),
        ("status", crash.map(|it| it.to_string())),
    ];
    let line =
        |(key, text): (_, Option<String>)| Some(format!("{key} = {}\n", toml::Value::from(text?)));
    let until = Date::of(run.summary.finished_ms.saturating_add(WAIVED_FOR_MS));
    let within = bound.map(|it| format!("within = {{ abs = {it:.1e} }}\n")).unwrap_or_default();
    // An empty reason is refused, so pasting alone accepts nothing.
    format!(
        "[[waiver]]\n{}{within}until = {until}\nreason = \"\"  # who accepts it, and why",
        String::from_iter(keys.into_iter().filter_map(line))
    )
}

pub(crate) fn save_baseline(run: &Run, file: &str) -> Option<String> {
    Some(format!("archsweep baseline save {} {}", stored_id(run)?, argument(file)?))
}

/// Runs that are reported as one have no id that a command takes.
fn stored_id(run: &Run) -> Option<&str> {
    let id = &*run.summary.id;
    id.chars().all(|it| it.is_ascii_alphanumeric() || it == '-').then_some(id)
}

/// `None` for what would be read as an option, or cannot be shown as it must be typed.
fn argument(word: &str) -> Option<String> {
    let is_fit = !word.starts_with('-') && crate::page::inert(word) == word;
    Some(shlex::try_quote(word).ok().filter(|_| is_fit)?.into_owned())
}
