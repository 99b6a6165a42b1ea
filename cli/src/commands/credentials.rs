//! `token` and `certificates`, which work on the coordinator's home.

use anyhow::Result;
use archsweep_coordinator::{CERTIFICATE_DAYS, Tls};
use archsweep_store::Role;

use crate::{
    arguments::{CertificateOptions, TokenCommand},
    exit::Exit,
    machine::Machine,
    reports,
};

pub fn token(machine: &Machine, command: TokenCommand) -> Result<Exit> {
    let tokens = machine.home.tokens();
    let said = match command {
        TokenCommand::Create { name, roles } => tokens.create(&name, &roles)?,
        TokenCommand::List => {
            let grants = tokens.list()?;
            let width = grants.iter().map(|it| it.name.len()).max().unwrap_or_default();
            let lines = Vec::from_iter(grants.iter().map(|it| {
                let roles = Vec::from_iter(it.roles.iter().map(Role::to_string)).join(",");
                format!("{:width$}  {}  {roles}", it.name, it.made)
            }));
            if lines.is_empty() { "no token has been made".to_owned() } else { lines.join("\n") }
        }
        TokenCommand::Revoke { name } => {
            tokens.revoke(&name)?;
            format!("revoked token {name}")
        }
        TokenCommand::Renew => {
            machine.home.renew_token()?;
            format!("replaced the token in {}", machine.home.path().display())
        }
    };
    reports::print(&said)?;
    Ok(Exit::Success)
}

pub fn certificates(machine: &Machine, options: CertificateOptions) -> Result<Exit> {
    let CertificateOptions { mut hosts, folder } = options;
    if hosts.is_empty() {
        hosts.push(gethostname::gethostname().to_string_lossy().into_owned());
    }
    let named = hosts.join(", ");
    hosts.extend(["localhost", "127.0.0.1", "::1"].map(String::from));
    let folder = folder.unwrap_or_else(|| machine.home.certificates());
    let Tls { certificate, .. } = Tls::issue(&folder, &hosts)?;
    reports::print(&format!(
        "wrote {}, valid for {named} for {CERTIFICATE_DAYS} days\n\
         Copy {} to clients and agents, and name it in ARCHSWEEP_CA there.",
        certificate.display(),
        Tls::authority_in(&folder).display()
    ))?;
    Ok(Exit::Success)
}
