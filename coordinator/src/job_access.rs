//! Lets the agents of Slurm jobs reach this coordinator.

use std::{env, fs};

use archsweep_slurm::{AgentCredentials, Commands};
use archsweep_store::{Home, Role, create_private_folder};

use crate::{CoordinatorError, Listen, Settings, Tls};

/// Also makes `settings` accept the jobs' token. `url` is what the coordinator listens on.
pub fn prepare(settings: &mut Settings, url: &str) -> Result<Option<Commands>, CoordinatorError> {
    let Some(slurm) = settings.slurm.clone() else { return Ok(None) };
    let (Listen::Tcp(address), Some((scheme, _)), Some((_, port))) =
        (&settings.listen, url.split_once("://"), url.rsplit_once(':'))
    else {
        return Err(CoordinatorError::Settings("Slurm pools need a TCP address"));
    };
    let own = || gethostname::gethostname().to_string_lossy().into_owned();
    let host = slurm.host.clone().or_else(|| address.ip().is_unspecified().then(own));
    let url = host.map_or(url.to_owned(), |host| format!("{scheme}://{host}:{port}"));

    settings.home.create()?;
    let private = Home::at(settings.journal.with_extension("slurm"));
    let token = private.ensure_token()?;
    settings.token_files.push((Role::Agent, private.path().join("token")));
    let folder = settings.tls.as_ref().and_then(|tls| tls.certificate.parent());
    let authority = folder.and_then(|it| fs::read_to_string(Tls::authority_in(it)).ok());
    let logs = slurm.logs.clone().unwrap_or_else(|| settings.home.path().join("slurm-logs"));
    create_private_folder(&logs).map_err(|cause| CoordinatorError::file(&logs, cause))?;
    let credentials = AgentCredentials { url, token, authority: authority.unwrap_or_default() };
    let own_binary = env::current_exe().map_err(CoordinatorError::failed)?;
    Ok(Some(Commands::new(slurm, credentials, own_binary, logs)))
}
