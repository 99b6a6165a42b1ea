//! The environment in which a program's own build gets one toolkit and one host compiler.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::Duration,
};

use archsweep_model::{Arch, BuildFailure, CompilerId, Digest, Release, Status};
use archsweep_process::Environment;
use parking_lot::Mutex;

use super::Host;
use crate::{
    Search,
    child::{Job, Patience, Pool, Request},
    discover::{Installed, Toolkit, toolkit::CCBIN},
    failure::{failed, not_run, ran_short, unsupported},
    key,
    site::{Changes, Shell, apply, entering},
    workspace::disk,
};

const PROGRAM: &str = "#include <cmath>\n#include <string>\n__global__ void k() {}\n\
                       int main() { k<<<1, 1>>>(); }\n";
/// The first release whose nvcc is known to read `NVCC_CCBIN`.
const READS_CCBIN: Release = Release::new(12, 6);
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Paths are as commands from [`Self::command`] see them, which may be inside a wrapper.
#[derive(Debug, Clone, PartialEq)]
pub struct BuildEnvironment {
    pub cuda_home: PathBuf,
    pub nvcc: PathBuf,
    /// `None` leaves the choice to nvcc.
    pub host_compiler: Option<PathBuf>,
    /// Covers both compilers, their set-ups and their wrapper: a part of a build's key.
    pub identity: Digest,
    reads_ccbin: bool,
    wrapper: Vec<String>,
    inherited: Environment,
    changes: Changes,
}

impl BuildEnvironment {
    /// The value that a command would see, unless a wrapper sets its own.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        let inherited = || self.inherited.get(OsStr::new(name)).map(|it| &**it);
        self.changes.get(OsStr::new(name)).map_or_else(inherited, Option::as_deref)
    }

    /// Unlike `Command::env`, this also holds inside a wrapper.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.changes.insert(name.into(), Some(value.into()));
    }

    /// Runs `program`, with the arguments still to be added, after the set-ups and in the wrapper.
    ///
    /// nvcc is first on `PATH`, and `CUDA_HOME`, `CUDA_PATH` and `CUDACXX` name the toolkit. A host
    /// compiler is named by `CXX`, `CUDAHOSTCXX` and `NVCC_CCBIN`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut words, environment) = self.start();
        words.push(program.as_ref().into());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(environment);
        command
    }

    /// All that a command would see. `None` within a wrapper, which may show it anything.
    pub(crate) fn variables(&self) -> Option<Environment> {
        self.wrapper.is_empty().then(|| self.start().1)
    }

    /// What goes before a command, and the environment of its first process.
    fn start(&self) -> (Vec<OsString>, Environment) {
        let changes = self.clone().with_host_flag().changes;
        match &self.wrapper[..] {
            [] => (Vec::new(), apply(&changes, &self.inherited)),
            wrapper => (entering(wrapper, &changes), self.inherited.clone()),
        }
    }

    /// Whoever set `NVCC_CCBIN`, an nvcc that does not read it gets it as its first flag.
    fn with_host_flag(mut self) -> Self {
        match self.variable(CCBIN).map(|it| it.display().to_string()) {
            Some(host) if host.is_empty() => _ = self.changes.insert(CCBIN.into(), None),
            Some(host) if !self.reads_ccbin => {
                self.prepend("NVCC_PREPEND_FLAGS", host_words(&host).as_ref(), " ");
            }
            _ => {}
        }
        self
    }

    fn prepend(&mut self, name: &str, first: &OsStr, separator: &str) {
        let rest = self.variable(name).filter(|it| !it.is_empty());
        self.set(name, Vec::from_iter([first].into_iter().chain(rest)).join(OsStr::new(separator)));
    }
}

/// nvcc splits its variables at spaces, and reads quotes only in a file of options. If that cannot
/// be written, the flag is split and the build fails, rather than have another compiler.
fn host_words(host: &str) -> String {
    let flag = format!("-ccbin={host}");
    let in_file = || {
        let folder = crate::private::cache_folder("options")?;
        let path = folder.join(format!("{:.24}", key::of(&flag)));
        if !path.is_file() {
            let draft = tempfile::NamedTempFile::new_in(folder).ok()?;
            fs::write(&draft, format!("\"{flag}\"")).ok()?;
            draft.persist(&path).ok()?;
        }
        Some(format!("-optf \"{}\"", path.display()))
    };
    flag.contains(char::is_whitespace).then(in_file).flatten().unwrap_or(flag)
}

type Answer = Result<BuildEnvironment, BuildFailure>;
type Pair = (CompilerId, Option<String>);

/// Sets up and tries each pair once.
pub(crate) struct Pairs {
    search: Search,
    inherited: Environment,
    known: Mutex<HashMap<Pair, Arc<Mutex<Option<Answer>>>>>,
}

impl Pairs {
    pub fn new(search: &Search, inherited: &Environment) -> Self {
        Self { search: search.clone(), inherited: inherited.clone(), known: Mutex::default() }
    }

