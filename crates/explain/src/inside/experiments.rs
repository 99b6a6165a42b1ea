//! Explains a replay's findings by the methods for kernels. Where those ask for another build of the
//! kernel, the whole program is built so, and the kernel is taken out of it.

use std::{collections::BTreeSet, sync::Arc};

use archsweep_compare::hazards::describe;
use archsweep_model::*;

use super::replay::{Member, Replay};
use crate::{
    by_symptom, checked,
    claim::{Notes, push_new},
    comparer::OutputComparer,
    hazards::remoteness,
    miscompile, reach,
    setup::UNOPTIMISED,
    trials::{
        CaseTrials, Wait, {self},
    },
    verdict,
};

const LINES: &str = "-lineinfo";

impl Replay<'_> {
    pub fn explain(&self, results: &Results, findings: &[Finding]) -> Wait<Vec<Finding>> {
        self.with_trials(results, |trials| {
            let of_checks = Vec::from_iter(
                findings.iter().filter_map(|it| Some((it, checked::hazard_of(results, it)?))),
            );
            let others = Vec::from_iter(
                findings.iter().filter(|it| checked::hazard_of(results, it).is_none()),
            );
            let mut explained = by_symptom::findings(trials, &others)?;
            checked::add(&mut explained, &of_checks);
            Ok(explained)
        })
    }

    /// For members that agree with each other, and not with the executor in this output. `shown` is
    /// that as a finding, which stands only if something on the GPU bears the executor out.
    pub fn miscompile(
        &self,
        results: &Results,
        output: &str,
        shown: &Finding,
    ) -> Wait<Vec<Finding>> {
        self.with_trials(results, |trials| {
            let (Some(comparer), Some(cell)) =
                (OutputComparer::new(trials, output), trials.cell(0))
            else {
                return Ok(Vec::new());
            };
            let (reference, mut notes) = (trials.reference(&cell)?, Notes::default());
            let reference = reach::between(&comparer, [&cell, &reference], &reference);
            crate::change::note_reference(&comparer, &cell, &reference, &mut notes);
            let Some(mut claim) = miscompile::judge(&comparer, &cell, &reference, &mut notes)?
            else {
                return Ok(Vec::new());
            };
            (claim.about.finding, claim.about.output) = (Some(0), Some(comparer.index));
            Ok(verdict::findings(trials, &[shown], &[claim]))
        })
    }

    /// Gives each finding its source line, from a build that differs in nothing but having them.
    pub fn add_lines(&self, results: &Results, findings: &mut [Finding]) -> Wait<()> {
        self.with_trials(results, |trials| {
            let each = findings.iter_mut().filter(|it| it.line.is_none()).map(|finding| {
                let at_fault =
                    finding.groups.iter().min_by_key(|it| it.verdict != GroupVerdict::Wrong);
                let Some(cell) = at_fault.and_then(|it| trials.cell(*it.cells.first()?)) else {
                    return Ok(());
                };
                let lined = cell.setup.with_flags(&[LINES]);
                let check = cell.setup.class.as_ref().map(|it| it.compute_capability);
                let checked =
                    trials.execute(&lined.on_reference(), 1, Mode { check, ..Mode::default() })?;
                let hazards = checked
                    .outcome
                    .all_hazards()
                    .filter(|it| it.kind.cause() == Some(finding.cause));
                let mut hazards = Vec::from_iter(hazards.filter(|it| it.line.is_some()));
                hazards.sort_by_key(|it| remoteness(it, finding.symptom));
                if finding.symptom == Symptom::Hazard && !hazards.is_empty() {
                    let messages = &mut finding.groups[0].messages;
                    messages.clear();
                    hazards.iter().for_each(|it| push_new(messages, describe(it).into()));
                }
                let entry = || {
                    checked.ptx().iter().find_map(|&it| {
                        line_of_result(&trials.text(it)?, &checked.kernel()?.lowered_name)
                    })
                };
                // Where a kernel stores its result says nothing of where it dies.
                let entry = || entry().filter(|_| finding.symptom != Symptom::Fails);
                finding.line = hazards.first().and_then(|it| it.line.clone()).or_else(entry);
                Ok(())
            });
            trials::all(each).map(drop)
        })
    }

    pub fn with_trials<T>(
        &self,
        results: &Results,
        work: impl for<'t> FnOnce(&'t CaseTrials<'t>) -> T,
    ) -> T {
        let inside = self.inside;
        // A second run of a cell must not be answered by its first.
        let is_of_use = |it: &&super::Ended| {
            !it.1.trial.is_owed || it.1.trial.task.place() == Some(&Place::Reference)
        };
        let done = inside
            .ended
            .get(&Some(self.id))
            .into_iter()
            .flatten()
            .filter(is_of_use)
            .copied()
            .collect();
        let cells = (0..results.cells.len() as CellId).collect();
        let of_program = |trial| self.trial_of_program(trial, &results.suite.cases[0]);
        let mut trials = CaseTrials::new(
            results,
            inside.resources,
            inside.arrays,
            0,
            cells,
            done,
            inside.left_us,
        );
        trials.adapt = Some(&of_program);
        (trials.most_instructions, trials.rival) = (self.most_instructions, self.rival);
        let result = work(&trials);
        inside.wanted.lock().extend(trials.take_wanted());
        result
    }

    fn trial_of_program(&self, mut trial: Trial, case: &Case) -> Result<Trial, &'static str> {
        (trial.case, trial.within) = (self.inside.index, Some(self.id.clone()));
        trial.label = format!("launch {}: {}", self.number, trial.label);
        if let TrialStep::Execute { launch, place, .. } = &mut trial.task {
            *launch = Some(self.launch_on(place));
        }
        let (build, is_edited) = (&mut trial.build, !trial.files.is_empty());
        if !build.sources.units.is_empty() {
            return Ok(trial);
        }
        let bare = BuildSpec { sources: Arc::default(), ..build.clone() };
        let alike = self.members.iter().filter(|it| !is_edited && it.build == bare);
        if let Some(member) =
            alike.min_by_key(|it| trial.task.place() != Some(&self.inside.place_of(it.cell)))
        {
            return Ok(Trial { build: bare, given: Some(member.artifact.clone()), ..trial });
        }
        let whole = self
            .inside
            .build_of(self.members[0].cell)
            .filter(|it| self.code.is_own && it.is_compiled());
        let (Some(BuildSpec { mut sources, product: Product::Program(program), .. }), Some(kernel)) =
            (whole, case.kernel())
        else {
            // The driver can at least compile the PTX of a kernel that came ready-made.
            let mut planned = bare.clone();
            let is_plain = planned.flags.pop().is_some_and(|it| it == UNOPTIMISED);
            let has_ptx =
                |it: &&Member| is_plain && it.build == planned && !it.artifact.ptx.is_empty();
            let member = self.members.iter().find(has_ptx).filter(|_| !is_edited);
            let member = member.ok_or(
                "the program's build does not make this kernel, so no other build can be tried",
            )?;
            return Ok(Trial { build: bare, given: Some(member.for_plain_jit()), ..trial });
        };
        if is_edited {
            Arc::make_mut(&mut sources).files.extend(build.sources.files.clone());
        }
        (build.sources, build.product) = (sources, Product::Within(program, kernel.names()));
        Ok(trial)
    }
}

/// The line that stores a kernel's results or, if several do, its first.
fn line_of_result(ptx: &str, kernel: &str) -> Option<SourceLine> {
    let mut module = archsweep_ptx::parse(ptx).ok()?;
    module.functions.retain(|it| it.name == kernel);
    let is_store = |words: &[String]| {
        ["st", "atom", "red"].contains(&&*words[0])
            && !words
                .iter()
                .any(|it| ["shared", "local", "param"].iter().any(|own| it.starts_with(own)))
    };
    let lines = |only_stores: bool| {
        let all = module.instructions().filter(|it| !only_stores || is_store(&it.mnemonic));
        let all = all.filter_map(|it| Some(it.location?.outermost)).filter(|it| it.line > 0);
        BTreeSet::from_iter(all.map(|it| (it.line, it.file)))
    };
    let stores = lines(true);
    let &(line, file) = if stores.len() == 1 { stores } else { lines(false) }.first()?;
    Some(SourceLine { file: module.files.get(&file)?.clone(), line })
}
