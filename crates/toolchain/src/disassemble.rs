//! Machine code as text, by cuobjdump or nvdisasm.

use std::{
    env,
    ffi::OsStr,
    fs, iter,
    path::{Path, PathBuf},
    time::Duration,
};

use archsweep_model::{BuildFailure, Image, ImageKind};
use archsweep_process::Environment;

use crate::{
    child::{Job, Patience, Pool, Request},
    failure::{not_run, unsupported},
    workspace::{Reader, disk, read_source},
};

const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Disassembler {
    nvdisasm: PathBuf,
    /// Also reads a fatbin. It runs the nvdisasm on its `PATH`.
    cuobjdump: Option<PathBuf>,
    pool: Pool,
}

impl Disassembler {
    pub fn new(nvdisasm: PathBuf, helper: &Path, environment: &Environment) -> Self {
        let cuobjdump = Some(nvdisasm.with_file_name("cuobjdump")).filter(|it| it.is_file());
        let others = environment.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
        let path = env::join_paths(iter::once(nvdisasm.with_file_name("")).chain(others));
        let mut environment = environment.clone();
        environment.extend(path.map(|path| ("PATH".into(), path)));
        Self { nvdisasm, cuobjdump, pool: Pool::new(helper, environment) }
    }

    /// The listing of the file `image` in `folder`.
    fn list(&self, folder: &Path, patience: &Patience) -> Result<String, BuildFailure> {
        let (program, option) = match &self.cuobjdump {
            Some(cuobjdump) => (cuobjdump.clone(), "-sass"),
            None => (self.nvdisasm.clone(), "-c"),
        };
        let arguments = vec![option.to_owned(), "image".to_owned()];
        let job = Job::Run { program, arguments, temp: folder.into() };
        let reply = self.pool.call(&Request { folder: folder.into(), job }, patience)?;
        // For a target that it does not know, cuobjdump may print a heading and still succeed.
        if reply.succeeded && reply.log.contains("/*0") {
            return Ok(reply.log);
        }
        Err(not_run(format!("cannot disassemble the image: {}", reply.log.trim())))
    }
}

/// Tries each tool in turn, since every release drops some targets and lacks later ones.
pub(crate) fn disassemble(
    tools: &[Disassembler],
    image: &Image,
    read: Reader,
    cancelled: &dyn Fn() -> bool,
) -> Result<String, BuildFailure> {
    if image.kind == ImageKind::Ptx {
        return Err(unsupported("the image is PTX, whose machine code only the driver has"));
    }
    let patience = Patience::new(TIME_LIMIT, cancelled);
    let folder = crate::temporary_folder().map_err(disk)?;
    let list = |&part| {
        let bytes = read_source(read, "the image", part)?;
        fs::write(folder.path().join("image"), bytes).map_err(disk)?;
        let mut listing = Err(not_run("this machine has no nvdisasm"));
        for tool in tools {
            listing = listing.or_else(|_| tool.list(folder.path(), &patience));
        }
        listing
    };
    image.parts.iter().map(list).collect()
}