    pub fn get(&self, toolkit: &Installed, host: Option<&Host>) -> Answer {
        let pair = (toolkit.offer.id.clone(), host.map(|it| it.offer.name.clone()));
        let mut known = self.known.lock();
        let slot = known.entry(pair).or_default().clone();
        drop(known);
        let mut slot = slot.lock();
        slot.take_if(|it| it.as_ref().is_err_and(|it| it.status == Status::NotRun));
        let answer = slot.get_or_insert_with(|| {
            let environment = self.set_up(toolkit, host)?;
            host.map_or(Ok(()), |host| self.try_out(&environment, toolkit, host))?;
            Ok(environment)
        });
        answer.clone()
    }

    /// The set-ups run in one shell, since a module may depend on the others that are loaded.
    fn set_up(&self, toolkit: &Installed, host: Option<&Host>) -> Answer {
        let release = toolkit.offer.id.release;
        let Toolkit::Nvcc(nvcc) = &toolkit.toolkit else {
            return Err(unsupported(format!("a program needs nvcc {release}, not NVRTC")));
        };
        let site = toolkit.site.as_ref();
        let wrapper = site.map(|it| it.definition.wrapper.clone()).unwrap_or_default();
        let (cuda_home, nvcc) = match site.filter(|_| !wrapper.is_empty()) {
            Some(site) => (site.home.clone(), site.home.join("bin/nvcc")),
            None => (nvcc.ancestors().nth(2).unwrap_or(Path::new("/")).into(), nvcc.clone()),
        };
        let mut setups = Vec::from_iter(site.map(|it| &*it.definition.setup));
        let program = match host {
            Some(Host { definition, .. })
                if definition.wrapper.is_empty() || definition.wrapper == wrapper =>
            {
                setups.push(&definition.setup);
                definition.program().as_ref()
            }
            Some(host) => host.path.as_os_str(),
            None => OsStr::new("g++"),
        };
        let Search { helper, site, .. } = &self.search;
        let shell = Shell { helper, environment: &self.inherited, folder: &site.beside };
        let captured = shell.capture(&wrapper, &setups, program).map_err(not_run)?;
        let host_compiler = host.map(|host| {
            let name = &host.offer.name;
            captured.program.clone().ok_or_else(|| {
                unsupported(format!("{name} is out of reach where CUDA {release} is set up"))
            })
        });
        let host_compiler = host_compiler.transpose()?;
        let host_file = captured.real_program.as_deref().map(Path::as_os_str);
        let named = host.map(|it| &it.offer.name);
        let identity =
            key::of(&(toolkit.identity, &captured.changes, named, host_file, &captured.stamp));

        let mut made = BuildEnvironment {
            cuda_home: cuda_home.clone(),
            nvcc: nvcc.clone(),
            host_compiler: host_compiler.clone(),
            identity,
            reads_ccbin: release >= READS_CCBIN,
            wrapper,
            inherited: self.inherited.clone(),
            changes: captured.changes,
        };
        made.set("PATH", captured.search_path);
        made.prepend("PATH", nvcc.parent().unwrap_or(&cuda_home).as_os_str(), ":");
        made.set("CUDA_HOME", &cuda_home);
        made.set("CUDA_PATH", cuda_home);
        made.set("CUDACXX", nvcc);
        if let Some(path) = host_compiler {
            ["CXX", "CUDAHOSTCXX", CCBIN].iter().for_each(|name| made.set(name, &path));
        }
        Ok(made)
    }

    /// Has nvcc compile a small program, which is the only way to learn whether it will.
    fn try_out(
        &self,
        environment: &BuildEnvironment,
        toolkit: &Installed,
        host: &Host,
    ) -> Result<(), BuildFailure> {
        let (release, name) = (toolkit.offer.id.release, &host.offer.name);
        if let Some(path) = &environment.host_compiler {
            let version =
                super::version(&mut environment.command(path), path).map_err(unsupported)?;
            if version != host.offer.version {
                return Err(unsupported(format!(
                    "{name} is version {version}, not {}, where CUDA {release} is set up",
                    host.offer.version
                )));
            }
        }
        let scratch = crate::temporary_folder().map_err(disk)?;
        fs::write(scratch.path().join("pair.cu"), PROGRAM).map_err(disk)?;
        let (mut words, variables) = environment.start();
        words.extend([environment.nvcc.clone().into(), "-c".into(), "pair.cu".into()]);
        let newest = toolkit.offer.capabilities.last();
        words.extend(newest.map(|&it| format!("-arch={}", Arch::real(it)).into()));
        let arguments = words[1..].iter().map(|it| it.to_string_lossy().into_owned()).collect();
        let job =
            Job::Run { program: words[0].clone().into(), arguments, temp: scratch.path().into() };
        let reply = Pool::new(&self.search.helper, variables).call(
            &Request { folder: scratch.path().into(), job },
            &Patience::new(TIME_LIMIT, &|| false),
        )?;
        if reply.succeeded {
            return Ok(());
        }
        if let Some(failure) = ran_short(&reply.log) {
            return Err(failure);
        }
        // A crash is no refusal of the pair, and the build itself will show it.
        if !failed(&*reply.log).repeatable {
            return Ok(());
        }
        let is_reason = |line: &&str| line.contains("error") || line.contains("fatal");
        let reason = reply.log.lines().find(is_reason).unwrap_or(&reply.log);
        let reason =
            reason.rsplit_once("#error").map_or(reason, |it| it.1).trim_start_matches([' ', '-']);
        Err(unsupported(format!("nvcc {release} refuses {name} {}: {reason}", host.offer.version)))
    }
}
