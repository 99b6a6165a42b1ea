//! The settings files of `coordinator --config` and `agent --config`.

mod lenient;

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    net::SocketAddr,
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use archsweep_model::{Capability, typed};
use archsweep_store::Role;
use archsweep_toolchain::{BuildLimits, Search, Site, SiteCompiler, SiteToolkit};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

const MOST_BYTES: u64 = 1 << 20;
const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoordinatorFile {
    #[serde(deserialize_with = "address")]
    pub listen: Option<SocketAddr>,
    #[serde(deserialize_with = "age")]
    pub keep_for: Option<Duration>,
    #[serde(deserialize_with = "size")]
    pub keep_size: Option<u64>,
    #[serde(deserialize_with = "duration::<0, _>")]
    pub wait_for_agents: Option<Duration>,
    #[serde(deserialize_with = "duration::<10, _>")]
    pub heartbeat: Option<Duration>,
    pub max_attempts: Option<NonZeroU32>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub insecure_plain_text: bool,
    pub token_files: BTreeMap<Role, PathBuf>,
    pub slurm: Option<archsweep_slurm::Slurm>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentFile {
    pub coordinator: Option<String>,
    pub pool: Option<String>,
    pub build_slots: Option<u32>,
    #[serde(deserialize_with = "duration::<1000, _>")]
    pub build_timeout: Option<Duration>,
    #[serde(deserialize_with = "size")]
    pub build_memory: Option<u64>,
    #[serde(deserialize_with = "size")]
    pub cache_size: Option<u64>,
    pub gpus: Option<bool>,
    #[serde(deserialize_with = "capabilities")]
    pub reference: Option<Vec<Capability>>,
    pub system_toolkits: Option<bool>,
    pub toolkit_folders: Vec<PathBuf>,
    pub toolkit: Vec<SiteToolkit>,
    pub host_compiler: Vec<SiteCompiler>,
    pub driver_folder: Option<PathBuf>,
}

impl AgentFile {
    /// Variables override the file's limits, and serve where there is no file.
    pub fn with_variables(self) -> Result<Self> {
        Ok(Self {
            build_timeout: variable("ARCHSWEEP_BUILD_TIMEOUT", duration::<1000, _>)?
                .or(self.build_timeout),
            build_memory: variable("ARCHSWEEP_BUILD_MEMORY", size)?.or(self.build_memory),
            cache_size: variable("ARCHSWEEP_CACHE_SIZE", size)?.or(self.cache_size),
            ..self
        })
    }

    /// `search` with what this file, which lies at `path`, says about toolkits and their limits.
    pub fn steer(&self, mut search: Search, path: Option<&Path>) -> Result<Search> {
        search.limits = BuildLimits { time: self.build_timeout, memory: self.build_memory };
        let Some(path) = path else { return Ok(search) };
        let beside = &std::path::absolute(path)?.with_file_name("");
        search.system = self.system_toolkits.unwrap_or(search.system);
        search.extra.extend(self.toolkit_folders.iter().map(|folder| beside.join(folder)));
        search.site = Site::new(self.toolkit.clone(), self.host_compiler.clone(), beside).into();
        search.driver_folder = self.driver_folder.as_ref().map(|folder| beside.join(folder));
        if let Some(library) = search.driver_folder.as_ref().map(|it| it.join("libcuda.so.1")) {
            let (path, shown) = (path.display(), library.display());
            ensure!(library.is_file(), "{path}: `driver_folder` must hold {shown}");
        }
        Ok(search)
    }
}

/// Reads a variable as it would the same text in a file. An empty one is not set.
fn variable<T>(
    name: &str,
    read: fn(toml::Value) -> Result<Option<T>, toml::de::Error>,
) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(name).filter(|it| !it.is_empty()) else { return Ok(None) };
    read(text.to_string_lossy().trim().into()).map_err(|it| anyhow!("{name}: {}", it.message()))
}

