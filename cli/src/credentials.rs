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
    Ok(Some(token_in(&text, &path)?.to_owned()))
}

/// A message never shows the line, which may be a secret.
fn token_in<'a>(text: &'a str, path: &Path) -> Result<&'a str> {
    let mut lines = (1..).zip(text.lines().map(str::trim));
    let first = lines.find(|(_, it)| !it.is_empty() && !it.starts_with('#'));
    let (number, token) = first.with_context(|| format!("{} holds no token", path.display()))?;
    ensure!(
        token.bytes().all(|it| it.is_ascii_graphic()) && !token.starts_with("ARCHSWEEP_TOKEN="),
        "{}:{number}: this line must hold the token alone, with no name, comment, curly quote or \
         invisible character",
        path.display()
    );
    Ok(token)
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

#[test]
fn a_line_with_more_than_its_token_is_named_and_not_shown() {
    let path = Path::new("node.token");
    assert_eq!(token_in("# mine\r\n\r\n secret=\u{a0}\r\n", path).unwrap(), "secret=");
    for line in ["secret # mine", "secret\u{200b}", "“secret”", "ARCHSWEEP_TOKEN=secret"] {
        let message = token_in(&format!("\n{line}"), path).unwrap_err().to_string();
        assert!(message.starts_with("node.token:2: ") && !message.contains("secret"), "{message}");
    }
}
