//! Finds out what a run used of its environment. It asks from inside, where a container has the files.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::Path,
    sync::LazyLock,
    time::Duration,
};

use archsweep_model::{Digest, Package, Software};
use archsweep_process::{Ending, Listener, Pace};
use regex::Regex;

use super::{
    Loaded, Shell, Stage,
    environment::{Entered, words},
    libraries::OF_TOOLKIT,
    log::Log,
};
use crate::site::quoted;

/// With its size, this tells a file from another: a library has its build's id at its start.
const HEAD_BYTES: usize = 256 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(300);
static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^lib(\w+)(?:-[0-9a-f]+)?\.so(?:\.([\d.]+))?$").expect("a valid pattern")
});
const BESIDE_TOOLKIT: [&str; 5] = ["cudnn", "nccl", "cutensor", "cusparseLt", "nvshmem_host"];

impl Shell {
    /// `None` outside an environment. `command` is the program's, which `loaded` is a run of.
    pub fn software(
        &self,
        (stage, workdir): (&Stage, &Path),
        (package, command, loaded): (&Package, &str, &Loaded),
        cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Option<Software>> {
        let Some(entered) = &self.environment else { return Ok(None) };
        let answers = stage.scratch().join("software");
        fs::create_dir_all(&answers)?;
        let names = BTreeSet::from_iter(candidates(command, loaded));
        let names = names.iter().map(OsString::as_os_str);
        let names = [answers.as_os_str(), "/bin/sh".as_ref()].into_iter().chain(names).map(quoted);
        let start = format!("head_bytes={HEAD_BYTES}\nset -- ");
        let names = Vec::from_iter(names).join(&b' ');
        let script = answers.join("ask.sh");
        fs::write(
            &script,
            [start.as_bytes(), &names, b"\n", include_bytes!("software.sh")].concat(),
        )?;
        let text = format!(". {}", String::from_utf8_lossy(&quoted(script.as_os_str())));
        let pace = Pace { limit: TIME_LIMIT, memory: None, pauses: None, cancelled };
        let kept = self.run((stage, workdir), (&[], &text), <[Log; 2]>::default(), pace)?;
        if !matches!(kept.ending, Ending::Exited(it) if it.success()) {
            let (name, said) = (&entered.definition.name, kept.stderr.quote());
            return Err(io::Error::other(format!(
                "the files of the environment {name} cannot be read{said}"
            )));
        }
        let read = |name| fs::read(answers.join(name));
        let text = |name| read(name).map(|it| String::from_utf8_lossy(&it).into_owned());
        let (paths, sizes, heads) = (text("paths")?, text("sizes")?, read("heads")?);
        let packages = text("packages")?;
        let packages = packages.lines().filter_map(|it| it.rsplit('/').next());
        let packages = BTreeSet::from_iter(packages.filter(|it| !it.starts_with('*')));

        let (mut rest, mut files) = (&heads[..], BTreeSet::new());
        for (path, size) in paths.lines().zip(sizes.lines()) {
            let length = size.parse().map_or(0, |it: usize| it.min(HEAD_BYTES)).min(rest.len());
            let head = rest.split_off(..length).unwrap_or_default();
            // No two builds are equal. What made this one, and its kernels, are known apart.
            if !Path::new(path).starts_with(stage.root()) {
                files.insert((size, Digest::of(head)));
            }
        }
        let compilers = Vec::from_iter(package.stamps.iter().map(|it| (&it.nvcc, &it.host)));
        let all = (files, &packages, compilers, settings(entered));
        let identity = Digest::of(&rmp_serde::to_vec(&all).map_err(io::Error::other)?);
        // The file behind a link has the whole version in its name, unless it has another name.
        let names = text("names")?;
        let versions = names.lines().chain(paths.lines()).filter_map(|it| version(it, &packages));
        let versions = versions.fold(BTreeMap::new(), |mut all, (name, number)| {
            all.insert(name, number);
            all
        });
        Ok(Some(Software { versions, identity }))
    }
}

/// What may have had a part in the run, as `software.sh` takes it. A file that did not must stay out,
/// or it would set two environments apart that ran the same.
fn candidates(command: &str, loaded: &Loaded) -> Vec<OsString> {
    let moves_path = |it| matches!(it, "." | "source" | "module" | "ml" | "conda" | "spack");
    let keeps_path = !words(command).any(|it| moves_path(it) || it.starts_with("PATH="));
    // A script leaves no trace in the loader's log.
    let scripts = words(command).filter(|it| keeps_path && !it.contains('/'));
    let mut all = Vec::from_iter(scripts.map(|it| OsString::from(format!("script:{it}"))));
    all.extend(words(command).map(|it| Path::new(".").join(it).into()));
    all.extend(loaded.objects.iter().map(OsString::from));
    all.extend(
        loaded.commands.iter().map(|it| ["ran:".as_ref(), it.as_os_str()].join(OsStr::new(""))),
    );
    all
}

/// The variables that the suite sets for the program's sake. A module sets many that nothing reads, and
/// where software lies matters only through the files that are then used.
fn settings(entered: &Entered) -> BTreeMap<&OsStr, Option<&OsStr>> {
    let definition = &entered.definition;
    let is_for_program = |name: &OsStr, value: Option<&OsStr>| {
        let name = name.to_string_lossy();
        let is_set = words(&definition.setup).any(|it| it.split('=').next() == Some(&name));
        let is_helper = [format!("${name}"), format!("${{{name}")]
            .iter()
            .any(|it| definition.setup.contains(it));
        let is_place = value.is_some_and(|it| it.as_bytes().starts_with(b"/"));
        definition.env.contains_key(&*name) || is_set && !is_helper && !is_place
    };
    let of_setup = entered.changes.iter().map(|(name, value)| (&**name, value.as_deref()));
    let of_wrapper = definition.wrapper.iter().filter_map(|it| it.split_once('='));
    let of_wrapper = of_wrapper.map(|(name, value)| (name.as_ref(), Some(value.as_ref())));
    let all = of_setup.filter(|it| is_for_program(it.0, it.1)).chain(of_wrapper);
    let places = ["PATH", "_HOME", "_ROOT", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES"];
    all.filter(|(name, _)| !places.iter().any(|it| name.as_bytes().ends_with(it.as_bytes())))
        .collect()
}

/// The name and version of a CUDA library. One from a wheel has its version in the wheel's name.
fn version(path: &str, packages: &BTreeSet<&str>) -> Option<(String, String)> {
    let (folder, file) = path.rsplit_once('/')?;
    let parts = LIBRARY.captures(file)?;
    let (name, number) = (&parts[1], parts.get(2).map_or("of no version", |it| it.as_str()));
    if name == "cuda" {
        return Some(("driver".to_owned(), number.to_owned()));
    } else if !OF_TOOLKIT.is_match(&format!("lib{name}.so")) && !BESIDE_TOOLKIT.contains(&name) {
        return None;
    }
    let wheel = match name {
        "cudart" => "cuda_runtime".to_owned(),
        "nvrtc" => "cuda_nvrtc".to_owned(),
        name => name.replace("cublasLt", "cublas").to_lowercase(),
    };
    let of_wheel =
        packages.iter().filter(|_| folder.contains("-packages/nvidia/")).find_map(|it| {
            let (package, version) = it.strip_suffix(".dist-info")?.split_once('-')?;
            let rest = package.strip_prefix("nvidia_")?.strip_prefix(&wheel)?;
            ((rest.is_empty() || rest.starts_with("_cu")) && version.starts_with(number))
                .then_some(version)
        });
    Some((name.to_owned(), of_wheel.unwrap_or(number).to_owned()))
}

#[test]
fn versions_come_from_the_file_or_its_wheel() {
    let packages = [
        "nvidia_cublas_cu11-11.11.3.6",
        "nvidia_cublas_cu12-12.4.5.8",
        "nvidia_cuda_runtime-13.0.96",
    ];
    let packages = packages.map(|it| format!("{it}.dist-info"));
    let packages = packages.iter().map(String::as_str).collect();
    let wheels = "/v/lib/python3.12/site-packages/nvidia/x/lib";
    for (path, wanted) in [
        ("/usr/lib/libcuda.so.580.65.06".to_owned(), "driver 580.65.06"),
        ("/opt/cuda/libcublas.so.12.1.3.1".to_owned(), "cublas 12.1.3.1"),
        ("/opt/cuda/libcublas.so.12".to_owned(), "cublas 12"),
        (format!("{wheels}/libcublasLt.so.12"), "cublasLt 12.4.5.8"),
        (format!("{wheels}/libcudart.so.13"), "cudart 13.0.96"),
        (format!("{wheels}/libcudnn.so.9"), "cudnn 9"),
        ("/usr/lib/libcurl.so.4".to_owned(), ""),
    ] {
        let found = version(&path, &packages).map(|(name, number)| format!("{name} {number}"));
        assert_eq!(found.unwrap_or_default(), wanted);
    }
}
