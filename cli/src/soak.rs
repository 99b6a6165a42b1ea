//! `--for`: sweeps every GPU again and again, since a bad one may be wrong once in thousands of launches.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use archsweep_loader::Bundle;
use archsweep_model::{Case, GapKind, Init, Run, Verdict, limits, words::count};

use crate::exit::NothingRan;

use crate::logs::tell;

/// Rounds grow until one takes this share of the time, so that few are stored.
const ROUNDS: u32 = 10;

pub fn is_fit(case: &Case) -> bool {
    case.matrix.every_device && case.kernel().is_some()
}

/// The first round and the last are the suite as it is. The result is the first round that does not
/// pass, or else the last, which is then the latest run too.
pub async fn rounds(
    bundle: &Bundle,
    time: Option<Duration>,
    sweep: impl AsyncFn(&Bundle) -> Result<Run>,
) -> Result<Run> {
    let began = Instant::now();
    let first = sweep(bundle).await?;
    let Some(time) = time.filter(|_| first.summary.verdict == Verdict::Consistent) else {
        return Ok(first);
    };
    let sweep = async |bundle: &Bundle| {
        let (mut bundle, spent) = (bundle.clone(), began.elapsed().as_millis() as u64);
        let limit = &mut bundle.suite.request.timeout_ms;
        *limit = limit.map(|it| it.saturating_sub(spent).max(1));
        sweep(&bundle).await
    };
    // With other inputs, a baseline could no longer tell a known finding from a new one.
    let mut later = bundle.clone();
    later
        .suite
        .cases
        .retain(|case| is_fit(case) && first.findings.iter().all(|it| it.case != case.name));
    if later.suite.cases.is_empty() {
        let id = &first.summary.id;
        bail!(NothingRan(format!(
            "--for has nothing to sweep: in run {id}, every kernel case has a known or waived finding"
        )));
    }
    (later.suite.request.baseline, later.suite.request.arrays) = Default::default();
    later.suite.name += " soak";
    let mut told = HashSet::new();
    let (mut repeats, mut rounds, mut launches) = (4, 1, 0);
    // The first round may have taken all the time, and has had no fresh input.
    while rounds == 1 || began.elapsed() < time {
        let round = Instant::now();
        later.suite.cases.iter_mut().for_each(|case| renew(case, repeats));
        let run = sweep(&later).await?;
        rounds += 1;
        launches += run.results.cells.iter().filter(|it| it.device.is_some()).count() as u64
            * u64::from(repeats);
        // A GPU with no twin is still held against its own repeats.
        let is_lacking =
            run.gaps.iter().any(|it| it.blocks && it.kind != GapKind::NothingToCompare);
        if run.summary.verdict == Verdict::Differences || is_lacking {
            tell!("Round {rounds} did not pass, after {}.", count(launches, "launch"));
            return Ok(run);
        }
        let failures =
            run.results.cells.iter().filter_map(|it| it.outcome.machine_fault.as_deref());
        for said in failures.filter(|it| told.insert((*it).to_owned())) {
            tell!("In round {rounds} a GPU failed: {said}");
        }
        let next = (time / ROUNDS).min(time.saturating_sub(began.elapsed()));
        let growth = next.div_duration_f64(round.elapsed()).clamp(0.5, 4.0);
        repeats = ((f64::from(repeats) * growth) as u32).clamp(2, limits::REPEATS);
    }
    let (rounds, launches) = (count(rounds, "round"), count(launches, "launch"));
    tell!("{rounds} passed, with {launches} of {}.", count(later.suite.cases.len(), "case"));
    sweep(bundle).await
}

/// Gives a case fresh inputs, unless it has an answer for those that it has.
fn renew(case: &mut Case, repeats: u32) {
    Arc::make_mut(&mut case.matrix).repeats = repeats;
    let has_answer = case.outputs().iter().any(|it| it.1.is_some());
    let Some(kernel) = case.kernel_mut() else { return };
    kernel.limits.clear();
    for region in Arc::make_mut(&mut kernel.launch).regions.iter_mut().filter(|_| !has_answer) {
        if let Init::Random(random) = &mut region.buffer.init {
            random.seed = fastrand::u32(..).into();
        }
    }
}
