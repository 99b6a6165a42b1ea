//! Calls nvJitLink. The function types are those of `nvJitLink.h`.
#![allow(unsafe_code)]

use std::{
    ffi::{CString, c_char, c_int},
    ptr,
};

use archsweep_model::Release;
use libloading::Library;
use serde_bytes::ByteBuf;

use super::{
    Answer, Reply, Wanted,
    shared_library::{CStrings, Handle, fetch, function},
};

type Create = unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> c_int;
type AddData = unsafe extern "C" fn(Handle, c_int, *const u8, usize, *const c_char) -> c_int;
type Complete = unsafe extern "C" fn(Handle) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;

pub(super) fn link(
    library: &Library,
    release: Release,
    options: &[String],
    inputs: &[ByteBuf],
    given: Wanted,
    wanted: Wanted,
) -> Answer {
    // The library has these names for each release up to its own. A newer one would work, but its
    // machine code would be reported as this toolkit's.
    let knows = |release| {
        // SAFETY: the function is not called.
        unsafe { function::<Create>(library, &versioned("Create", release)) }.is_ok()
    };
    if !knows(release) || knows(Release::new(release.major, release.minor.saturating_add(1))) {
        return Err(format!(
            "the nvJitLink beside NVRTC {release} is of another release; \
             run `archsweep toolkit install {release}`"
        ));
    }

    let mut link = Link { library, release, handle: ptr::null_mut() };
    let code = link.run(&CStrings::new(options)?, inputs, given)?;
    let mut log = String::new();
    if !link.handle.is_null() {
        for name in ["ErrorLog", "InfoLog"] {
            log += &String::from_utf8_lossy(&link.get(name, true).unwrap_or_default());
        }
    }
    // Some releases report an undefined reference in the log alone.
    if code != 0 || log.lines().any(|line| line.starts_with("error") || line.starts_with("ERROR")) {
        return Ok(Reply {
            log: format!("{log}\nnvJitLink could not link (code {code})"),
            ..Reply::default()
        });
    }
    let is_ptx = wanted == Wanted::Ptx;
    let code = link.get(if is_ptx { "LinkedPtx" } else { "LinkedCubin" }, is_ptx)?;
    Ok(Reply { succeeded: true, log, code, ..Reply::default() })
}

fn versioned(name: &str, release: Release) -> String {
    format!("__nvJitLink{name}_{}_{}", release.major, release.minor)
}

struct Link<'a> {
    library: &'a Library,
    release: Release,
    handle: Handle,
}

impl Link<'_> {
    /// The code of the first call that fails, or zero.
    fn run(
        &mut self,
        options: &CStrings,
        inputs: &[ByteBuf],
        given: Wanted,
    ) -> Result<c_int, String> {
        let input_type = match given {
            Wanted::Cubin => 1,
            Wanted::Ptx => 2,
            Wanted::LtoIr => 3,
        };
        let name = |name| versioned(name, self.release);
        // SAFETY: each count is its array's length, and the handle is used only once it was made.
        unsafe {
            let create = function::<Create>(self.library, &name("Create"))?;
            let add = function::<AddData>(self.library, &name("AddData"))?;
            let complete = function::<Complete>(self.library, &name("Complete"))?;
            let mut code = create(&mut self.handle, options.pointers.len() as u32, options.array());
            for (index, input) in inputs.iter().enumerate() {
                if code == 0 {
                    let label = CString::new(format!("source {}", index + 1)).unwrap_or_default();
                    code =
                        add(self.handle, input_type, input.as_ptr(), input.len(), label.as_ptr());
                }
            }
            Ok(if code == 0 { complete(self.handle) } else { code })
        }
    }

    fn get(&self, result: &str, text: bool) -> Result<Vec<u8>, String> {
        let functions = [format!("Get{result}Size"), format!("Get{result}")];
        // SAFETY: the link is live, and nvJitLink names each result's two functions this way.
        unsafe {
            fetch(self.library, self.handle, functions.map(|it| versioned(&it, self.release)), text)
        }
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        // SAFETY: a handle that is not null is live, and is not used again.
        unsafe {
            let destroy = function::<Destroy>(self.library, &versioned("Destroy", self.release));
            if let (Ok(destroy), false) = (destroy, self.handle.is_null()) {
                destroy(&mut self.handle);
            }
        }
    }
}
