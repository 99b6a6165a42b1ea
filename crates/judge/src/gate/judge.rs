//! Applies a run's baseline and waivers to its findings, and tallies what an upgrade changes.

use std::collections::HashSet;

use archsweep_model::{
    AgainstBaseline, Arrays, Axis, Baseline, BaselineCell, CellId, Date, Finding, Gaps, Goal,
    Judgement, ProgramKernels, Reason, Results, Standing, Status, WaiverUse,
};

use super::{
    against::{
        Pair, {self},
    },
    drift::DriftMeasurer,
    fingerprint::Fit,
    lost,
    span::{self, End},
    survey::{
        Surveyed, {self},
    },
    uncovered,
    upgrade::{
        Tally, {self},
    },
    waive,
};

/// What the suite's policy made of a run.
#[derive(Default)]
pub(crate) struct Applied {
    /// Positions of the cases in which every cell that ran had a baseline to be held against.
    pub held: HashSet<usize>,
    /// Those of the cases that were held against another environment's cells in the baseline.
    pub upgraded: HashSet<usize>,
    baseline: Option<AgainstBaseline>,
    waivers: Vec<WaiverUse>,
    /// With the names of the two sides.
    upgrades: Vec<([String; 2], Tally)>,
}

impl Applied {
    /// An upgrade's verdict waits for all the run's findings and gaps.
    pub fn into_judgement(self, findings: &[Finding], gaps: &Gaps) -> Judgement {
        let upgrades = self.upgrades.into_iter();
        let upgrades = upgrades.map(|(ends, it)| it.conclude(ends, findings, !gaps.block()));
        Judgement { baseline: self.baseline, waivers: self.waivers, upgrades: upgrades.collect() }
    }
}

/// Gives the findings their standing and waivers, and adds what the baseline shows.
pub(crate) fn apply(
    results: &Results,
    (findings, programs): (&mut Vec<Finding>, &mut [ProgramKernels]),
    gaps: &mut Gaps,
    today: Date,
    arrays: &dyn Arrays,
) -> Applied {
    let policy = &results.suite.request;
    let spans = if results.suite.is_inspection() { Vec::new() } else { span::all(results) };
    if spans.is_empty() && policy.baseline.is_none() && policy.waivers.is_empty() {
        return Applied::default();
    }
    let cases = survey::survey(results, findings, |_| true);
    let mut case_judge = CaseJudge {
        results,
        arrays,
        findings,
        programs,
        compared: HashSet::new(),
        upgraded: HashSet::new(),
        held: HashSet::new(),
    };
    let mut upgrades = Vec::new();
    let baseline = policy.baseline.as_deref().map(|baseline| {
        let (against, tally) = case_judge.against_baseline(&cases, baseline, gaps);
        let then = upgrade::software(baseline.cases.values().flat_map(|it| &it.cells));
        let now = upgrade::software(cases.iter().flat_map(|it| &it.cells).map(|it| &it.entry));
        let name = |what: &str, with: &str| match with {
            "" => what.to_owned(),
            _ => format!("{what} ({with})"),
        };
        upgrades.push(([name("the baseline", &then), name("this run", &now)], tally));
        uncovered::find(&results.suite, &cases, baseline, gaps);
        against
    });
    for span in spans {
        upgrades.push((span.each_ref().map(End::to_string), case_judge.across(&cases, &span)));
    }
    let CaseJudge { compared: held, upgraded, .. } = case_judge;
    let waivers = waive::apply((results, arrays), findings, today);
    Applied { held, upgraded, baseline, waivers, upgrades }
}

struct CaseJudge<'a> {
    results: &'a Results,
    arrays: &'a dyn Arrays,
    findings: &'a mut Vec<Finding>,
    programs: &'a mut [ProgramKernels],
    /// Positions of the cases in which every cell that ran had a baseline to be held against.
    compared: HashSet<usize>,
    upgraded: HashSet<usize>,
    /// Unsupported cells about which the baseline has had its say.
    held: HashSet<CellId>,
}

