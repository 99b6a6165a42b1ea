//! Rounds of experiments, with and without faults.

use archsweep_explain::Step;
use archsweep_model::{Outcome, Place, Request, Status, TrialResult, TrialStep};
use archsweep_proto::messages::CPU;

use super::{
    harness::{Harness, PATIENCE, POLICY},
    samples::{DEVICE_US, matrix, offer, suite},
    script::{
        ENDINGS, endings, execute, trial, with_tools, {self},
    },
};
use crate::{
    Event, Explainer, Policy,
    experiments::ROUNDS,
    task::{AgentKey, Job, Report},
};

const AGENTS: [&str; 3] = ["builder", "plain", "tooled"];

fn join(fleet: &mut Harness, name: &str) -> AgentKey {
    let offer = match name {
        "builder" => with_tools(offer(&[], &[12])),
        "plain" => offer(&[(9, "z")], &[]),
        _ => with_tools(offer(&[(9, "t")], &[])),
    };
    fleet.join(name, offer)
}

/// A run of one cell that has just ended, and its agents.
fn swept(policy: Policy, request: Request, explainer: Explainer) -> (Harness, [AgentKey; 3]) {
    let mut fleet = Harness::new(policy);
    fleet.explainer = explainer;
    let agents = AGENTS.map(|name| join(&mut fleet, name));
    fleet.submit_on(request, "run", suite(1, matrix(&[])));
    fleet.round(agents[0]);
    assert_eq!(fleet.round(agents[1]), 1);
    (fleet, agents)
}

fn reason(result: &TrialResult) -> &str {
    result.outcome.reason.as_deref().unwrap()
}

#[test]
fn every_trial_runs_where_it_must_and_builds_are_shared() {
    let (mut fleet, _) = swept(POLICY, Request::default(), script::explain);
    fleet.write_all();
    assert_eq!((fleet.progress["run"].experiments, fleet.progress["run"].experiments_done), (9, 1));
    let mut jobs = Vec::new();
    while let Some((&lease, (agent, job))) = fleet.held.first_key_value() {
        jobs.push(job.clone());
        fleet.finish(*agent, &[lease]);
    }
    let trials = &fleet.experiments["run"];
    assert_eq!(endings(trials), ENDINGS);
    let count = |is_kind: fn(&Job) -> bool| jobs.iter().filter(|job| is_kind(job)).count();
    assert_eq!(count(|job| matches!(job, Job::Build { .. })), 3);
    assert_eq!(count(|job| matches!(job, Job::Execute { .. })), 7);
    assert_eq!(count(|job| matches!(job, Job::Execute { device, .. } if device == CPU)), 1);
    let uuid = |at: usize| trials[at].device.as_ref().map(|device| device.uuid.as_str());
    assert_eq!([2, 3, 4].map(uuid), [Some("z"), Some("t"), None]);
    assert!(trials[5].listing.is_some() && trials[6].artifact.is_some());
    assert!(reason(&trials[8]).contains("device absent, which was not on offer"));
}

#[test]
fn a_tool_that_nobody_offers_is_not_waited_for() {
    let mut fleet = Harness::new(POLICY);
    fleet.explainer = script::explain;
    fleet.join("bare", offer(&[(9, "a")], &[12]));
    fleet.submit("run", suite(1, matrix(&[])));
    fleet.drain();
    let trials = &fleet.experiments["run"];
    assert!(reason(&trials[3]).contains("compute-sanitizer"), "{}", reason(&trials[3]));
    assert!(reason(&trials[5]).contains("cuobjdump"), "{}", reason(&trials[5]));
}

#[test]
fn a_lost_device_is_waited_for_only_so_long() {
    let (mut fleet, [_, plain, _]) = swept(POLICY, Request::default(), script::explain);
    fleet.lose(plain);
    fleet.drain();
    assert_eq!(fleet.waiting("run"), Some("the agent with Model 9 z"));
    fleet.pass(PATIENCE);
    fleet.drain();
    let mut expected = ENDINGS;
    expected[2].1 = Status::NotRun;
    assert_eq!(endings(&fleet.experiments["run"]), expected);
}

#[test]
fn a_timeout_ends_the_round_and_a_stop_during_a_review_starts_none() {
    let request = Request { timeout_ms: Some(5000), ..Request::default() };
    let (mut fleet, _) = swept(POLICY, request, script::explain);
    fleet.pass(5000);
    assert!(fleet.held.is_empty());
    assert_eq!(reason(&fleet.experiments["run"][0]), "the run was stopped: timed out after 5s");

    let (mut fleet, _) = swept(POLICY, Request::default(), script::explain);
    fleet.slow_reviews = true;
    fleet.drain();
    fleet.cancel("run");
    while fleet.review_one() {}
    assert_eq!(endings(&fleet.experiments["run"]), ENDINGS[..9]);
}

#[test]
fn the_budget_ends_gpu_trials_within_a_round_and_no_others() {
    let greedy: Explainer = |results, comparison, trials, _, _| {
        let gpu = trial(results, "gpu", "", execute(Place::Device("z".to_owned()), None));
        let cpu = trial(results, "cpu", "", execute(Place::Reference, None));
        match trials.len() {
            0 | 20 => Step::More([vec![gpu; 10], vec![cpu; 10]].concat()),
            _ => Step::Done(comparison.clone()),
        }
    };
    let request = Request { explain_budget_ms: Some(3 * DEVICE_US / 1000), ..Request::default() };
    let (mut fleet, _) = swept(POLICY, request, greedy);
    assert_eq!(fleet.drain(), 3 + 20);
    assert!(reason(&fleet.experiments["run"][20]).contains("--explain-budget"));
}

