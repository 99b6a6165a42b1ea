//! The environment through which an unchanged build gets a cell's toolkit, flags and target.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs, io,
    path::Path,
    process::Command,
};

use archsweep_model::{ArchKind, BuildFailure, BuildSpec};

use super::Stage;
use crate::{BuildEnvironment, Toolchain};

/// What would make a build or a run other than the cell names.
const WITHHELD: [&str; 4] = ["MAKEFLAGS", "MAKELEVEL", "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"];

/// `None` for a program that is not built.
pub(super) fn environment(
    toolchain: &Toolchain,
    spec: &BuildSpec,
) -> Result<Option<BuildEnvironment>, BuildFailure> {
    let host = spec.program().and_then(|it| it.host_compiler.as_deref());
    spec.compiler.as_ref().map(|nvcc| toolchain.build_environment(nvcc, host)).transpose()
}

/// Runs a program's commands, with its toolkit's set-up and in its wrapper if this machine has them.
pub struct Shell {
    toolkit: Option<BuildEnvironment>,
    variables: BTreeMap<String, OsString>,
}

impl Shell {
    /// A machine that lacks the host compiler may still have the toolkit.
    pub fn for_run(
        toolchain: &Toolchain,
        spec: &BuildSpec,
        stage: &Stage,
        own: &BTreeMap<String, String>,
    ) -> io::Result<Self> {
        let toolkit = spec.compiler.as_ref().and_then(|nvcc| {
            let pair = environment(toolchain, spec).ok().flatten();
            pair.or_else(|| toolchain.build_environment(nvcc, None).ok())
        });
        Self::steered(toolkit, spec, stage, own)
    }

    /// `own` are the case's variables.
    pub(super) fn steered(
        toolkit: Option<BuildEnvironment>,
        spec: &BuildSpec,
        stage: &Stage,
        own: &BTreeMap<String, String>,
    ) -> io::Result<Self> {
        let mut shell = Self { toolkit: toolkit.clone(), variables: BTreeMap::new() };
        shell.set("TMPDIR", stage.temp());
        own.iter().for_each(|(name, value)| shell.set(name, value));
        let arch = spec.arch.map(|it| it.to_string()).unwrap_or_default();
        let number = arch.split_once('_').unwrap_or_default().1;
        shell.set("ARCHSWEEP_ARCH", &arch);
        shell.set("ARCHSWEEP_CC", number);
        shell.set("ARCHSWEEP_FLAGS", spec.flags.join(" "));
        if let Some(arch) = spec.arch {
            let kind = if arch.kind == ArchKind::Real { "real" } else { "virtual" };
            shell.set("CUDAARCHS", format!("{number}-{kind}"));
        }
        let Some(toolkit) = toolkit else { return Ok(shell) };
        shell.set("ARCHSWEEP_NVCC", &toolkit.nvcc);
        for name in ["ARCHSWEEP_CUDA_HOME", "CUDAToolkit_ROOT"] {
            shell.set(name, &toolkit.cuda_home);
        }

        // Of an option that is given twice nvcc takes the last, so these overrule a Makefile's.
        let stamp = stage.scratch().join("stamp.h");
        fs::write(&stamp, include_str!("stamp.h"))?;
        let mut flags = spec.flags.clone();
        flags.extend(spec.arch.map(|it| format!("-arch={it}")));
        flags.extend(toolkit.host_compiler.map(|it| format!("-ccbin={}", it.display())));
        flags.push(format!("--pre-include={}", stamp.display()));
        let mut appended = shell.variable("NVCC_APPEND_FLAGS").unwrap_or_default();
        appended.push(format!(" {}", for_variable(&flags, &stage.scratch().join("flags"))?));
        shell.set("NVCC_APPEND_FLAGS", appended);
        Ok(shell)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.get(name).cloned().or_else(|| match &self.toolkit {
            Some(toolkit) => toolkit.variable(name).map(OsStr::to_owned),
            None => env::var_os(name),
        })
    }

    pub(super) fn cuda_home(&self) -> Option<&Path> {
        self.toolkit.as_ref().map(|it| &*it.cuda_home)
    }

    /// `script` under `sh`, which the words of `under` run if there are any.
    pub fn command(&self, under: &[OsString], script: &str) -> Command {
        let words = [under, &["/bin/sh", "-c", script].map(OsString::from)].concat();
        let mut command = match self.toolkit.clone() {
            Some(mut toolkit) => {
                self.variables.iter().for_each(|(name, value)| toolkit.set(name, value));
                toolkit.command(&words[0])
            }
            None => {
                let mut command = Command::new(&words[0]);
                command.envs(env::vars_os()).envs(&self.variables);
                command
            }
        };
        for name in WITHHELD.iter().filter(|&&it| !self.variables.contains_key(it)) {
            command.env_remove(name);
        }
        command.args(&words[1..]);
        command
    }
}

/// nvcc splits its variable at spaces and keeps quotes, but reads them in a file of options.
fn for_variable(flags: &[String], file: &Path) -> io::Result<String> {
    if !flags.iter().any(|it| it.contains(char::is_whitespace)) {
        return Ok(flags.join(" "));
    }
    let quoted =
        flags.iter().map(|it| format!("\"{}\"", it.replace('\\', r"\\").replace('"', r#"\\\""#)));
    fs::write(file, Vec::from_iter(quoted).join(" "))?;
    Ok(format!("-optf \"{}\"", file.display()))
}
