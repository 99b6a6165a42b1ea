//! The host's side of a build: its C++ compilers, its CPU and its C library.

mod pair;

use std::{
    collections::BTreeMap,
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use archsweep_model::{HostCompiler, System};
use archsweep_process::Environment;
use regex::Regex;

pub use self::pair::BuildEnvironment;
pub(crate) use self::pair::Pairs;
use crate::{
    Search,
    discover::children,
    site::{Shell, SiteCompiler, apply},
};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^((g|clang|nvc|armclang)\+\+|icpx)(-[\d.]+)?$").expect("a valid pattern")
});
/// Outside the brackets in which distributions name their package.
static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([^)]*\)|\s(\d+(?:\.\d+)+)").expect("a valid pattern"));

/// This machine's CPU architecture and glibc, with no host compilers.
pub fn system() -> System {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|it| it.stdout);
    let said = String::from_utf8_lossy(&said.unwrap_or_default()).into_owned();
    let glibc = said.trim().strip_prefix("glibc ").unwrap_or_default().to_owned();
    System { cpu: env::consts::ARCH.to_owned(), glibc, host_compilers: Vec::new() }
}

pub(crate) struct Host {
    pub offer: HostCompiler,
    /// For one that was found on `PATH`, this has only its name and path.
    definition: SiteCompiler,
    /// Runs it from outside its wrapper.
    path: PathBuf,
}

/// The site's host compilers and those on `PATH`, by name, and the site's that do not work.
pub(crate) fn discover(search: &Search, environment: &Environment) -> (Vec<Host>, Vec<String>) {
    let shell = Shell { helper: &search.helper, environment, folder: &search.site.beside };
    let (mut hosts, mut problems) = (BTreeMap::new(), Vec::new());
    for definition in &search.site.host_compilers {
        let name = &definition.name;
        let host = match hosts.contains_key(name) {
            true => Err("an earlier one has the same name".to_owned()),
            false => definition.locate(&shell).and_then(|(path, changes)| {
                describe(definition.clone(), path, &apply(&changes, environment))
            }),
        };
        if let Err(why) = &host {
            problems.push(format!("the host compiler `{name}` does not work: {why}"));
        }
        // A broken one keeps its name, so that no other is taken for it.
        hosts.entry(name.clone()).or_insert(host.ok());
    }
    let folders = environment.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
    for path in folders.filter(|it| it.is_absolute()).flat_map(|folder| children(&folder)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if NAME.is_match(&name) {
            hosts.entry(name.clone()).or_insert_with(|| {
                let program = Some(path.to_string_lossy().into_owned());
                describe(SiteCompiler { name, program, ..<_>::default() }, path, environment).ok()
            });
        }
    }
    (hosts.into_values().flatten().collect(), problems)
}

fn describe(
    definition: SiteCompiler,
    path: PathBuf,
    environment: &Environment,
) -> Result<Host, String> {
    let mut command = Command::new(&path);
    let version = version(command.env_clear().envs(environment), &path)?;
    let location = match &definition.wrapper[..] {
        [] => path.display().to_string(),
        wrapper => wrapper.join(" "),
    };
    Ok(Host {
        offer: HostCompiler { name: definition.name.clone(), version, location },
        definition,
        path,
    })
}

fn version(compiler: &mut Command, path: &Path) -> Result<String, String> {
    let said = compiler.arg("--version").stdin(std::process::Stdio::null()).output();
    let said = said.map_err(|error| format!("cannot run {}: {error}", path.display()))?;
    let found =
        version_in(&String::from_utf8_lossy(&said.stdout)).filter(|_| said.status.success());
    found.ok_or_else(|| {
        let words = String::from_utf8_lossy(&said.stderr);
        format!("{} does not give its version: {}", path.display(), words.trim())
    })
}

fn version_in(text: &str) -> Option<String> {
    VERSION.captures_iter(text).find_map(|it| Some(it.get(1)?.as_str().to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_told_from_a_packages_number() {
        for (text, version) in [
            ("g++-12 (Ubuntu 12.3.0-1ubuntu1~22.04) 12.3.0\nCopyright (C) 2022", "12.3.0"),
            ("g++ (GCC) 8.5.0 20210514 (Red Hat 8.5.0-22)", "8.5.0"),
            ("Debian clang version 14.0.6", "14.0.6"),
            ("\nnvc++ 24.5-1 64-bit target on x86-64 Linux", "24.5"),
        ] {
            assert_eq!(super::version_in(text).as_deref(), Some(version));
        }
    }
}
