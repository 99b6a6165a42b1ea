//! A planner of experiments that asks for one of each kind, whatever the findings.

use std::sync::Arc;

use archsweep_explain::Step;
use archsweep_model::{
    Arrays, Comparison, Digest, Mode, Note, NoteKind, Offer, Place, Results, Sanitizer, Status,
    Tools, Trial, TrialResources, TrialResult, TrialStep,
};

use crate::samples::BAD_FLAG;

pub const GENERATED: &str = "__global__ void k(unsigned *out) { *out = 1; }";

/// How each trial of `explain` ends on a fleet that has every tool. The last two are round two.
pub const ENDINGS: [(&str, Status); 11] = [
    ("again", Status::Ok),
    ("again", Status::Ok),
    ("named", Status::Ok),
    ("sanitized", Status::Ok),
    ("reference", Status::Ok),
    ("listed", Status::Ok),
    ("built", Status::Ok),
    ("refused", Status::BuildFailed),
    ("nowhere", Status::NotRun),
    ("generated", Status::Ok),
    ("built before", Status::Ok),
];

pub fn with_tools(offer: Offer) -> Offer {
    Offer { tools: Tools { sanitizer: true, disassembler: true }, ..offer }
}

pub fn endings(trials: &[TrialResult]) -> Vec<(&str, Status)> {
    trials.iter().map(|it| (it.trial.label.as_str(), it.outcome.status)).collect()
}

/// A trial of the run's first build, with one more flag unless that is empty.
pub fn trial(results: &Results, label: &str, flag: &str, task: TrialStep) -> Trial {
    let mut build = results.plan.build_spec(&results.suite, 0);
    build.flags.extend((!flag.is_empty()).then(|| flag.to_owned()));
    Trial::new(0, label.to_owned(), build, task)
}

pub fn execute(place: Place, sanitizer: Option<Sanitizer>) -> TrialStep {
    TrialStep::Execute {
        launch: None,
        repeats: 2,
        mode: Mode { sanitizer, ..Mode::default() },
        place,
    }
}

/// Its verdict is a note that gives the budget which it was last called with.
pub fn explain(
    results: &Results,
    comparison: &Comparison,
    trials: &[TrialResult],
    resources: &TrialResources,
    _: &dyn Arrays,
) -> Step {
    if resources.budget_us == 0 || trials.len() == ENDINGS.len() {
        let text = resources.budget_us.to_string();
        let note = Note { case: String::new(), kind: NoteKind::Inexact, output: None, text };
        return Step::Done(Comparison { notes: vec![note], ..comparison.clone() });
    }
    let class = || Place::Class(results.plan.classes[0].clone());
    let trial = |label, flag, task| trial(results, label, flag, task);
    if !trials.is_empty() {
        let mut generated = trial("generated", "", execute(class(), None));
        let files = &mut Arc::make_mut(&mut generated.build.sources).files;
        files.insert("k.cu".to_owned(), Digest::of(GENERATED.as_bytes()));
        generated.files.push(GENERATED.to_owned());
        return Step::More(vec![generated, trial("built before", "-x", execute(class(), None))]);
    }
    let last = resources.devices.iter().map(|device| device.uuid.clone()).max().unwrap_or_default();
    Step::More(vec![
        trial("again", "", execute(class(), None)),
        trial("again", "", execute(class(), None)),
        trial("named", "-x", execute(Place::Device(last), None)),
        trial("sanitized", "", execute(class(), Some(Sanitizer::Racecheck))),
        trial("reference", "-x", execute(Place::Reference, None)),
        trial("listed", "-x", TrialStep::Disassemble),
        trial("built", "-x", TrialStep::Build),
        trial("refused", BAD_FLAG, execute(class(), None)),
        trial("nowhere", "-y", execute(Place::Device("absent".to_owned()), None)),
    ])
}
