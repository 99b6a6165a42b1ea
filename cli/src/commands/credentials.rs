//! `token` and `certificates`, which work on the coordinator's home.

use std::path::PathBuf;

use anyhow::Result;
use archsweep_coordinator::{CERTIFICATE_DAYS, Tls};
use archsweep_store::Role;
use clap::{Args, Subcommand};

use crate::{exit::Exit, machine::Machine, reports};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token and print it. Only its digest is kept
    Create {
        /// Who or what it is for
        name: String,
        /// read, submit (which includes read) or agent (repeatable)
        #[arg(long = "role", value_name = "ROLE", required = true, value_delimiter = ',')]
        roles: Vec<Role>,
    },
    /// Show the names and roles of the tokens
    List,
    /// Refuse a token from now on, also on connections that are open
    Revoke { name: String },
    /// Replace the home's own token, which has every role
    Renew,
}

#[derive(Args)]
pub struct CertificateOptions {
    /// The names and addresses by which others reach the coordinator [default: this host's name]
    #[arg(value_name = "HOST", value_delimiter = ',')]
    pub hosts: Vec<String>,
    /// Where to write [default: tls in the home, where the coordinator looks]
    #[arg(long, value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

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
