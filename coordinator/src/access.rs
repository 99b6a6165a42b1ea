//! What a presented token may do. The files are read for each question, so a change counts at once.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use archsweep_model::Digest;
use archsweep_store::{Home, Role};
use subtle::ConstantTimeEq;

use crate::{CoordinatorError, Settings};

/// A shorter token in a site's own file could be guessed.
const LEAST_CHARS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("the call carries no token")]
    NoToken,
    #[error("the token is not this coordinator's, or was revoked")]
    Unknown,
    #[error("the token lacks the role {0}")]
    Lacks(String),
    /// The cause is in the coordinator's log, since the caller is a stranger so far.
    #[error("the coordinator cannot read its tokens")]
    Unreadable,
}

#[derive(Clone)]
pub struct Access(Arc<Sources>);

struct Sources {
    home: Home,
    /// The token that has every role, unless that is the home's.
    fixed: Option<String>,
    files: Vec<(Role, PathBuf)>,
}

impl Access {
    pub fn new(settings: &Settings) -> Self {
        let fixed = (!settings.follows_home_token).then(|| settings.token.trim().to_owned());
        let (home, files) = (settings.home.clone(), settings.token_files.clone());
        Self(Arc::new(Sources { home, fixed, files }))
    }

    /// Passes if the token has any of these roles. `submit` includes `read`.
    pub async fn check(&self, token: Option<&str>, any_of: &[Role]) -> Result<(), Denial> {
        let held = self.roles(token).await?;
        if held.iter().any(|held| any_of.iter().any(|&wanted| held.includes(wanted))) {
            return Ok(());
        }
        Err(Denial::Lacks(Vec::from_iter(any_of.iter().map(Role::to_string)).join(" or ")))
    }

    pub(crate) async fn roles(&self, token: Option<&str>) -> Result<BTreeSet<Role>, Denial> {
        let (sources, token) = (self.0.clone(), token.ok_or(Denial::NoToken)?.trim().to_owned());
        let looked_up = tokio::task::spawn_blocking(move || sources.roles(&token)).await;
        looked_up.unwrap_or(Err(Denial::Unreadable))
    }
}

impl Sources {
    /// One source that cannot be read does not lock out the tokens of the others.
    fn roles(&self, token: &str) -> Result<BTreeSet<Role>, Denial> {
        // Digests are compared, so that the time taken shows neither bytes nor length.
        let given = Digest::of(token.as_bytes());
        let is_given = |known: &String| bool::from(Digest::of(known.as_bytes()).0.ct_eq(&given.0));
        let mut trouble = None;
        let own = self.fixed.clone().or_else(|| kept(self.home.token(), &mut trouble)?);
        if own.as_ref().is_some_and(is_given) {
            return Ok(Role::ALL.into());
        }
        let grant = kept(self.home.tokens().find(token), &mut trouble).flatten();
        let mut roles = grant.map(|grant| grant.roles).unwrap_or_default();
        for (role, path) in &self.files {
            if kept(read_token_file(path), &mut trouble).is_some_and(|it| it.iter().any(is_given)) {
                roles.insert(*role);
            }
        }
        match trouble {
            _ if !roles.is_empty() => Ok(roles),
            None => Err(Denial::Unknown),
            Some(cause) => {
                tracing::error!("{cause}");
                Err(Denial::Unreadable)
            }
        }
    }
}

fn kept<T>(result: Result<T, impl ToString>, trouble: &mut Option<String>) -> Option<T> {
    result.map_err(|error| *trouble = Some(error.to_string())).ok()
}

/// One token on each line. Blank lines and those that start with `#` are left out.
pub(crate) fn read_token_file(path: &Path) -> Result<Vec<String>, CoordinatorError> {
    let bytes = fs::read(path).map_err(|cause| CoordinatorError::file(path, cause))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = (1..).zip(text.lines().map(str::trim));
    let token = |(number, line): (usize, &str)| {
        if line.len() >= LEAST_CHARS && line.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(line.to_owned());
        }
        let why = format!("line {number} is not {LEAST_CHARS} or more visible ASCII characters");
        Err(CoordinatorError::file(path, why))
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(token).collect()
}

#[test]
fn a_token_file_from_windows_gives_its_tokens() {
    let text = "\u{feff}# Zoë\r\n0123456789abcdef\r\n";
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), &wide, b"# Zo\xEB\r\n0123456789abcdef"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        assert_eq!(read_token_file(file.path()).unwrap(), ["0123456789abcdef"]);
    }
}
