//! Checks for hazards beside the GPUs' work, with and without faults.

use std::sync::Arc;

use archsweep_model::{
    Artifact, Cause, Check, DeviceKind, Digest, Hazard, HazardKind, Outcome, Request, Run,
    SourceLine, Status, Symptom, Verdict,
};

use super::{
    harness::{Harness, PATIENCE, POLICY, answer},
    samples::{matrix, offer, suite},
    script,
};
use crate::{
    Event, Policy,
    task::{Job, Lease, Report},
};

/// Changes the scripted compiler's image, and not its PTX.
const BACK_END: &str = "-back";
/// Gives the PTX a race.
const RACY: &str = "-racy";

fn race(has_lines: bool) -> Hazard {
    let line = has_lines.then(|| SourceLine { file: "k.cu".into(), line: 7 });
    Hazard { line, ..Hazard::new(HazardKind::Race, "two threads met") }
}

/// As `answer`, with PTX whose digests say whether it has a race and whether it has lines.
fn answer_with_ptx(job: &Job) -> Report {
    let word = |is_set: bool| Digest::of(&[is_set.into()]);
    let mut report = answer(job);
    match (job, &mut report) {
        (Job::Build { spec, .. }, Report::Built(built)) => {
            let Ok(Artifact::Kernel(artifact)) = &mut built.result else { panic!("no kernel") };
            let artifact = Arc::make_mut(artifact);
            let has = |flag| word(spec.flags.iter().any(|it| it == flag));
            (artifact.ptx, artifact.code.ptx) =
                (vec![has(RACY), has("-lineinfo")], Some(has(RACY)));
        }
        (Job::Execute { execution, device }, Report::Ran(outcome, sizes)) => {
            let [is_racy, has_lines] = [0, 1].map(|at| execution.artifact.ptx[at] == word(true));
            let hazards = Vec::from_iter(is_racy.then(|| race(has_lines)));
            if execution.mode.check.is_some() {
                let check = Some(Check { hazards, ..Check::default() }.into());
                (*outcome, *sizes) = (Outcome::ok(Vec::new()), Vec::new());
                outcome.kernel_mut().check = check;
            } else if device == "reference" {
                (outcome.hazards, outcome.kernel_mut().open) = (hazards, Some(Vec::new()));
            }
        }
        _ => {}
    }
    report
}

fn is_check(job: &Job) -> bool {
    matches!(job, Job::Execute { execution, .. } if execution.mode.check.is_some())
}

fn finish(fleet: &mut Harness, lease: Lease) -> Job {
    let (agent, job) = fleet.held.remove(&lease).unwrap();
    fleet.tell(Event::Heard { agent, reports: vec![(lease, answer_with_ptx(&job))] });
    job
}

/// Answers the jobs that are `wanted` until none is left, and returns them.
fn drain(fleet: &mut Harness, wanted: impl Fn(&Job) -> bool) -> Vec<Job> {
    let mut jobs = Vec::new();
    while let Some((&lease, _)) = fleet.held.iter().find(|(_, (_, job))| wanted(job)) {
        jobs.push(finish(fleet, lease));
    }
    jobs
}

fn started(policy: Policy, flags: &[&str]) -> Harness {
    let mut fleet = Harness::new(policy);
    fleet.join("node", offer(&[(9, "a"), (8, "b")], &[12]));
    fleet.submit_on(
        Request { explain_budget_ms: None, ..Request::default() },
        "run",
        suite(2, matrix(flags)),
    );
    fleet
}

fn record(fleet: &Harness) -> Run {
    fleet.concluded("run", &mut Default::default())
}

#[test]
fn equal_ptx_is_checked_once_for_each_launch_before_any_cell_ends() {
    let mut fleet = started(POLICY, &[BACK_END]);
    let early = drain(&mut fleet, |job| matches!(job, Job::Build { .. }) || is_check(job));
    assert_eq!((early.len(), early.iter().filter(|it| is_check(it)).count()), (4 + 2, 2));
    assert_eq!(drain(&mut fleet, |_| true).len(), 8);
    let run = record(&fleet);
    assert!(run.results.cells.iter().all(|it| it.outcome.is_watched()));
    assert_eq!((run.summary.verdict, &run.gaps), (Verdict::Consistent, &vec![]));
}

#[test]
fn a_hazard_is_a_finding_with_its_line_though_all_cells_agree() {
    let mut fleet = started(POLICY, &[RACY]);
    drain(&mut fleet, |_| true);
    let run = record(&fleet);
    assert_eq!((run.summary.verdict, run.findings.len()), (Verdict::Differences, 2));
    for finding in &run.findings {
        assert_eq!((finding.symptom, finding.cause), (Symptom::Hazard, Cause::Race));
        assert_eq!(finding.line, race(true).line);
        assert_eq!(Vec::from_iter(finding.groups.iter().map(|it| it.cells.len())), [2, 2]);
    }
}

