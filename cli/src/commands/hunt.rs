//! `hunt`: searches with generated kernels, and then runs the faults that it found as a suite.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use archsweep_agent::Agent;
use archsweep_client::Remote;
use archsweep_hunt::{Extent, Hunter, Language, Refusal, Settings};
use archsweep_loader::Bundle;
use archsweep_model::{Capability, DeviceKind, Goal, Request, Suite, millis, typed, words::count};
use archsweep_process::temporary::TemporaryFolder;
use archsweep_store::Home;
use archsweep_suite::plan::common_generations;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish};

use super::run::{Delivery, carry_out};
use crate::{
    arguments::RunOptions,
    exit::{Exit, NothingRan},
    local_fleet::LocalFleet,
    machine::Machine,
    output_files, reference, signals,
};

const DEFAULT_TIME: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(250);
const TICKS_TO_A_LOG_LINE: u64 = 20;

#[derive(Args)]
#[command(mut_arg("soak", |it| it.help("Search for this long, and then finish reducing [default: 1m]")))]
#[command(mut_arg("cases", |it| it.hide(true)), mut_arg("detach", |it| it.hide(true)))]
#[command(mut_arg("slurm", |it| it.hide(true)), mut_arg("config", |it| it.hide(true)))]
pub struct HuntOptions {
    /// Search this many kernels, however long that takes
    #[arg(long, value_name = "N", conflicts_with = "soak", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Decides the kernels [default: a new one, which the report gives]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Go on where this hunt ended, with its seed and its faults
    #[arg(long, value_name = "RUN", conflicts_with = "seed")]
    resume: Option<String>,
    /// Generate kernels in this language only
    #[arg(long)]
    language: Option<OnlyLanguage>,
    /// A compiler that takes longer for one module has hung
    #[arg(long, value_name = "DURATION", value_parser = build_timeout, default_value = "10s")]
    build_timeout: Duration,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum OnlyLanguage {
    Ptx,
    Cuda,
}

/// With less than a second, a sound compiler would be said to hang.
fn build_timeout(text: &str) -> Result<Duration, String> {
    let time = typed::duration(text).map_err(|it| it.to_string())?;
    if time < Duration::from_secs(1) { Err("it must be at least 1s".to_owned()) } else { Ok(time) }
}

pub async fn hunt(machine: &Machine, options: &HuntOptions) -> Result<Exit> {
    let RunOptions { selection, devices, fleet, files, .. } = &options.run;
    ensure!(selection.cases.is_empty(), "a hunt has no cases to choose from; leave out --case");
    ensure!(
        !options.run.detach,
        "a hunt generates and reduces in this process, so it cannot --detach"
    );
    ensure!(
        !devices.slurm,
        "a hunt cannot use --slurm; run it inside a job, or on a fleet's agents"
    );
    ensure!(
        devices.min_coverage.is_none() || devices.every_device,
        "--min-coverage needs --every-device"
    );

    // Whatever is wrong with the files is said before the search, and not after it.
    let request = Request {
        goal: Goal::Upgrade,
        build_limit_ms: Some(millis(options.build_timeout)),
        ..options.run.request()
    };
    let suite = Suite { name: "hunt".to_owned(), cases: Vec::new(), rejected: Vec::new(), request };
    let mut given = Bundle::new(suite, []);
    options.run.baseline.iter().try_for_each(|it| given.set_baseline(it))?;
    options.run.waivers.iter().try_for_each(|it| given.add_waivers(it))?;
    output_files::prepare(files, &given.suite)?;
    let webhook = options.run.webhook()?;

    let remote = machine.connect(fleet).await?;
    let mut bundle = search(machine, options, given.suite.request, remote).await?;
    bundle.blobs.extend(given.blobs);
    carry_out(
        machine,
        &bundle,
        Delivery { fleet, pools: None, detach: false, files, webhook, soak: None },
    )
    .await
}

async fn search(
    machine: &Machine,
    options: &HuntOptions,
    mut request: Request,
    remote: Option<Remote>,
) -> Result<Bundle> {
    let earlier = match &options.resume {
        Some(run) => {
            let run = super::history::load(machine, run, remote.as_ref()).await?;
            let id = &run.summary.id;
            Some(
                run.results
                    .suite
                    .request
                    .hunt
                    .with_context(|| format!("run {id} is not a hunt"))?,
            )
        }
        None => None,
    };
    let stop = signals::stop_token()?.child_token();
    let (mut scratch, fleet) = Scratch::start(machine, &request, remote.clone()).await?;
    let offers = fleet.fleet().await?;
    let accepts_reference = request.reference.is_some();
    let classes = offers.iter().flat_map(|it| &it.devices).map(|it| &it.class);
    if remote.is_none() && classes.clone().all(|it| it.kind == DeviceKind::Reference) {
        request.reference = Some(classes.map(|it| it.compute_capability).collect());
    }
    let settings = Settings {
        // Small enough to be exact wherever JSON is read.
        seed: options.seed.unwrap_or_else(|| fastrand::u32(..).into()),
        extent: options
            .count
            .map_or(Extent::Time(options.run.soak.unwrap_or(DEFAULT_TIME)), Extent::Kernels),
        language: options.language.map(|it| match it {
            OnlyLanguage::Ptx => Language::Ptx,
            OnlyLanguage::Cuda => Language::Cuda,
        }),
        request: request.clone(),
        accepts_reference,
        earlier,
    };
    let hunter = match Hunter::new(settings, &offers, fleet, &stop) {
        Ok(hunter) => Arc::new(hunter),
        Err(refusal) => {
            scratch.stop().await;
            match refusal {
                Refusal::Fleet(why) => bail!(NothingRan(why)),
                Refusal::Stored(why) => bail!(why),
            }
        }
    };

    let mut searching = pin!(tokio::spawn(hunter.clone().search()));
    let (bar, began) =
        (ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear), Instant::now());
    let mut ticks = 0u64;
    loop {
        tokio::select! {
            ended = &mut searching => break ended?,
            error = scratch.failure() => {
                hunter.fail(format!("{error:#}"));
                scratch.stop().await;
            }
            () = tokio::time::sleep(TICK) => ticks += 1,
        }
        let status = hunter.status();
        let (kernels, faults) = (count(status.kernels, "kernel"), count(status.faults, "fault"));
        bar.set_message(format!("{kernels}, {faults}, {} being reduced", status.reducing));
        if ticks.is_multiple_of(TICKS_TO_A_LOG_LINE) {
            hunter.log_effort();
        }
        if options.run.timeout.is_some_and(|it| began.elapsed() >= it) {
            stop.cancel();
        }
    }
    let bundle = hunter.suite();
    drop(hunter);
    scratch.stop().await;
    Ok(bundle)
}

