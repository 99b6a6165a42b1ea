//! `run` and `plan`.

use std::{path::Path, pin::pin, sync::Arc};

use anyhow::{Result, anyhow, bail, ensure};
use archsweep_client::{Remote, Terms};
use archsweep_loader::{Bundle, Overrides};
use archsweep_model::{
    run::{Progress, Run},
    suite::Suite,
};
use archsweep_suite::plan::Planner;
use tokio_util::sync::CancellationToken;

use super::offers;
use crate::{
    arguments::{Fleet, RunOptions, Selection},
    exit::{Exit, NothingRan},
    local_fleet::LocalFleet,
    machine::Machine,
    output_files,
    progress::ProgressView,
    reference, reports, signals, slurm,
};

pub async fn run(machine: &Machine, suite: &Path, options: &RunOptions) -> Result<Exit> {
    carry_out(machine, &load(suite, &options.selection)?, options).await
}

pub(super) async fn carry_out(
    machine: &Machine,
    bundle: &Bundle,
    options: &RunOptions,
) -> Result<Exit> {
    // Said at once, so that nobody waits for a long run to learn of a typing mistake.
    for rejected in &bundle.suite.rejected {
        eprintln!("error: {}", rejected.message);
    }
    if bundle.suite.cases.is_empty() {
        return Ok(Exit::BadInput);
    }
    // A mistake in the suite goes before whatever else kept the run from starting.
    let has_mistake = !bundle.suite.rejected.is_empty();
    let outcome = run_bundle(machine, bundle, options).await;
    outcome.map_err(|error| if has_mistake { anyhow!("{error:#}") } else { error })
}

async fn run_bundle(machine: &Machine, bundle: &Bundle, options: &RunOptions) -> Result<Exit> {
    let reach = &options.reach;
    let pools = reach.slurm.then(|| slurm::read(machine, reach.config.as_deref())).transpose()?;
    let mut bundle = with_policy(bundle.clone(), options)?;
    reach.apply(&mut bundle.suite, pools.as_ref().map(|(_, slurm)| slurm))?;
    let bundle = &bundle;
    let webhook = options.webhook()?.filter(|_| !bundle.suite.is_inspection());
    output_files::prepare(&options.files, &bundle.suite)?;
    let stop = signals::stop_token()?;
    let remote = if reach.slurm { None } else { machine.connect(&options.fleet).await? };
    let run = match &remote {
        Some(remote) if options.detach => {
            reports::print(&remote.submit(bundle, options.terms()).await?)?;
            return Ok(of_suite(&bundle.suite));
        }
        Some(remote) => sweep(remote, bundle, options.terms(), &stop).await?,
        None if let Some(pools) = pools => {
            let work = async |remote: &Remote| sweep(remote, bundle, options.terms(), &stop).await;
            slurm::with_pools(machine, pools, work).await?
        }
        None => {
            ensure!(!options.detach, "--detach needs --coordinator");
            sweep_here(machine, bundle, options.terms(), &stop).await?
        }
    };
    let exit = reports::deliver(&run, &options.files, machine, remote.as_ref()).await;
    reports::notify(&run, webhook.as_ref());
    exit
}

fn with_policy(mut bundle: Bundle, options: &RunOptions) -> Result<Bundle> {
    bundle.suite.policy.judges_upgrade = options.judges_upgrade;
    let cases = &options.selection.cases;
    if let Some(baseline) = &options.baseline {
        bundle.set_baseline(baseline, cases)?;
    }
    for waivers in &options.waivers {
        bundle.add_waivers(waivers, cases)?;
    }
    Ok(bundle)
}

/// Runs the suite on a fleet of this machine alone.
pub(super) async fn sweep_here(
    machine: &Machine,
    bundle: &Bundle,
    terms: Terms,
    stop: &CancellationToken,
) -> Result<Run> {
    let mut local = LocalFleet::start(machine, &bundle.suite).await?;
    let remote = local.remote.clone();
    let run = tokio::select! {
        run = sweep(&remote, bundle, terms, stop) => run,
        error = local.failure() => Err(error),
    };
    drop(remote);
    local.stop().await;
    run
}

/// Submits the suite and follows it to its end, which a signal brings forward.
async fn sweep(
    remote: &Remote,
    bundle: &Bundle,
    terms: Terms,
    stop: &CancellationToken,
) -> Result<Run> {
    let Some(submitted) = stop.run_until_cancelled(remote.submit(bundle, terms)).await else {
        bail!(NothingRan("interrupted before the run began".to_owned()));
    };
    let id = submitted?;
    let mut view = ProgressView::new();
    let mut show = |progress: &Progress| view.show(progress);
    let mut following = pin!(remote.follow(&id, &mut show));
    if let Some(summary) = stop.run_until_cancelled(&mut following).await {
        summary?;
    } else {
        // The run may have ended by itself in the meantime, and following it tells.
        if let Err(error) = remote.cancel(&id, "interrupted").await {
            tracing::warn!("cannot cancel run {id}: {error}");
        }
        following.await?;
    }
    Ok(remote.fetch_followed(&id).await?)
}

pub async fn plan(
    machine: &Machine,
    suite: &Path,
    selection: &Selection,
    fleet: &Fleet,
) -> Result<Exit> {
    let suite = Arc::new(load(suite, selection)?.suite);
    let mut offers = match (fleet.address(), &selection.reference) {
        (None, Some(_)) => vec![machine.agent_for(&suite, "", "").await?.offer().clone()],
        _ => offers::on_offer(machine, fleet).await?,
    };
    offers.iter_mut().for_each(|offer| offer.spread_system());
    let compilers: Vec<_> = offers.iter().flat_map(|offer| offer.compilers.clone()).collect();
    let devices: Vec<_> = offers.iter().flat_map(|offer| offer.devices.clone()).collect();
    let planner = Planner::resume(Arc::clone(&suite), &compilers, &devices)?;
    reports::print(&archsweep_report::plan(&suite, planner.plan()))?;
    Ok(of_suite(&suite))
}

/// For a command that does not wait for results.
fn of_suite(suite: &Suite) -> Exit {
    if suite.rejected.is_empty() { Exit::Success } else { Exit::BadInput }
}

pub(super) fn load(suite: &Path, selection: &Selection) -> Result<Bundle> {
    let overrides = Overrides {
        toolkits: selection.toolkits.clone(),
        cases: selection.cases.clone(),
        compiler: selection.compiler,
    };
    let mut bundle = archsweep_loader::load(suite, &overrides)?;
    if let Some(named) = &selection.reference {
        reference::confine(&mut bundle.suite, named);
    }
    Ok(bundle)
}
