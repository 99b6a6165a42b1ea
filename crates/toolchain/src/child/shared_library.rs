//! What calling NVRTC and calling nvJitLink have in common.
#![allow(unsafe_code)]

use std::{
    collections::{HashMap, hash_map::Entry},
    error::Error,
    ffi::{CString, c_char, c_int, c_void},
    path::PathBuf,
    ptr,
};

use libloading::Library;

/// A program of NVRTC, or a link of nvJitLink.
pub(super) type Handle = *mut c_void;

/// Libraries stay loaded, which is what makes a child warm.
#[derive(Default)]
pub(super) struct Libraries(HashMap<PathBuf, Library>);

impl Libraries {
    pub fn open(&mut self, path: PathBuf) -> Result<&Library, String> {
        Ok(match self.0.entry(path) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                // SAFETY: loading runs the toolkit's own initialisers, in a process kept for it.
                let library = unsafe { Library::new(new.key()) }.map_err(|it| describe(&it))?;
                new.insert(library)
            }
        })
    }
}

fn describe(error: &libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// # Safety
/// `F` must be the function's type, and must not be called once the library is gone.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<F>(name) }.map(|it| *it).map_err(|it| describe(&it))
}

/// Copies a result out of a handle, without any zero at its end if it is `text`.
///
/// # Safety
/// The handle must be live and this library's, and the two functions must give the size and the
/// bytes of one result.
pub(super) unsafe fn fetch(
    library: &Library,
    handle: Handle,
    [size_name, bytes_name]: [String; 2],
    text: bool,
) -> Result<Vec<u8>, String> {
    type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
    let mut size = 0;
    // SAFETY: every such function has this type, and the buffer has the size that was asked for.
    let mut bytes = unsafe {
        check(&size_name, function::<Get<usize>>(library, &size_name)?(handle, &mut size))?;
        // nvJitLink ends a log with a zero that its size does not count.
        let mut bytes = vec![0; size + 1];
        if size > 0 {
            let get = function::<Get<u8>>(library, &bytes_name)?;
            check(&bytes_name, get(handle, bytes.as_mut_ptr()))?;
        }
        bytes
    };
    bytes.truncate(size);
    while text && bytes.pop_if(|last| *last == 0).is_some() {}
    Ok(bytes)
}

pub(super) fn check(call: &str, code: c_int) -> Result<(), String> {
    if code == 0 { Ok(()) } else { Err(format!("{call} failed with code {code}")) }
}

/// Strings as C takes them.
pub(super) struct CStrings {
    _owned: Vec<CString>,
    pub pointers: Vec<*const c_char>,
}

impl CStrings {
    pub fn new(strings: &[impl AsRef<[u8]>]) -> Result<Self, String> {
        let owned: Result<Vec<_>, _> = strings.iter().map(|it| CString::new(it.as_ref())).collect();
        let owned = owned.map_err(|error| error.to_string())?;
        Ok(Self { pointers: owned.iter().map(|it| it.as_ptr()).collect(), _owned: owned })
    }

    pub fn array(&self) -> *const *const c_char {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}