/// A home for the search on this machine's own disk, since the user's may be across a network.
struct Scratch {
    /// `None` where the fleet is elsewhere.
    local: Option<LocalFleet>,
    folder: Option<TemporaryFolder>,
}

impl Scratch {
    async fn start(
        machine: &Machine,
        request: &Request,
        remote: Option<Remote>,
    ) -> Result<(Self, Remote)> {
        let folder = archsweep_toolchain::temporary_folder()
            .context("cannot make a folder for the search")?;
        let home = Home::at(folder.path().to_owned());
        let (remote, local) = match remote {
            Some(remote) => (remote, None),
            None => {
                let agent = async |address: &str, token: &str| {
                    let (own, gpus) =
                        (machine.agent_settings(address, token), request.reference.is_none());
                    let settings = archsweep_agent::Settings { home: home.clone(), gpus, ..own };
                    with_devices(Agent::start(settings).await?, request)
                };
                let local = LocalFleet::start_in(&home, true, agent).await?;
                (local.remote.clone(), Some(local))
            }
        };
        Ok((Self { local, folder: Some(folder) }, remote))
    }

    /// Resolves only if this machine's fleet ends by itself.
    async fn failure(&mut self) -> anyhow::Error {
        let Some(local) = &mut self.local else { return std::future::pending().await };
        local.failure().await
    }

    async fn stop(&mut self) {
        if let Some(local) = self.local.take() {
            local.stop().await;
        }
        self.folder = None;
    }
}

/// Gives an agent that has no GPU reference devices.
fn with_devices(mut agent: Agent, request: &Request) -> Result<Agent> {
    if !agent.offer().devices.is_empty() {
        return Ok(agent);
    }
    if request.reference.is_none() {
        let why = agent.no_device_reason().unwrap_or("none was found");
        eprintln!("This machine has no GPU, so the hunt uses reference devices: {why}");
    }
    let named: &[Capability] = request.reference.as_deref().unwrap_or_default();
    reference::offer(&mut agent, named, |compilers| {
        let is_used = |release| request.toolkits.is_empty() || request.toolkits.contains(release);
        common_generations(compilers.iter().filter(|it| is_used(&it.id.release)))
    })?;
    Ok(agent)
}
