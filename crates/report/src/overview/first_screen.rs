//! What a reader who has never used archsweep needs beside the verdict.

use std::collections::BTreeSet;

use archsweep_model::{CellResult, DeviceKind, Gap, Selection, Status, WaiverState};
use serde::Serialize;

use super::{Overview, accepted};
use crate::{
    gate, reference, steps,
    words::{self, count, list},
};

const MOST_POINTS: usize = 3;
const MOST_NAMED: usize = 4;

#[derive(Serialize)]
pub(crate) struct FirstScreen {
    /// What the verdict holds for.
    pub scope: String,
    /// Each has a heading and at least one point.
    pub answers: [(&'static str, Vec<Point>); 3],
}

#[derive(Serialize)]
pub(crate) struct Point {
    pub text: String,
    /// The part of the page that says more.
    pub more: Option<String>,
}

fn plain(text: impl Into<String>) -> Point {
    Point { text: text.into(), more: None }
}

fn linked(text: String, more: impl Into<String>) -> Point {
    Point { text, more: Some(more.into()) }
}

impl Overview<'_> {
    pub fn first_screen(&self) -> FirstScreen {
        let answers = [
            ("What was not tested", self.untested()),
            ("What is new", self.news()),
            ("What to do", self.advice()),
        ];
        FirstScreen { scope: self.scope(), answers }
    }

    /// From the cells that were tried, since a plan may name what never ran.
    fn scope(&self) -> String {
        let results = &self.run.results;
        let cells = results.plan.cells.iter().zip(&results.cells);
        let tried =
            cells.filter(|it| !matches!(it.1.outcome.status, Status::NotRun | Status::Unsupported));
        let (mut classes, mut toolkits, mut flags, mut environments) =
            <(BTreeSet<_>, BTreeSet<_>, BTreeSet<_>, BTreeSet<_>)>::default();
        for (planned, _) in tried {
            let Some(case) = results.suite.cases.get(planned.case as usize) else { continue };
            classes.extend(results.plan.classes.get(planned.class as usize));
            toolkits.extend(planned.toolkit);
            flags.extend(case.matrix.flags.get(planned.flags as usize).map(|it| &it.name));
            environments.extend(case.matrix.environment(planned.environment).map(|it| &it.name));
        }
        // A hunt keeps few of its kernels as cases.
        let hunt = results.suite.request.hunt.as_ref().filter(|it| it.kernels > 0);
        let subject = match hunt {
            Some(it) => format!("{} from seed {}", count(it.kernels, "generated kernel"), it.seed),
            None => count(self.case_counts.total, "case"),
        };
        if classes.is_empty() && hunt.is_none() {
            return "Nothing was tested.".to_owned();
        }
        let (gpus, cpus): (Vec<_>, Vec<_>) =
            classes.into_iter().partition(|it| it.kind == DeviceKind::Gpu);
        let capabilities = BTreeSet::from_iter(cpus.iter().map(|it| it.compute_capability));
        let ran = !results.suite.is_inspection();
        let parts = [
            named("toolkit", toolkits),
            named("flag set", flags.iter().filter(|_| flags.len() > 1)),
            named("environment", environments),
            (ran && !gpus.is_empty()).then(|| {
                format!("on {}", list(gpus.iter().copied().map(words::class), MOST_NAMED))
            }),
            (ran && !cpus.is_empty()).then(|| {
                format!(
                    "on the CPU in place of GPUs of compute capability {}",
                    list(capabilities, 12)
                )
            }),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten()).join("; ");
        let colon = if parts.is_empty() { "" } else { ": " };
        format!("The verdict is about {subject}{colon}{parts}.")
    }

    fn untested(&self) -> Vec<Point> {
        let (results, cases) = (&self.run.results, &self.case_counts);
        let mut points = Vec::new();
        if results.suite.is_inspection() {
            points.push(plain("Any result: the code was built, and not run."));
        }
        if cases.left_out > 0 {
            let all = count(cases.total + cases.left_out, "case");
            points.push(plain(format!(
                "{} of the suite's {all}, which `--case` left out.",
                cases.left_out
            )));
        }
        if results.suite.selection().is_some_and(Selection::narrows_fleet) {
            points.push(plain("The part of the fleet that `--host` or `--pool` left out."));
        }
        if cases.not_covered > 0 {
            let all = count(cases.total, "case");
            points.push(linked(
                format!("{} of {all}, in whole or in part.", cases.not_covered),
                "gaps",
            ));
        }
        let has_failed = |it: &&CellResult| {
            !matches!(it.outcome.status, Status::Ok | Status::NotRun | Status::Unsupported)
        };
        let failed = results.cells.iter().filter(has_failed).count();
        if failed > 0 {
            points.push(plain(format!(
                "The results of {}, which failed to build or run.",
                count(failed, "cell")
            )));
        }
        let (blocking, harmless): (Vec<_>, Vec<_>) = self.gaps.iter().partition(|it| it.blocks);
        points.extend(reasons(&blocking, MOST_POINTS - 1, "Not covered", "gaps"));
        points.extend(reasons(&harmless, 1, "Left out", "left-out"));
        points.extend(self.limits.map(|limits| match reference::has_no_gpu(results) {
            true => plain("`ptxas`, the driver and the hardware: no GPU took part."),
            false => plain(limits),
        }));
        if points.is_empty() {
            points.push(plain("Nothing: all that was asked for ran, and was compared."));
        }
        points
    }

    fn news(&self) -> Vec<Point> {
        let (new, accepted) = (self.counts.new, accepted(self.counts));
        let some = |noun| if new == 0 { format!("No {noun}") } else { count(new, noun) };
        let besides = if accepted.is_empty() { accepted } else { format!(", besides {accepted}") };
        let mut points = vec![plain(match &self.run.judgement.baseline {
            Some(baseline) => {
                let fixed = Some(baseline.fixed.len()).filter(|&it| it > 0);
                let fixed = fixed.map(|it| format!(" {} fixed.", count(it, "finding")));
                let since =
                    format!("{} since the baseline `{}`", some("new finding"), baseline.file);
                format!("{since}{besides}.{}", fixed.unwrap_or_default())
            }
            None if new == 0 => format!("{}{besides}.", some("finding")),
            None => format!(
                "{}{besides}. With no baseline, the run cannot say since when.",
                some("finding")
            ),
        })];
        let failing = self.findings.iter().filter(|it| it.finding.fails()).take(MOST_POINTS);
        points.extend(
            (1..)
                .zip(failing)
                .map(|(number, it)| linked(gate::brief(it.finding), format!("finding-{number}"))),
        );
        let rest = new.saturating_sub(MOST_POINTS as u64);
        points.extend((rest > 0).then(|| linked(format!("And {rest} more."), "findings")));
        points
    }

    fn advice(&self) -> Vec<Point> {
        let run = self.run;
        let failing = (1..).zip(self.findings.iter().filter(|it| it.finding.fails()));
        let mut said = BTreeSet::new();
        let firsts = failing.filter_map(|(number, it)| {
            let shown = it.finding.explanation.as_ref().and_then(|it| it.workaround.as_ref());
            Some((number, it.finding, (&it.steps.first()?.text, shown)))
        });
        let firsts = firsts.filter(|it| said.insert(it.2)).take(MOST_POINTS - 1);
        let mut points = Vec::from_iter(firsts.map(|(number, finding, (step, shown))| {
            let workaround = shown.map(|it| format!(" Workaround: {it}")).unwrap_or_default();
            linked(format!("{}: {step}{workaround}", finding.case), format!("finding-{number}"))
        }));
        if self.counts.new > points.len() as u64 {
            points
                .push(linked("Each other finding has its own next steps.".to_owned(), "findings"));
        }
        if self.counts.gaps > 0 {
            points.push(linked("Mend what was not covered, and run again.".to_owned(), "gaps"));
        }
        if run.judgement.waivers.iter().any(|it| it.state == WaiverState::Expired) {
            points.push(plain("Renew or remove the waivers that have expired."));
        }
        if points.is_empty() && run.summary.selection.is_some() {
            points.push(plain("Run the whole of it, with no `--case`, `--host` or `--pool`, before you rely on this."));
        }
        if self.counts.new == 0 && self.limits.is_some() && reference::has_no_gpu(&run.results) {
            points.push(plain("Run it on a GPU before you rely on this."));
        }
        if points.is_empty() {
            let can_save = run.judgement.baseline.is_none() && !run.results.suite.is_inspection();
            points.push(plain(
                match steps::save_baseline(run, "accepted.toml").filter(|_| can_save) {
                    Some(command) => {
                        format!("Nothing. To hold later runs against this one: `{command}`")
                    }
                    None => "Nothing.".to_owned(),
                },
            ));
        }
        points
    }
}

/// Such as `toolkits 12.4 and 13.0`.
fn named(noun: &str, all: impl IntoIterator<Item: ToString>) -> Option<String> {
    let all = Vec::from_iter(all.into_iter().map(|it| it.to_string()));
    let ending = if all.len() == 1 { "" } else { "s" };
    (!all.is_empty()).then(|| format!("{noun}{ending} {}", list(all, 2 * MOST_NAMED)))
}

fn reasons(gaps: &[&Gap], most: usize, label: &str, more: &str) -> Vec<Point> {
    let first_line = |gap: &&Gap| {
        let reason =
            gap.reason.lines().next().unwrap_or_default().trim_end_matches(['.', ':', '?']);
        format!("{label}: {}", words::shortened(reason, 200))
    };
    let alike = archsweep_model::gather(gaps.iter().map(|it| (first_line(it), ())));
    let rest = alike.len().saturating_sub(most);
    let mut lines =
        Vec::from_iter(alike.into_iter().take(most).map(|(line, all)| match all.len() {
            1 => line,
            times => format!("{line} ({times} times)"),
        }));
    if let Some(last) = lines.last_mut().filter(|_| rest > 0) {
        *last += &format!("; and {}", count(rest, "more reason"));
    }
    lines.into_iter().map(|it| linked(it + ".", more)).collect()
}
