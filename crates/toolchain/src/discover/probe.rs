//! Asks a compiler what it is and what it targets, and has it compile a kernel to show that it can.

use std::{
    error::Error,
    fs,
    io::{
        Write, {self},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use archsweep_model::{Arch, Capability, CompilerId, CompilerOffer, Digest, Release};
use archsweep_nvcc_flags::Flags;
use archsweep_process::Environment;
use serde::{Deserialize, Serialize};

use super::{
    Installed, Toolkit,
    places::Place,
    targets,
    toolkit::{BackEnd, host_flag},
};
use crate::{
    child::{Job, Patience, Pool, Reply, Request, Wanted},
    key,
    site::apply,
};

pub(super) const SOURCE: &str = "probe.cu";
const KERNEL: &str = "extern \"C\" __global__ void probe(int* out) { *out = 1; }\n";
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Cached under a name that covers the format's version and the compiler's files.
#[derive(Serialize, Deserialize)]
struct Facts {
    version: String,
    capabilities: Vec<Capability>,
    /// Whether each is there, works and is of the compiler's own release.
    has_ptxas: bool,
    has_library: bool,
}

pub(super) type Outcome<T> = Result<T, Box<dyn Error>>;
/// Gives the reply of a job that succeeded, and else the compiler's words.
pub(super) type Call<'a> = &'a dyn Fn(Job) -> Outcome<Reply>;

pub(super) fn probe(
    toolkit: Toolkit,
    place: &Place,
    helper: &Path,
    environment: &Environment,
) -> Result<Installed, String> {
    let site = place.site.clone();
    let changes = site.as_ref().map(|it| it.changes.clone()).unwrap_or_default();
    let environment = &apply(&changes, environment);
    let files = key::of_files(&toolkit.files(environment));
    let identity = key::of(&(files, toolkit.variables(environment), changes));
    let pool = Pool::new(helper, toolkit.environment(environment));
    let broken = |why| format!("{} does not work: {why}", toolkit.path().display());
    let Facts { version, capabilities, has_ptxas, has_library } =
        cached(identity, || ask(&toolkit, &pool)).map_err(broken)?;
    let mut back_end = toolkit.back_end();
    back_end.ptxas.take_if(|_| !has_ptxas);
    back_end.library.take_if(|_| !has_library);
    let definition = site.as_ref().map(|it| it.definition.clone()).unwrap_or_default();
    let release = Release { label: definition.label, ..release_of(&version).map_err(broken)? };
    let location = match site.as_ref().filter(|_| !definition.wrapper.is_empty()) {
        Some(site) => format!("{} in {}", site.home.display(), definition.wrapper.join(" ")),
        None => place.folder.display().to_string(),
    };
    let offer = CompilerOffer {
        id: CompilerId { release, compiler: toolkit.compiler(), version },
        capabilities,
        location,
        assembles_ptx: back_end.exists(),
        system: None,
    };
    Ok(Installed { offer, toolkit, folder: place.folder.clone(), back_end, site, identity, pool })
}

/// Only success is kept: a failure may be mended in a way that the identity does not show.
fn cached(identity: Digest, ask: impl FnOnce() -> Outcome<Facts>) -> Outcome<Facts> {
    let Some(folder) = crate::private::cache_folder("probes") else {
        return ask();
    };
    let path = folder.join(format!("{identity}.json"));
    if let Some(facts) = fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok()) {
        return Ok(facts);
    }
    let facts = ask()?;
    if let Err(error) = keep(&facts, &folder, path) {
        tracing::debug!(%error, "cannot cache what a compiler targets");
    }
    Ok(facts)
}

fn keep(facts: &Facts, folder: &Path, path: PathBuf) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(facts)?)?;
    file.persist(path)?;
    Ok(())
}

fn ask(toolkit: &Toolkit, pool: &Pool) -> Outcome<Facts> {
    let scratch = crate::temporary_folder()?;
    let call = |job| {
        let request = Request { folder: scratch.path().into(), job };
        let reply = pool.call(&request, &Patience::new(TIME_LIMIT, &|| false));
        match reply.map_err(|it| it.message)? {
            reply if reply.succeeded => Outcome::Ok(reply),
            reply => Err(reply.log.trim().into()),
        }
    };
    fs::write(scratch.path().join(SOURCE), KERNEL)?;
    let (capabilities, ptx) = match toolkit {
        Toolkit::Nvcc(program) => {
            let host = host_flag(&Flags::default(), pool.environment());
            targets::of_nvcc(program, host, scratch.path(), &call)?
        }
        Toolkit::Nvrtc(nvrtc) => targets::of_nvrtc(nvrtc, &call)?,
    };
    // NVRTC has no call that gives its full version, but both compilers sign their PTX with it.
    let ptx = String::from_utf8_lossy(&ptx);
    let signature = ptx.lines().find(|line| line.contains("Cuda compilation tools"));
    let version = signature.and_then(|line| line.rsplit_once(", V"));
    let version = version.ok_or("its PTX does not name its version")?.1.trim().to_owned();

    let BackEnd { ptxas, library, .. } = toolkit.back_end();
    let release = release_of(&version)?;
    let has_ptxas = ptxas.is_some_and(|program| {
        let (arguments, temp) = (vec!["--version".to_owned()], scratch.path().into());
        call(Job::Run { program, arguments, temp })
            .is_ok_and(|it| it.log.contains(&format!("release {release},")))
    });
    let has_library = library.is_some_and(|library| {
        let options =
            Vec::from_iter(capabilities.last().map(|&it| format!("-arch={}", Arch::real(it))));
        let inputs = vec![format!("{ptx}\0").into_bytes().into()];
        let (given, wanted) = (Wanted::Ptx, Wanted::Cubin);
        call(Job::Link { library, release, options, inputs, given, wanted }).is_ok()
    });
    Ok(Facts { version, capabilities, has_ptxas, has_library })
}

fn release_of(version: &str) -> Outcome<Release> {
    Ok(version.rsplit_once('.').unwrap_or_default().0.parse()?)
}
