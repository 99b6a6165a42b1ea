//! The settings files of `coordinator --config` and `agent --config`.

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
use toml::de::{DeTable, DeValue};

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
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "{}: settings may be 1 MiB at most", path.display());
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let start = |error: &toml::de::Error| error.span().map_or(0, |span| span.start);
    let fail = |error: toml::de::Error, advice: &str| {
        let line = text.bytes().take(start(&error)).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {}{advice}", path.display(), error.message())
    };
    let mut document = DeTable::parse(&text).map_err(|error| {
        let advice = typed::syntax_advice(&text, start(&error));
        fail(error, advice)
    })?;
    if let Some(home) = std::env::home_dir() {
        document.get_mut().iter_mut().for_each(|(_, it)| expand_home(it.get_mut(), &home));
    }
    T::deserialize(toml::de::Deserializer::from(document)).map_err(|error| fail(error, ""))
}

/// Otherwise `logs = "~/logs"` would make a folder named `~`.
fn expand_home(value: &mut DeValue, home: &Path) {
    match value {
        DeValue::String(text) if text == "~" || text.starts_with("~/") => {
            *text = format!("{}{}", home.display(), &text[1..]).into();
        }
        DeValue::Array(items) => items.iter_mut().for_each(|it| expand_home(it.get_mut(), home)),
        DeValue::Table(keys) => keys.iter_mut().for_each(|(_, it)| expand_home(it.get_mut(), home)),
        _ => {}
    }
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
    let parsed = value.as_str().and_then(|it| it.trim().parse::<bytesize::ByteSize>().ok());
    let mistake = format!("{value} is not a size of 1 MB or more, such as \"200 GiB\"");
    parsed
        .map(|it| it.0)
        .filter(|&it| it >= 1_000_000)
        .map(Some)
        .ok_or(serde::de::Error::custom(mistake))
}

/// One may stand for a list of one.
fn capabilities<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Vec<Capability>>, D::Error> {
    let values = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(values) => values,
        one => vec![one],
    };
    let parsed: Result<_, _> = values.iter().map(|it| typed::capability(&spelling(it))).collect();
    parsed.map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("site.toml");
        std::fs::write(&path, bytes).unwrap();
        read(Some(&path))
    }

    #[test]
    fn the_shipped_settings_load() {
        let configs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../configs");
        let coordinator: CoordinatorFile = read(Some(&configs.join("coordinator.toml"))).unwrap();
        let login: CoordinatorFile = read(Some(&configs.join("slurm.toml"))).unwrap();
        assert_eq!(login.slurm.unwrap().pools.len(), 2);
        let agent: AgentFile = read(Some(&configs.join("agent.toml"))).unwrap();
        assert_eq!(agent.coordinator, coordinator.listen.map(|it| format!("http://{it}")));
    }

    #[test]
    fn a_file_from_windows_reads_like_a_clean_one() {
        let windows: CoordinatorFile = read_bytes(b"\xEF\xBB\xBFheartbeat = \"2s\"\r\n").unwrap();
        assert_eq!(windows.heartbeat, Some(Duration::from_secs(2)));
    }

    #[test]
    fn values_mean_what_they_do_in_a_suite() {
        let text = "wait_for_agents = '2M'\nkeep_for = '2 Days'\n[slurm]\nlogs = '~/logs'\n\
                    [slurm.pools.a]\ncompute_capability = 80\npartition = 'p'\ntime_limit = '5M'";
        let file: CoordinatorFile = read_bytes(text.as_bytes()).unwrap();
        assert_eq!(file.wait_for_agents, Some(Duration::from_secs(120)));
        assert_eq!(file.keep_for, Some(Duration::from_secs(2 * 86_400)));
        let (slurm, ampere) = (file.slurm.unwrap(), Capability::new(8, 0));
        assert_eq!(slurm.logs, Some(std::env::home_dir().unwrap().join("logs")));
        let pool = &slurm.pools["a"];
        assert_eq!((pool.compute_capability, pool.time_limit.as_secs()), (ampere, 300));
        for text in ["reference = [8.0]", "reference = [80]", "reference = 'SM80'"] {
            assert_eq!(
                read_bytes::<AgentFile>(text.as_bytes()).unwrap().reference.unwrap(),
                [ampere]
            );
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, complaint) in [
            ("\nheartbeet = \"2s\"", "site.toml:2: unknown field `heartbeet`"),
            ("keep_for = \"6m\"", "site.toml:1: \"6m\" is not an age of a day or more"),
            ("keep_size = \"200\"", "site.toml:1: \"200\" is not a size of 1 MB or more"),
            ("\n\nheartbeat = 2", "site.toml:3: 2 is not a duration with its unit"),
            ("heartbeat = '1ms'", "site.toml:1: \"1ms\" is not a duration"),
            ("listen = 7411", "site.toml:1: `7411` is not an IP address with a port"),
            ("\nheartbeat = “2s”", "curly quotes"),
            ("[slurm.pools.a]\ncompute_capability = '7.10'", "site.toml:2: `7.10` is not a"),
            (
                "[slurm.pools.a]\noptions = ['--time=4:00:00']",
                "site.toml:2: `--time=4:00:00` would",
            ),
            ("[slurm.pools.a]\noptions = ['-p', 'debug']", "set `partition`"),
        ] {
            let message = read_bytes::<CoordinatorFile>(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(complaint), "{message}");
        }
    }
}
