//! The token that this machine presents, and the authority that it trusts.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use archsweep_coordinator::Tls;
use archsweep_process::secrets;
use archsweep_proto::Trust;
use archsweep_store::Home;

/// The token that the user set, if any.
pub fn given_token() -> Result<Option<String>> {
    let set = secrets::variable("ARCHSWEEP_TOKEN").unwrap_or_default();
    let set = set.to_string_lossy();
    if !set.trim().is_empty() {
        return Ok(Some(set.trim().to_owned()));
    }
    let Some(path) = path_in("ARCHSWEEP_TOKEN_FILE") else { return Ok(None) };
    let text = read(&path).context("ARCHSWEEP_TOKEN_FILE names no token")?;
    let token = text.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('#'));
    Ok(Some(token.with_context(|| format!("{} holds no token", path.display()))?.to_owned()))
}

pub fn token(home: &Home) -> Result<String> {
    let Some(token) = given_token()? else {
        return home.token()?.with_context(|| {
            format!(
                "no token: no coordinator has made one in {}, and neither ARCHSWEEP_TOKEN nor \
                 ARCHSWEEP_TOKEN_FILE is set",
                home.path().display()
            )
        });
    };
    Ok(token)
}

/// `ARCHSWEEP_CA`, or else the home's own authority, or else those of the system.
pub fn trust(home: &Home) -> Result<Trust> {
    let own = || Some(Tls::authority_in(&home.certificates())).filter(|path| path.exists());
    let Some(path) = path_in("ARCHSWEEP_CA").or_else(own) else { return Ok(Trust::System) };
    let pem = read(&path)?;
    ensure!(pem.contains("-BEGIN CERTIFICATE-"), "{} holds no PEM certificate", path.display());
    Ok(Trust::Authority(pem))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    secrets::variable(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}

fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