/// With no file, every setting has its default.
pub fn read<T: DeserializeOwned + Default>(path: Option<&Path>) -> Result<T> {
    let Some(path) = path else { return Ok(T::default()) };
    let bytes = read_within_limit(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let fail = |at: usize, problem: String| {
        let line = text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {problem}", path.display())
    };
    let document = DeTable::parse(&text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        fail(at, format!("{}{}", error.message(), typed::syntax_advice(&text, at)))
    })?;
    let root = Spanned::new(0..0, DeValue::Table(document.into_inner()));
    T::deserialize(lenient::Node::root(&root))
        .map_err(|it| fail(it.at.unwrap_or(0), it.to_string()))
}

/// The file may be a pipe, which does not tell its size.
fn read_within_limit(path: &Path) -> Result<Vec<u8>> {
    let (unreadable, mut bytes) = (|| format!("cannot read {}", path.display()), Vec::new());
    let file = File::open(path).with_context(unreadable)?;
    let read =
        (&file).take(MOST_BYTES + 1).read_to_end(&mut bytes).with_context(unreadable)? as u64;
    let size = file.metadata().ok().map(|it| it.len()).filter(|&it| it >= read);
    ensure!(
        read <= MOST_BYTES,
        "{}: the file has {} bytes, and the limit for settings is {} MiB; check that it is the \
         right file, and move long `setup` commands to scripts",
        path.display(),
        size.map_or_else(|| format!("over {MOST_BYTES}"), |it| it.to_string()),
        MOST_BYTES >> 20
    );
    Ok(bytes)
}

/// The standard library's own complaint does not say what it wants.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    text.trim().parse().map_err(|_| {
        format!("`{text}` is not an IP address with a port, such as 127.0.0.1:7411 or 0.0.0.0:7411")
    })
}

/// A value's text, with or without its quotes.
fn spelling(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SocketAddr>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    listen_address(&spelling(&value)).map(Some).map_err(serde::de::Error::custom)
}

fn duration<'de, const LEAST_MS: u64, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let (value, least) = (toml::Value::deserialize(deserializer)?, Duration::from_millis(LEAST_MS));
    let parsed = value.as_str().and_then(|it| typed::duration(it).ok());
    parsed.filter(|it| (least..=YEAR).contains(it)).map(Some).ok_or_else(|| {
        let least = humantime::format_duration(least);
        serde::de::Error::custom(format!(
            "{value} is not a duration with its unit, such as \"30s\", from {least} to a year"
        ))
    })
}

/// A short age is refused, since "6m", meant as months, would remove nearly every run.
fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    // Only here is "6M" months.
    let read = |it| humantime::parse_duration(it).ok().or_else(|| typed::duration(it).ok());
    let parsed = value.as_str().and_then(read);
    let mistake =
        format!("{value} is not an age of a day or more, such as \"90d\" or \"6 months\"");
    parsed.filter(|it| it.as_secs() >= 86_400).map(Some).ok_or(serde::de::Error::custom(mistake))
}

/// So is a small size, which is more likely one that lacks its unit.
fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let decimals =
        |it: &str| Some(it.split_once('.')?.1.bytes().take_while(u8::is_ascii_digit).count());
    if value.as_str().and_then(decimals) == Some(3) {
        let advice = "write it with no separator, or with fewer decimals";
        let mistake = format!("the point in {value} could mark thousands: {advice}");
        return Err(serde::de::Error::custom(mistake));
    }
    let parsed = value.as_str().and_then(|it| it.trim().parse::<bytesize::ByteSize>().ok());
    let mistake =
        format!("{value} is not a size of 1 MB or more with its unit, such as \"200 GiB\"");
    parsed
        .map(|it| it.0)
        .filter(|&it| it >= 1_000_000)
        .map(Some)
        .ok_or(serde::de::Error::custom(mistake))
}

fn capabilities<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Vec<Capability>>, D::Error> {
    let values = Vec::<String>::deserialize(deserializer)?;
    let parsed: Result<_, _> = values.iter().map(|it| typed::capability(it)).collect();
    parsed.map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests;