#[test]
fn a_hazard_stands_when_its_lines_cannot_be_had() {
    let mut fleet = started(POLICY, &[RACY]);
    drain(&mut fleet, |job| !matches!(job, Job::Build { spec, .. } if spec.flags.len() == 2));
    fleet.lose(1);
    fleet.pass(PATIENCE);
    let found =
        Vec::from_iter(record(&fleet).findings.iter().map(|it| (it.cause, it.line.is_some())));
    assert_eq!((found, &record(&fleet).gaps), (vec![(Cause::Race, false); 2], &vec![]));
}

#[test]
fn a_check_that_is_lost_in_any_way_makes_the_run_incomplete() {
    let losses: [fn(&mut Harness); 4] = [
        |fleet| fleet.cancel("run"),
        |fleet| {
            fleet.lose(1);
            fleet.pass(PATIENCE);
        },
        // It answers as for a cell.
        |fleet| _ = fleet.drain(),
        |fleet| {
            let failed = Report::Ran(Outcome::without_output(Status::NotRun, "killed"), Vec::new());
            let reports =
                std::mem::take(&mut fleet.held).into_keys().map(|it| (it, failed.clone()));
            fleet.tell(Event::Heard { agent: 1, reports: reports.collect() });
        },
    ];
    for lose in losses {
        let mut fleet = started(POLICY, &[BACK_END]);
        drain(&mut fleet, |job| !is_check(job));
        assert!(fleet.sealed.is_empty());
        lose(&mut fleet);
        assert_eq!(fleet.statuses("run"), [Status::Ok; 8]);
        assert_eq!(record(&fleet).summary.verdict, Verdict::Incomplete);
        assert!(record(&fleet).gaps.iter().any(|it| it.blocks && it.cells == 8));
    }
}

#[test]
fn what_a_reference_cell_runs_is_not_checked_again() {
    let (mut fleet, mut both) = (Harness::new(POLICY), offer(&[(9, "reference"), (9, "a")], &[12]));
    both.devices[0].class.kind = DeviceKind::Reference;
    fleet.join("node", both);
    fleet.submit("run", suite(1, matrix(&[RACY])));
    assert!(!drain(&mut fleet, |_| true).iter().any(is_check));
    let run = record(&fleet);
    let [finding] = &run.findings[..] else { panic!() };
    assert_eq!(Vec::from_iter(finding.groups.iter().map(|it| it.cells.len())), [2, 2]);
}

#[test]
fn a_restart_repeats_no_check_that_was_written() {
    for has_experiments in [false, true] {
        let mut fleet = Harness::new(POLICY);
        fleet.explainer = script::explain;
        let node = || script::with_tools(offer(&[(9, "a")], &[12]));
        fleet.join("node", node());
        fleet.submit("run", suite(1, matrix(&[RACY])));
        drain(&mut fleet, |job| matches!(job, Job::Build { .. }) || is_check(job));
        if has_experiments {
            fleet.round(1);
        }
        fleet.write_all();
        assert_eq!(fleet.progress["run"].experiments > 0, has_experiments);
        fleet.restart();
        fleet.join("node", node());
        assert!(!fleet.held.values().any(|it| is_check(&it.1)));
        fleet.drain();
        assert_eq!(record(&fleet).findings[0].line, race(true).line);
    }
}

#[test]
fn faults_change_no_check() {
    let checks = |fleet: &Harness| {
        Vec::from_iter(
            fleet.results("run").cells.iter().map(|it| it.outcome.kernel().check.clone()),
        )
    };
    let policy = Policy { max_attempts: 100, ..POLICY };
    let mut calm = started(policy, &[BACK_END, RACY]);
    drain(&mut calm, |_| true);
    for seed in 0..100 {
        let (mut fleet, mut random) =
            (started(policy, &[BACK_END, RACY]), fastrand::Rng::with_seed(seed));
        fleet.write_all();
        while let Some(lease) = random.choice(Vec::from_iter(fleet.held.keys().copied())) {
            let fault = random.u32(..20);
            match fault {
                0 => fleet.restart(),
                1..6 => _ = fleet.write_one(),
                _ => _ = finish(&mut fleet, lease),
            }
            if fault < 2 {
                fleet.join("node", offer(&[(9, "a"), (8, "b")], &[12]));
            }
        }
        assert_eq!(checks(&fleet), checks(&calm), "seed {seed}");
    }
}
