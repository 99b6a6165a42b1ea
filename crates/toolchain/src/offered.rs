//! The working compilers of this machine.

use std::path::PathBuf;

use archsweep_model::{BuildFailure, BuildSpec, CompilerId, CompilerOffer, HostCompiler};
use archsweep_process::Environment;

use crate::{
    BuildEnvironment, BuildLimits, Search, disassemble::Disassembler, discover, failure::not_run,
    host, library,
};

/// The working compilers of this machine. Dropping it ends their processes.
pub struct Toolchain {
    pub(crate) compilers: Vec<discover::Installed>,
    pub(crate) disassemblers: Vec<Disassembler>,
    pub(crate) hosts: Vec<host::Host>,
    pub(crate) pairs: host::Pairs,
    pub(crate) problems: Vec<String>,
    pub(crate) helper: PathBuf,
    pub(crate) limits: BuildLimits,
}

impl Toolchain {
    pub fn discover(search: &Search) -> Self {
        Self::discover_in(search, &std::env::vars_os().collect())
    }

    /// As [`Toolchain::discover`], with another environment than this process's own.
    pub fn discover_in(search: &Search, environment: &Environment) -> Self {
        let (compilers, mut problems) = discover::discover(search, environment);
        let (hosts, broken_hosts) = host::discover(search, environment);
        problems.extend(broken_hosts);
        let pairs = host::Pairs::new(search, environment);
        let disassemblers = search.programs(&["bin/nvdisasm"], environment).into_iter();
        let disassemblers =
            disassemblers.map(|it| Disassembler::new(it, &search.helper, environment)).collect();
        let (helper, limits) = (search.helper.clone(), search.limits);
        Self { compilers, disassemblers, hosts, pairs, problems, helper, limits }
    }

    pub fn offers(&self) -> Vec<CompilerOffer> {
        self.compilers.iter().map(|it| it.offer.clone()).collect()
    }

    /// Each toolkit that has libraries for applications, with their names.
    pub fn libraries(&self) -> Vec<(&CompilerOffer, Vec<&'static str>)> {
        let mut all = Vec::from_iter(
            self.compilers.iter().map(|it| (&it.offer, library::all_in(&it.folder))),
        );
        all.retain(|it| !it.1.is_empty());
        all.dedup_by(|a, b| (a.0.id.release, &a.0.location) == (b.0.id.release, &b.0.location));
        all
    }

    pub fn host_compilers(&self) -> Vec<HostCompiler> {
        self.hosts.iter().map(|it| it.offer.clone()).collect()
    }

    /// Where a whole program is built by this nvcc and, if one is named, this host compiler.
    ///
    /// A pair that nvcc refuses is `Unsupported`, with its reason. The first call for a pair runs
    /// their set-ups and compiles a small program; later ones are answered from memory.
    pub fn build_environment(
        &self,
        nvcc: &CompilerId,
        host_compiler: Option<&str>,
    ) -> Result<BuildEnvironment, BuildFailure> {
        let toolkit = self.compilers.iter().find(|it| it.offer.id == *nvcc).ok_or_else(|| {
            not_run(format!("this builder has no {} {}", nvcc.compiler, nvcc.version))
        })?;
        let host = host_compiler.map(|name| {
            let host = self.hosts.iter().find(|it| it.offer.name == name);
            host.ok_or_else(|| not_run(format!("this builder has no host compiler `{name}`")))
        });
        self.pairs.get(toolkit, host.transpose()?)
    }

    /// For each compiler that was found and does not work, where it is and why.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    pub(crate) fn compiler_for(&self, spec: &BuildSpec) -> Option<&discover::Installed> {
        self.compilers.iter().find(|it| Some(&it.offer.id) == spec.compiler.as_ref())
    }
}
