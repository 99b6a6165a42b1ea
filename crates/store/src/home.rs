//! The folder that holds a user's runs, blobs and token.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use crate::{
    Blobs, Cache, Result, Runs, StoreError,
    error::At,
    files,
    files::Durability::Synced,
    private,
    tokens::{
        Tokens, {self},
    },
};

/// Clones share one blob store, so that an agent and a coordinator in one process share a pack.
#[derive(Debug, Clone)]
pub struct Home {
    path: PathBuf,
    blobs: Arc<OnceLock<Blobs>>,
}

impl Home {
    /// `ARCHSWEEP_HOME`, or else `archsweep` in the user's data directory.
    pub fn locate() -> Result<Self> {
        let named = std::env::var_os("ARCHSWEEP_HOME").filter(|it| !it.is_empty());
        let path = named.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("archsweep")));
        path.map(Self::at).ok_or(StoreError::NoHome)
    }

    /// Creates nothing yet.
    pub fn at(path: PathBuf) -> Self {
        // Child processes get these paths and may run in another folder.
        Self { path: std::path::absolute(&path).unwrap_or(path), blobs: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes away what other users may do in it. It creates nothing.
    pub fn make_private(&self) {
        private::close_home(&self.path);
    }

    /// Where its runs, tokens and keys are, whether or not they exist.
    pub fn private_paths(&self) -> impl Iterator<Item = PathBuf> {
        private::PRIVATE.iter().map(|name| self.path.join(name)).chain([self.certificates()])
    }

    /// Makes the folder if need be, but none of its stores.
    pub fn create(&self) -> Result<&Path> {
        if !self.path.is_dir() {
            private::create_private_folder(&self.path).at("create", &self.path)?;
            Synced.sync_name(&self.path)?;
        }
        Ok(&self.path)
    }

    /// The room on its file system that an ordinary user may fill.
    pub fn free_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(&self.path).map_err(std::io::Error::from);
        disk.map(|it| it.f_bavail.saturating_mul(it.f_frsize)).at("read", &self.path)
    }

    pub fn blobs(&self) -> Result<Blobs> {
        if let Some(blobs) = self.blobs.get() {
            return Ok(blobs.clone());
        }
        let opened = Blobs::open(&self.create()?.join("blobs"))?;
        Ok(self.blobs.get_or_init(|| opened).clone())
    }

    pub fn runs(&self) -> Result<Runs> {
        Runs::open(&self.create()?.join("runs"))
    }

    pub fn build_cache(&self) -> Result<Cache> {
        Cache::open(&self.create()?.join("build-cache"))
    }

    /// The folder in which each coordinator has a journal of its own.
    pub fn journals(&self) -> PathBuf {
        self.path.join("journals")
    }

    /// The token that a coordinator made here, if one has.
    pub fn token(&self) -> Result<Option<String>> {
        let path = self.token_path();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.at("read", &path)?,
        };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let token = text.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(StoreError::BadToken(path));
        }
        Ok(Some(token.to_owned()))
    }

    /// The token, made now if there is none. Callers that race all get the same one.
    pub fn ensure_token(&self) -> Result<String> {
        if let Some(token) = self.token()? {
            return Ok(token);
        }
        let (path, partial) = (self.token_path(), self.new_token_file()?);
        Synced.sync(partial.as_file(), &path)?;
        match partial.persist_noclobber(&path) {
            Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => {
                return Err(lost.error).at("write", &path);
            }
            _ => Synced.sync_name(&path)?,
        }
        self.token()?.ok_or(StoreError::BadToken(path))
    }

    /// Replaces the token. A coordinator that follows it refuses the old one from now on.
    pub fn renew_token(&self) -> Result<()> {
        Synced.publish(self.new_token_file()?, &self.token_path())
    }

    /// The tokens that have only some of the roles.
    pub fn tokens(&self) -> Tokens {
        Tokens::at(self.path.join("tokens"))
    }

    /// The folder of the site's own authority and the coordinator's certificate.
    pub fn certificates(&self) -> PathBuf {
        self.path.join("tls")
    }

    fn new_token_file(&self) -> Result<tempfile::NamedTempFile> {
        let path = self.token_path();
        let secret = tokens::new_secret().at("get random bytes for", &path)?;
        let mut partial = files::partial_in(self.create()?)?;
        writeln!(partial, "{secret}").at("write", &path)?;
        Ok(partial)
    }

    fn token_path(&self) -> PathBuf {
        self.path.join("token")
    }
}