#[test]
fn a_planner_that_never_ends_or_goes_wrong_does_not_cost_the_run() {
    let planners: [(Explainer, u32); 4] = [
        (|results, _, _, _, _| Step::More(vec![trial(results, "", "", TrialStep::Build)]), ROUNDS),
        (|_, _, _, _, _| Step::More(Vec::new()), 0),
        (|_, _, _, _, _| panic!("a fault in the planner"), 0),
        (
            |results, _, _, _, _| {
                let mut stray = trial(results, "", "", TrialStep::Build);
                stray.case = 1;
                Step::More(vec![stray])
            },
            0,
        ),
    ];
    for (planner, trials) in planners {
        let (fleet, _) = swept(POLICY, Request::default(), planner);
        assert_eq!(fleet.statuses("run"), [Status::Ok]);
        assert_eq!(fleet.experiments["run"].len(), trials as usize);
    }
}

#[test]
fn an_array_of_the_wrong_size_is_never_recorded() {
    let (mut fleet, _) =
        swept(POLICY, Request { explain_budget_ms: None, ..Request::default() }, script::explain);
    fleet.submit("short", suite(1, matrix(&[])));
    while let Some((lease, (agent, job))) = fleet.held.pop_first() {
        let report = match super::harness::answer(&job) {
            Report::Ran(outcome, _) => Report::Ran(outcome, vec![3]),
            report => report,
        };
        fleet.tell(Event::Heard { agent, reports: vec![(lease, report)] });
    }
    assert!(fleet.reason("short", 0).contains("`out` does not have its 4 bytes"));
}

/// Tools and devices that are away when the experiments begin are not used, so all are kept until
/// that is durable. Then anything may happen.
#[test]
fn faults_change_no_experiment() {
    let policy = Policy { wait_for_agents_ms: 1 << 40, max_attempts: 1000, ..POLICY };
    let mut restarts = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut fleet, agents) = swept(policy, Request::default(), script::explain);
        let mut agents = agents.map(Some);
        fleet.write_all();
        fleet.slow_reviews = true;
        while fleet.sealed.is_empty() {
            let which = random.usize(..AGENTS.len());
            match (random.u32(..100), agents[which]) {
                (0..4, _) => {
                    fleet.restart();
                    (agents, restarts) = ([None; 3], restarts + 1);
                }
                (4..30, _) => _ = fleet.write_one(),
                (30..40, _) => _ = fleet.review_one(),
                (40..45, _) => fleet.pass(random.u64(..3000)),
                (_, None) => agents[which] = Some(join(&mut fleet, AGENTS[which])),
                (45..55, Some(agent)) => {
                    fleet.lose(agent);
                    agents[which] = None;
                }
                (_, Some(agent)) => {
                    let lease = random.choice(fleet.leases_of(agent));
                    fleet.finish(agent, lease.as_slice());
                }
            }
        }
        assert_eq!(endings(&fleet.experiments["run"]), ENDINGS, "seed {seed}");
    }
    assert!(restarts > 300);
}

#[test]
fn after_a_restart_experiments_begin_only_when_the_fleet_is_back() {
    let mut fleet = Harness::new(POLICY);
    (fleet.explainer, fleet.slow_reviews) = (script::explain, true);
    let offer = with_tools(offer(&[(9, "a")], &[12]));
    fleet.join("a", offer.clone());
    fleet.submit("run", suite(1, matrix(&[])));
    fleet.drain();
    fleet.write_all();
    fleet.slow_reviews = false;
    fleet.restart();
    fleet.join("a", offer);
    fleet.drain();
    assert_eq!(endings(&fleet.experiments["run"]), ENDINGS);
}

#[test]
fn a_case_is_tried_as_soon_as_its_cells_are_in_and_not_again() {
    let mut fleet = Harness::new(POLICY);
    fleet.explainer = |results, comparison, trials, _, _| match trials {
        [] => Step::More(vec![trial(results, "cpu", "", execute(Place::Reference, None))]),
        _ => Step::Done(comparison.clone()),
    };
    let [builder, gpu] = ["builder", "plain"].map(|name| join(&mut fleet, name));
    fleet.submit("run", suite(2, matrix(&[])));
    let first_build = fleet.leases_of(builder)[0];
    fleet.finish(builder, &[first_build]);
    let lease = fleet.leases_of(gpu)[0];
    fleet.held.remove(&lease);
    let fault = Report::Ran(Outcome::without_output(Status::Fault, "it crashed"), Vec::new());
    fleet.tell(Event::Heard { agent: gpu, reports: vec![(lease, fault)] });

    let is_trial = |job: &Job| matches!(job, Job::Execute { device, .. } if device == CPU);
    assert!(fleet.held.values().any(|it| is_trial(&it.1)), "the second case is not built yet");
    assert_eq!(fleet.drain(), 2, "the trial and the second cell");
    assert_eq!(endings(&fleet.experiments["run"]), [("cpu", Status::Ok)]);
}
