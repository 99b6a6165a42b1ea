//! Tokens with roles. Each has a file named by its digest, so the home holds no such token itself,
//! and making or revoking one needs no lock and no restart.

use std::{
    collections::BTreeSet,
    fmt, fs,
    io::{
        ErrorKind, Write, {self},
    },
    path::{Path, PathBuf},
    str::FromStr,
    time::SystemTime,
};

use archsweep_model::Digest;
use serde::{Deserialize, Serialize};

use crate::{Result, StoreError, error::At, files, files::Durability::Synced};

const FORMAT: u32 = 1;
const EXTENSION: &str = ".json";
const NAME_CHARS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Looks at runs, their files and the fleet.
    Read,
    /// Also starts and cancels runs.
    Submit,
    /// Takes work and reports on it.
    Agent,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Read, Self::Submit, Self::Agent];

    pub fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Submit, Self::Read)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Submit => "submit",
            Self::Agent => "agent",
        })
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |role: &Self| role.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or("the roles are read, submit and agent")
    }
}

/// What is kept of a token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    format: u32,
    pub name: String,
    pub roles: BTreeSet<Role>,
    /// In RFC 3339.
    pub made: String,
}

#[derive(Debug, Clone)]
pub struct Tokens {
    folder: PathBuf,
}

impl Tokens {
    pub(crate) fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Makes a token and returns it. It cannot be had again.
    pub fn create(&self, name: &str, roles: &[Role]) -> Result<String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.@".contains(it);
        if name.is_empty() || name.len() > NAME_CHARS || !name.chars().all(is_plain) {
            return Err(StoreError::BadTokenName(name.to_owned()));
        }
        if self.named(name)?.next().is_some() {
            return Err(StoreError::TokenExists(name.to_owned()));
        }
        let grant = Grant {
            format: FORMAT,
            name: name.to_owned(),
            roles: roles.iter().copied().collect(),
            made: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        };
        let token = new_secret().at("get random bytes for", &self.folder)?;
        let path = self.path_of(&token);
        Synced.create_folder(&self.folder)?;
        let mut partial = files::partial_in(&self.folder)?;
        let text = serde_json::to_string(&grant).map_err(io::Error::from);
        text.and_then(|text| writeln!(partial, "{text}")).at("write", &path)?;
        Synced.publish(partial, &path)?;
        Ok(token)
    }

    /// `None` for a token that was never made here, or was revoked.
    pub fn find(&self, token: &str) -> Result<Option<Grant>> {
        read(&self.path_of(token))
    }

    /// In the order of their names.
    pub fn list(&self) -> Result<Vec<Grant>> {
        let mut grants = Vec::from_iter(self.files()?.into_iter().map(|(_, grant)| grant));
        grants.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(grants)
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        let paths = Vec::from_iter(self.named(name)?);
        if paths.is_empty() {
            return Err(StoreError::NoSuchToken(name.to_owned()));
        }
        paths.iter().try_for_each(|path| {
            fs::remove_file(path).at("remove", path)?;
            Synced.sync_name(path)
        })
    }

    fn named(&self, name: &str) -> Result<impl Iterator<Item = PathBuf>> {
        let files = self.files()?.into_iter();
        Ok(files.filter(move |it| it.1.name.eq_ignore_ascii_case(name)).map(|(path, _)| path))
    }

    fn files(&self) -> Result<Vec<(PathBuf, Grant)>> {
        let names = match files::names_in(&self.folder) {
            Err(error) if error.is_not_found() => Vec::new(),
            names => names?,
        };
        let mut found = Vec::new();
        for name in names.iter().filter(|name| name.ends_with(EXTENSION)) {
            let path = self.folder.join(name);
            match read(&path) {
                Ok(grant) => found.extend(grant.map(|grant| (path, grant))),
                // It opens no door, and must not keep another token from being revoked.
                Err(error @ StoreError::Damaged { .. }) => tracing::warn!("{error}"),
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    fn path_of(&self, token: &str) -> PathBuf {
        self.folder.join(format!("{}{EXTENSION}", Digest::of(token.as_bytes())))
    }
}

fn read(path: &Path) -> Result<Option<Grant>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.at("read", path)?,
    };
    let damaged = |why| StoreError::damaged(path, why);
    let Versioned { format: found } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if found > FORMAT {
        return Err(StoreError::Newer { what: path.display().to_string(), found, known: FORMAT });
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

pub(crate) fn new_secret() -> io::Result<String> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(secret))
}
