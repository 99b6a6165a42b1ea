//! `repro`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use archsweep_agent::{Agent, Settings};
use archsweep_model::typed;
use archsweep_repro::{Cvise, Findings, Reduction, ReproError, Reproducer, check_vacant};
use archsweep_store::Home;
use clap::Args;

use super::history;
use crate::{
    arguments::Fleet,
    exit::{Exit, NothingRan},
    local_fleet::LocalFleet,
    logs::tell,
    machine::Machine,
    reports, signals,
};

#[derive(Args)]
pub struct ReproOptions {
    /// An id, the start of one, or `latest`
    pub run: String,
    pub case: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Which of the case's findings, counting from 1 [default: the one that is easiest to show]
    #[arg(long, value_name = "N")]
    pub finding: Option<usize>,
    /// Shrink the launch, the inputs and the source on this machine, which needs C-Vise
    #[arg(long)]
    pub reduce: bool,
    /// Stop reducing after this long, and keep the smallest so far
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    #[arg(default_value = "10m", requires = "reduce")]
    pub timeout: Duration,
    #[command(flatten)]
    pub fleet: Fleet,
}

pub async fn repro(machine: &Machine, options: &ReproOptions) -> Result<Exit> {
    check_vacant(&options.folder)?;
    let cvise = options.reduce.then(|| Cvise::find(&machine.helper)).transpose()?;
    let remote = machine.connect(&options.fleet).await?;
    let run = history::load(machine, &options.run, remote.as_ref()).await?;
    let blobs = machine.home.blobs()?;
    let fetch = async |digests: Vec<_>| match &remote {
        Some(remote) => remote.download(&digests, &blobs).await,
        None => Ok(()),
    };
    let findings = Findings::of(&run, &options.case, options.finding)?;
    fetch(findings.blobs()).await?;
    let (number, reproducer) = findings.choose(&blobs)?;
    fetch(reproducer.blobs()).await?;
    if findings.count() > 1 && options.finding.is_none() {
        tell!("This is finding {number} of {}; --finding N takes another.", findings.count());
    }
    let reproducer = match cvise {
        Some(cvise) => reduce(machine, options, &reproducer, &cvise).await?,
        None => reproducer.write(&options.folder, &blobs).map(|()| reproducer)?,
    };
    let script = options.folder.join("repro.sh");
    reports::print(&format!(
        "Wrote {}, which shows that {}.\n{}\n{}",
        script.display(),
        reproducer.problem(),
        reproducer.needs(),
        reproducer.reduction().unwrap_or_default()
    ))?;
    Ok(Exit::Success)
}

/// Reduces and writes. Its thousands of runs go to a fleet and a home of their own, and so stay out
/// of the user's history.
async fn reduce(
    machine: &Machine,
    options: &ReproOptions,
    original: &Reproducer,
    cvise: &Cvise,
) -> Result<Reproducer> {
    let stop = signals::stop_token()?;
    let scratch =
        archsweep_toolchain::temporary_folder().context("cannot make a folder to reduce in")?;
    let home = Home::at(scratch.path().to_owned());
    let agent = async |address: &str, token: &str| {
        let settings = machine.agent_settings(address, token);
        let settings = Settings { home: home.clone(), gpus: original.ran_on_gpu(), ..settings };
        let mut agent = Agent::start(settings).await?;
        agent.add_reference_devices(&original.capabilities());
        Ok(agent)
    };
    let (files, blobs) = (machine.home.blobs()?, home.blobs()?);
    let mut fleet = LocalFleet::start_in(&home, true, agent).await?;
    let reduction = Reduction {
        fleet: fleet.remote.clone(),
        blobs: blobs.clone(),
        cvise,
        limit: options.timeout,
        stop,
        tell: |text| tell!("{text}"),
    };
    let reduced = tokio::select! {
        reduced = original.reduce(&files, reduction) => Ok(reduced),
        error = fleet.failure() => Err(error),
    };
    fleet.stop().await;
    match reduced? {
        Err(error @ ReproError::Irreducible(_)) => bail!(NothingRan(error.to_string())),
        Err(error) => Err(error.into()),
        Ok(reduced) => Ok(reduced.write(&options.folder, &blobs).map(|()| reduced)?),
    }
}
