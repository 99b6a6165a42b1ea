//! The last step of a run: baseline, waivers, upgrades, and then the verdict anew.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    AgainstBaseline, Baseline, Date, Entry, Judgement, Standing,
    against::{self, Pair},
    drift::Ruler,
    fingerprint::fingerprint,
    lost,
    survey::{self, Surveyed},
    upgrade::{self, Tally},
    waive,
};
use crate::{
    Release,
    compare::Arrays,
    coverage::{self, Allowance},
    execute::Status,
    finding::{Axis, Finding},
    plan::CellId,
    run::{Gap, GapKind, Results, Run, Verdict},
};

/// Applies the suite's policy to a run that has been concluded, and not yet judged.
pub fn judge(run: &mut Run, arrays: &dyn Arrays) {
    let Run { summary, results, findings, gaps: earlier_gaps, .. } = run;
    let (results, policy) = (&*results, &results.suite.policy);
    let span = toolkit_span(results).filter(|_| !results.suite.is_inspection());
    if span.is_none() && policy.baseline.is_none() && policy.waivers.is_empty() {
        return;
    }
    let cases = survey::survey(results, findings, |_| true);
    let mut court =
        Court { results, arrays, findings, compared: HashSet::new(), held: HashSet::new() };
    let mut tallies = Vec::new();
    let baseline = policy.baseline.as_deref().map(|baseline| {
        let (against, tally) = court.against_baseline(&cases, baseline);
        let then = upgrade::software(baseline.cases.values().flat_map(|it| &it.cells));
        let now = upgrade::software(cases.iter().flat_map(|it| &it.cells).map(|it| &it.entry));
        let name = |what: &str, with: &str| match with {
            "" => what.to_owned(),
            _ => format!("{what} ({with})"),
        };
        tallies.push(([name("the baseline", &then), name("this run", &now)], tally));
        against
    });
    if let Some(span) = span {
        tallies.push((span.map(|it| format!("toolkit {it}")), court.across_toolkits(&cases, span)));
    }
    let compared = court.compared;
    let waivers = waive::apply(results, findings, Date::of(summary.finished_ms));

    let accepted = findings.iter().filter(|it| !it.fails());
    let excused = accepted.flat_map(survey::parties).map(|it| it.0).collect();
    let mut gaps = coverage::gaps_allowing(results, &Allowance { compared, excused });
    let of_coverage =
        HashSet::<_>::from_iter(coverage::gaps(results).into_iter().map(|it| it.reason));
    gaps.extend(earlier_gaps.drain(..).filter(|it| !of_coverage.contains(&it.reason)));
    gaps.extend(
        policy.baseline.iter().flat_map(|baseline| lost_coverage(results, &cases, baseline)),
    );
    let told: HashSet<CellId> = findings.iter().flat_map(survey::parties).map(|it| it.0).collect();
    let is_untold = |it: &survey::Cell| it.entry.status.is_failure() && !told.contains(&it.id);
    let is_whole = summary.stopped.is_none()
        && !gaps.iter().any(|gap| gap.blocks)
        && !cases.iter().flat_map(|it| &it.cells).any(is_untold);
    summary.findings = findings.len() as u64;
    summary.verdict = match findings.iter().any(Finding::fails) {
        true => Verdict::Differences,
        false if is_whole => Verdict::Consistent,
        false => Verdict::Incomplete,
    };
    let is_whole = is_whole && !gaps.iter().any(|gap| gap.kind == GapKind::Lost);
    let upgrades = tallies.into_iter().map(|(ends, it)| it.conclude(ends, findings, is_whole));
    run.judgement = Judgement { baseline, waivers, upgrades: upgrades.collect() };
    run.gaps = gaps;
}

/// The oldest and newest toolkit, if one case has cells of both.
fn toolkit_span(results: &Results) -> Option<[Release; 2]> {
    let cells = results.plan.cells.iter();
    let used: BTreeSet<_> = cells.filter_map(|it| Some((it.toolkit?, it.case))).collect();
    let (oldest, newest) = (used.first()?.0, used.last()?.0);
    let has_both = used.iter().any(|&(it, case)| it == oldest && used.contains(&(newest, case)));
    (oldest != newest && has_both).then_some([oldest, newest])
}

struct Court<'a> {
    results: &'a Results,
    arrays: &'a dyn Arrays,
    findings: &'a mut Vec<Finding>,
    /// Positions of the cases in which every cell that ran had a baseline to be held against.
    compared: HashSet<usize>,
    /// Unsupported cells about which the baseline has had its say.
    held: HashSet<CellId>,
}

