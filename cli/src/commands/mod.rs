//! One function for each command.

pub mod baseline;
mod canary;
pub mod check;
pub mod credentials;
mod demo;
mod describe;
mod doctor;
mod exchange;
pub mod extract;
mod history;
pub mod hunt;
mod init;
pub mod inspect;
pub mod inventory;
mod offers;
pub mod repro;
mod run;
pub mod serve;
pub mod toolkit;

use std::path::PathBuf;

use anyhow::Result;
use archsweep_report::Notice;

use self::baseline::BaselineCommand;
use crate::{
    arguments::{Command, RunOptions},
    exit::{self, Exit},
    machine::Machine,
    reports,
};

pub async fn dispatch(command: Command, agent_config: Option<PathBuf>) -> Result<Exit> {
    let webhook = command.webhook()?;
    // Otherwise a fleet that is down would look like a quiet night.
    at_home(command, agent_config).await.inspect_err(|error| {
        let said = format!("{error:#}");
        reports::notify(Some(Notice::of_error(&said, exit::of_error(error))), webhook.as_ref());
    })
}

async fn at_home(mut command: Command, mut agent_config: Option<PathBuf>) -> Result<Exit> {
    if let Command::Agent { config, .. } = &mut command {
        agent_config = config.take().or(agent_config);
        config.clone_from(&agent_config);
    }
    let machine = &Machine::locate(agent_config.as_deref())?;
    machine.home.make_private();
    archsweep_process::temporary::remove_abandoned();
    let exit = perform(machine, command, agent_config).await;
    // Installing a toolkit, for one, may have made the home.
    machine.home.make_private();
    exit
}

async fn perform(
    machine: &Machine,
    command: Command,
    agent_config: Option<PathBuf>,
) -> Result<Exit> {
    match command {
        Command::Demo { reference, files } => demo::demo(machine, reference, files).await,
        Command::Run { suite, options } => {
            run::run(machine, archsweep_loader::load(&suite, &options.request())?, &options).await
        }
        Command::Check(options) => check::check(machine, &options).await,
        Command::Extract(options) => extract::extract(machine, &options).await,
        Command::Canary { write, options } => {
            let options = RunOptions { judges_upgrade: true, ..options };
            canary::canary(machine, write.as_deref(), &options).await
        }
        Command::Hunt(options) => hunt::hunt(machine, &options).await,
        Command::Plan { suite, selection, fleet } => {
            run::plan(machine, &suite, &selection, &fleet).await
        }
        Command::Inspect { suite, options } => inspect::inspect(machine, &suite, options).await,
        Command::Init { source, output, timeout } => init::init(machine, &source, output, timeout),
        Command::Toolkit(command) => toolkit::toolkit(machine, command),
        Command::Coordinator { listen, config, insecure_plain_text } => {
            serve::coordinator(machine, listen, config.as_deref(), insecure_plain_text).await
        }
        Command::Token(command) => credentials::token(machine, command),
        Command::Certificates(options) => credentials::certificates(machine, options),
        Command::Agent { fleet, reference, config, placement } => {
            serve::agent(machine, &fleet, reference, config.as_deref(), placement).await
        }
        Command::Inventory { forget, json } => inventory::inventory(machine, &forget, json),
        Command::Fleet { fleet } => offers::fleet(machine, &fleet).await,
        Command::Doctor { fleet } => doctor::doctor(machine, &fleet, agent_config.as_deref()).await,
        Command::Runs { history, fleet } => history::runs(machine, history, &fleet).await,
        Command::Report { runs, webhook, files, fleet } => {
            history::report(machine, &runs, webhook.as_ref(), &files, &fleet).await
        }
        Command::Baseline(BaselineCommand::Save { run, file, fleet }) => {
            baseline::save(machine, &run, &file, &fleet).await
        }
        Command::Baseline(BaselineCommand::Merge { files, output }) => {
            baseline::merge(&files, &output)
        }
        Command::Export { run, file, fleet } => {
            exchange::export(machine, &run, &file, &fleet).await
        }
        Command::Import { file, max_size } => exchange::import(machine, &file, max_size.0),
        Command::Schema { of } => describe::schema(of),
        Command::Completions { shell } => describe::completions(shell),
        Command::Man { folder } => describe::man(folder.as_deref()),
        Command::Repro(options) => repro::repro(machine, &options).await,
        Command::Cancel { run, fleet } => history::cancel(machine, &run, &fleet).await,
    }
}
