//! A real agent does each kind of experiment that needs no GPU, for a planner that asks for them.

use archsweep_coordinator::{Coordinator, Listen, Settings};
use archsweep_explain::Step;
use archsweep_model::{
    Arrays, Comparison, Digest, Mode, Place, Results, Status, Trial, TrialResources, TrialResult,
    TrialStep,
};
use archsweep_store::Home;
use archsweep_testkit::wait_until;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::{FILL, case, site, write_suite};

/// Lists and runs a changed kernel, built for a target that no device here has.
fn explain(
    results: &Results,
    comparison: &Comparison,
    trials: &[TrialResult],
    _: &TrialResources,
    _: &dyn Arrays,
) -> Step {
    if !trials.is_empty() {
        return Step::Done(comparison.clone());
    }
    let (source, mut build) =
        (FILL.replace('7', "0x2a"), results.plan.build_spec(&results.suite, 0));
    let files = &mut std::sync::Arc::make_mut(&mut build.sources).files;
    files.values_mut().for_each(|file| *file = Digest::of(source.as_bytes()));
    build.arch = "sm_90a".parse().ok();
    let trial = |task| Trial {
        case: 0,
        label: String::new(),
        build: build.clone(),
        files: vec![source.clone()],
        task,
        given: None,
        is_owed: false,
        within: None,
    };
    let run = TrialStep::Execute {
        launch: None,
        repeats: 1,
        mode: Mode::default(),
        place: Place::Reference,
    };
    Step::More(vec![trial(TrialStep::Disassemble), trial(run)])
}

#[test]
#[ignore = "needs micromamba, for a disassembler; .ci/run has it"]
fn a_tooled_agent_builds_lists_and_runs_a_generated_source() {
    archsweep_testkit::full_toolkit("13.0");
    let (site, runtime) = (site(), Runtime::new().unwrap());
    let home = Home::at(site.path("coordinator"));
    let listen = Listen::Unix(site.path("socket"));
    let settings =
        Settings { explainer: explain, ..Settings::new(home.clone(), "t".into(), listen) };
    let coordinator = runtime.block_on(Coordinator::bind(settings)).unwrap();
    let site = site.set("ARCHSWEEP_COORDINATOR", coordinator.url()).set("ARCHSWEEP_TOKEN", "t");
    runtime.spawn(coordinator.serve(CancellationToken::new()));
    let _agent = site.start("agent --reference 8.0");
    wait_until("the agent joins", || site.run("fleet").stdout.contains("12.4"));
    write_suite(&site, "toolkits = ['12.4']", &case("fill", "fill.cu"));
    let latest = || {
        let runs = home.runs().unwrap();
        runs.load(&runs.resolve("latest").unwrap()).unwrap()
    };

    site.run("run suite.toml").expect(3, "");
    let run = latest();
    let [listed, judged] = &run.experiments[..] else { panic!("{:?}", run.experiments) };
    assert_eq!(
        [listed.outcome.status, judged.outcome.status],
        [Status::Ok; 2],
        "{listed:?} {judged:?}"
    );
    let read = |digest| home.blobs().unwrap().read(digest).unwrap();
    let listing = String::from_utf8(read(listed.listing.unwrap())).unwrap();
    assert!(listing.contains("sm_90a") && listing.contains("STG"), "{listing}");
    assert_eq!(read(judged.outcome.outputs[0].digests[0]), [42, 0, 0, 0].repeat(4));
    assert_eq!((judged.outcome.exact(), &judged.device), (Some(true), &None));

    site.run("run suite.toml --no-explain").expect(3, "");
    assert_eq!(latest().experiments, []);
    site.run("run suite.toml --no-explain --explain-budget 1s").expect(2, "cannot be used with");
}