impl Court<'_> {
    fn against_baseline(
        &mut self,
        cases: &[Surveyed],
        baseline: &Baseline,
    ) -> (AgainstBaseline, Tally) {
        let source = (self.results, self.arrays);
        let file = self.results.suite.policy.baseline_file.clone();
        let mut against = AgainstBaseline { file, ..AgainstBaseline::default() };
        let mut tally = Tally::default();
        for (index, case) in cases.iter().enumerate() {
            let stored = baseline.cases.get(&case.case.name);
            let Some(earlier) = stored.filter(|it| it.fingerprint == fingerprint(case.case)) else {
                let (list, why) = match stored {
                    Some(_) => (&mut against.stale, "the case has changed since the baseline"),
                    None => (&mut against.added, "the baseline does not have the case"),
                };
                list.push(case.case.name.clone());
                tally.uncompared += case.cells.len() as u64;
                for &at in &case.findings {
                    self.findings[at].standing = Some(Standing::New);
                    self.findings[at].new_because = Some(why.to_owned());
                }
                continue;
            };
            let (earlier, mut ruler) = (&earlier.cells, Ruler::new(case.case, self.arrays));
            let pairs = against::pairs(&mut ruler, earlier, case.cells.iter());
            against::rank(self.results, case, &pairs, earlier, self.findings);
            against::gone(case, &pairs, earlier, &mut against);
            self.findings.extend(against::changed(source, case, &pairs, self.findings));
            // Beside a toolkit that still supports the GPU, a new one takes nothing away.
            let supported = pairs.iter().filter(|it| it.cell.entry.status != Status::Unsupported);
            let supported =
                HashSet::<_>::from_iter(supported.map(|it| it.cell.entry.at.but_toolkit()));
            let is_kept = |it: &Pair| {
                let at = &it.cell.entry.at;
                it.is_lost()
                    && it.before.is_some_and(|before| before.at.toolkit != at.toolkit)
                    && supported.contains(&at.but_toolkit())
            };
            let unkept = || pairs.iter().filter(|it| !is_kept(it));
            self.add_lost(case, unkept(), Axis::Baseline);
            tally.add(case, &pairs);

            let is_held = |it: &&Pair| it.is_like && it.cell.entry.status == Status::Unsupported;
            self.held.extend(unkept().filter(is_held).map(|it| it.cell.id));
            against.compared += pairs.iter().filter(|it| it.is_compared()).count() as u64;
            let has_result = |it: &Entry| it.status == Status::Ok || !it.outputs.is_empty();
            let ran = Vec::from_iter(pairs.iter().filter(|it| has_result(&it.cell.entry)));
            let is_compared =
                !ran.is_empty() && ran.iter().all(|it| it.before.is_some_and(has_result));
            // A baseline cannot stand in for an `expected` that only inexact results have met.
            let is_unchecked = case.case.outputs().iter().any(|it| it.1.is_some())
                && ran.iter().all(|it| it.cell.entry.inexact);
            self.compared.extend((is_compared && !is_unchecked).then_some(index));
        }
        (against, tally)
    }

    fn across_toolkits(&mut self, cases: &[Surveyed], [oldest, newest]: [Release; 2]) -> Tally {
        let mut tally = Tally::default();
        for case in cases {
            let of =
                |toolkit| case.cells.iter().filter(move |it| it.entry.at.toolkit == Some(toolkit));
            let earlier: Vec<Entry> = of(oldest).map(|it| it.entry.clone()).collect();
            let mut pairs =
                against::pairs(&mut Ruler::new(case.case, self.arrays), &earlier, of(newest));
            // What the suite leaves out on the old side is no part of the upgrade.
            pairs.retain(|it| it.is_like);
            // What it leaves out on the new side was not shown to survive it.
            let slots: HashSet<_> = of(newest).map(|it| it.entry.at.slot()).collect();
            let ran = earlier.iter().filter(|it| it.status == Status::Ok);
            tally.uncompared += ran.filter(|it| !slots.contains(&it.at.slot())).count() as u64;
            tally.add(case, &pairs);
            if self.results.suite.policy.judges_upgrade {
                self.add_lost(case, pairs.iter(), Axis::Toolkit);
            }
        }
        tally
    }

    fn add_lost<'p, 'c: 'p>(
        &mut self,
        case: &Surveyed,
        pairs: impl Iterator<Item = &'p Pair<'c>>,
        axis: Axis,
    ) {
        let lost = pairs.filter(|it| it.is_lost() && !self.held.contains(&it.cell.id));
        let lost = Vec::from_iter(lost.map(|it| it.cell));
        let standing = self.results.suite.policy.baseline.as_ref().map(|_| Standing::New);
        let findings = lost::findings((self.results, self.arrays), case, &lost, axis);
        self.findings.extend(findings.into_iter().map(|it| Finding { standing, ..it }));
    }
}

/// What ran for the baseline and has no cell now. Another toolkit or driver is no loss.
fn lost_coverage(results: &Results, cases: &[Surveyed], baseline: &Baseline) -> Vec<Gap> {
    let by_name: HashMap<_, _> = cases.iter().map(|it| (&it.case.name, it)).collect();
    let rejected: HashSet<_> = results.suite.rejected.iter().map(|it| &it.name).collect();
    let mut lost = BTreeMap::<String, BTreeSet<&String>>::new();
    for (name, stored) in baseline.cases.iter().filter(|it| !rejected.contains(it.0)) {
        let Some(case) = by_name.get(name) else {
            let reason = "in the baseline, and no longer in the suite".to_owned();
            lost.entry(reason).or_default().insert(name);
            continue;
        };
        let slots: HashSet<_> = case.cells.iter().map(|it| it.entry.at.slot()).collect();
        let devices: HashSet<_> = slots.iter().map(|it| (it.0, it.1, it.2)).collect();
        let ran = stored.cells.iter().filter(|it| it.status != Status::Unsupported);
        for Entry { at, .. } in ran.filter(|it| !slots.contains(&it.at.slot())) {
            let what = match devices.contains(&(at.kind, at.compute_capability, &*at.device)) {
                false => at.device_name(),
                true => {
                    let host = at.host_compiler.iter().map(|it| format!(" and {it}"));
                    let flags = at.flags.join(" ");
                    format!("target {} with flags `{flags}`{}", at.target, String::from_iter(host))
                }
            };
            let reason = format!("the baseline covers {what}, and this run does not");
            lost.entry(reason).or_default().insert(name);
        }
    }
    let gap = |(reason, cases): (String, BTreeSet<&String>)| {
        let cases = cases.into_iter().cloned().collect();
        Gap { kind: GapKind::Lost, reason, cases, cells: 0, blocks: false }
    };
    lost.into_iter().map(gap).collect()
}
