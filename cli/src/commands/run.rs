//! `run` and `plan`.

use std::{path::Path, pin::pin, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use archsweep_client::{Remote, Webhook};
use archsweep_loader::Bundle;
use archsweep_model::{Progress, Run, Scope, Suite};
use archsweep_report::Notice;
use archsweep_slurm::Slurm;
use tokio_util::sync::CancellationToken;

use super::offers;
use crate::{
    arguments::{Fleet, ReportFiles, RunOptions, Selection},
    exit::{Exit, NothingRan},
    local_fleet::LocalFleet,
    machine::Machine,
    output_files,
    progress::ProgressView,
    reports,
    settings::CoordinatorFile,
    signals, slurm, soak,
};

/// Where a run takes place, and where its results go.
pub(super) struct Delivery<'a> {
    pub fleet: &'a Fleet,
    pub pools: Option<(CoordinatorFile, Slurm)>,
    pub detach: bool,
    pub files: &'a ReportFiles,
    pub webhook: Option<Webhook>,
    pub soak: Option<Duration>,
}

pub async fn run(machine: &Machine, bundle: Bundle, options: &RunOptions) -> Result<Exit> {
    let RunOptions { devices, fleet, files, detach, soak, .. } = options;
    with_suite(bundle, async |mut bundle| {
        let pools =
            devices.slurm.then(|| slurm::read(machine, devices.config.as_deref())).transpose()?;
        options.baseline.iter().try_for_each(|it| bundle.set_baseline(it))?;
        options.waivers.iter().try_for_each(|it| bundle.add_waivers(it))?;
        ensure!(
            devices.min_coverage.is_none()
                || bundle.suite.cases.iter().any(|it| it.matrix.every_device),
            "--min-coverage needs --every-device, or `every_device` in the suite"
        );
        ensure!(
            soak.is_none() || bundle.suite.cases.iter().any(soak::is_fit),
            "--for needs kernel cases under --every-device; `archsweep extract` makes some of a program"
        );
        if let Some((_, slurm)) = &pools {
            let known = Vec::from_iter(slurm.pools.keys().cloned());
            for name in &devices.pools {
                let exists = known.iter().any(|it| Scope::names(name, it));
                ensure!(exists, "there is no pool {name}; the pools are {}", known.join(", "));
            }
        }
        let webhook = options.webhook()?;
        carry_out(machine, &bundle, Delivery { fleet, pools, detach: *detach, files, webhook, soak: *soak })
            .await
    })
    .await
}

pub(super) async fn with_suite(
    bundle: Bundle,
    work: impl AsyncFnOnce(Bundle) -> Result<Exit>,
) -> Result<Exit> {
    // Said at once, so that nobody waits for a long run to learn of a typing mistake.
    for rejected in &bundle.suite.rejected {
        eprintln!("error: {}", rejected.message);
    }
    // A mistake in the suite goes before whatever else kept the run from starting.
    let has_mistake = !bundle.suite.rejected.is_empty();
    work(bundle).await.map_err(|error| if has_mistake { anyhow!("{error:#}") } else { error })
}

pub(super) async fn carry_out(
    machine: &Machine,
    bundle: &Bundle,
    to: Delivery<'_>,
) -> Result<Exit> {
    output_files::prepare(to.files, &bundle.suite)?;
    let stop = signals::stop_token()?;
    let remote = if to.pools.is_some() { None } else { machine.connect(to.fleet).await? };
    let work = async |remote: &Remote| {
        soak::rounds(bundle, to.soak, async |bundle| sweep(remote, bundle, &stop).await).await
    };
    let run = match &remote {
        Some(remote) if to.detach => {
            reports::print(&remote.submit(bundle).await?)?;
            return Ok(of_suite(&bundle.suite));
        }
        Some(remote) => work(remote).await?,
        None if let Some(pools) = to.pools => slurm::with_pools(machine, pools, work).await?,
        None => {
            ensure!(!to.detach, "--detach needs --coordinator");
            on_this_machine(machine, &bundle.suite, work).await?
        }
    };
    let exit = reports::deliver(&run, to.files, machine, remote.as_ref()).await;
    reports::notify(Notice::of_run(&run), to.webhook.as_ref());
    exit
}

/// Runs the suite on a fleet of this machine alone.
pub(super) async fn sweep_here(
    machine: &Machine,
    bundle: &Bundle,
    stop: &CancellationToken,
) -> Result<Run> {
    on_this_machine(machine, &bundle.suite, async |remote| sweep(remote, bundle, stop).await).await
}

async fn on_this_machine(
    machine: &Machine,
    suite: &Suite,
    work: impl AsyncFnOnce(&Remote) -> Result<Run>,
) -> Result<Run> {
    let mut local = LocalFleet::start(machine, suite).await?;
    let remote = local.remote.clone();
    let run = tokio::select! {
        run = work(&remote) => run,
        error = local.failure() => Err(error),
    };
    drop(remote);
    local.stop().await;
    run
}

/// How long a signal waits for a submission that may have been accepted already.
const LAST_ANSWER: Duration = Duration::from_secs(3);

/// Submits the suite and follows it to its end, which a signal brings forward.
async fn sweep(remote: &Remote, bundle: &Bundle, stop: &CancellationToken) -> Result<Run> {
    let mut submitting = pin!(remote.submit(bundle));
    let is_wanted = !stop.is_cancelled();
    let submitted = match stop.run_until_cancelled(&mut submitting).await {
        // Cells start before the answer comes, and only the run's id can stop them.
        None if is_wanted => tokio::time::timeout(LAST_ANSWER, submitting).await.ok(),
        submitted => submitted,
    };
    let Some(submitted) = submitted else {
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
    let suite = Arc::new(archsweep_loader::load(suite, &selection.request())?.suite);
    reports::print(&archsweep_report::plan(&suite, &offers::plan(machine, &suite, fleet).await?))?;
    Ok(of_suite(&suite))
}

/// For a command that does not wait for results.
fn of_suite(suite: &Suite) -> Exit {
    if suite.rejected.is_empty() { Exit::Success } else { Exit::BadInput }
}