impl CaseJudge<'_> {
    fn against_baseline(
        &mut self,
        cases: &[Surveyed],
        baseline: &Baseline,
        gaps: &mut Gaps,
    ) -> (AgainstBaseline, Tally) {
        let source = (self.results, self.arrays);
        let file = self.results.suite.request.baseline_file.clone();
        let mut against = AgainstBaseline { file, ..AgainstBaseline::default() };
        let mut tally = Tally::new(Axis::Baseline);
        for (index, case) in cases.iter().enumerate() {
            let stored = baseline.cases.get(&case.case.name);
            let fit = stored.map(|it| super::fingerprint::fit(it, case.case));
            let Some(earlier) = stored.filter(|_| fit != Some(Fit::Stale)) else {
                let (list, why) = match stored {
                    Some(stored) => {
                        let reason =
                            Reason::StaleBaseline { may_be_an_edit: stored.launch.is_none() };
                        gaps.add(reason, &case.case.name, case.cells.len() as u64, true);
                        (&mut against.stale, "the baseline cannot judge the case as it is now")
                    }
                    None => (&mut against.added, "the baseline does not have the case"),
                };
                list.push(case.case.name.clone());
                tally.add(case, &[], case.cells.len());
                for &at in &case.findings {
                    self.findings[at].standing = Some(Standing::New);
                    self.findings[at].new_because = Some(why.to_owned());
                }
                continue;
            };
            let is_edited = fit == Some(Fit::Edited);
            against.edited.extend(is_edited.then(|| case.case.name.clone()));
            let (earlier, mut measurer) =
                (&earlier.cells, DriftMeasurer::new(case.case, self.arrays));
            let pairs = against::pairs(&mut measurer, earlier, case.cells.iter());
            for (pair, names) in pairs.iter().filter_map(|it| Some((it, it.environments()?))) {
                self.upgraded.insert(index);
                if pair.is_idle() {
                    gaps.add(Reason::SameEnvironments(names), &case.case.name, 1, true);
                }
            }
            against::rank(self.results, case, &pairs, (earlier, is_edited), self.findings);
            against::gone(case, &pairs, earlier, &mut against);
            let mut changed = against::changed(source, case, &pairs, self.findings, is_edited);
            let inside = self.programs.iter_mut().find(|it| it.case == case.case.name);
            let of_kernels = inside.map(|it| {
                super::kernels::against(self.results, (case, &pairs), it, changed.as_mut())
            });
            self.findings.extend(changed.into_iter().chain(of_kernels.into_iter().flatten()));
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
            tally.add(case, &pairs, 0);

            let is_held = |it: &&Pair| it.is_like && it.cell.entry.status == Status::Unsupported;
            self.held.extend(unkept().filter(is_held).map(|it| it.cell.id));
            against.compared += pairs.iter().filter(|it| it.is_compared()).count() as u64;
            let has_result = |it: &BaselineCell| it.status == Status::Ok || !it.outputs.is_empty();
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

    fn across(&mut self, cases: &[Surveyed], [oldest, newest]: &[End; 2]) -> Tally {
        let mut tally = Tally::new(oldest.axis());
        for case in cases {
            let of = |end| case.cells.iter().filter(move |it| End::has(end, &it.entry.at));
            let earlier: Vec<BaselineCell> = of(oldest).map(|it| it.entry.clone()).collect();
            let mut pairs = against::pairs(
                &mut DriftMeasurer::new(case.case, self.arrays),
                &earlier,
                of(newest),
            );
            // What the suite leaves out on the old side is no part of the upgrade.
            pairs.retain(|it| it.is_like);
            let like = pairs.len();
            let is_idle = |it| oldest.axis() == Axis::Toolkit && !self.results.uses_toolkit(it);
            pairs.retain(|it| !it.is_compared() || !is_idle(it.cell.id));
            // What it leaves out on the new side was not shown to survive it.
            let slots: HashSet<_> = of(newest).map(|it| it.entry.at.slot()).collect();
            let ran = earlier.iter().filter(|it| it.status == Status::Ok);
            let left_out = ran.filter(|it| !slots.contains(&it.at.slot())).count();
            tally.add(case, &pairs, like - pairs.len() + left_out);
            tally.ends[0].extend(of(oldest).map(|it| it.id));
            tally.ends[1].extend(of(newest).map(|it| it.id));
            if self.results.suite.request.goal == Goal::Upgrade {
                self.add_lost(case, pairs.iter(), oldest.axis());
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
        let standing = self.results.suite.request.baseline.as_ref().map(|_| Standing::New);
        let findings = lost::findings((self.results, self.arrays), case, &lost, axis);
        self.findings.extend(findings.into_iter().map(|it| Finding { standing, ..it }));
    }
}
