//! The real driver, and the program's memory as the driver's calls name it.
//!
//! Every argument of the calls that matter here is an integer or a pointer, and there are at most
//! twelve. On x86-64 and AArch64 a function ignores those past its own, so one type does for all.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

pub type Arguments = [u64; 12];
pub type Function =
    unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
/// Why recording cannot go on.
pub type Result<T> = std::result::Result<T, String>;

pub const NOT_FOUND: u32 = 500;
/// Stream 0 of the calls that end in `_ptsz`.
pub const PER_THREAD_STREAM: u64 = 2;
const RTLD_LAZY: c_int = 1;
pub const RTLD_NEXT: u64 = u64::MAX;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> u64;
    fn dlvsym(handle: u64, name: *const c_char, version: *const c_char) -> u64;
    fn dladdr(address: u64, info: *mut [*const c_void; 4]) -> c_int;
}

/// The address of the C library's `dlsym`.
pub fn real_dlsym() -> u64 {
    static FOUND: AtomicU64 = AtomicU64::new(0);
    for version in [c"GLIBC_2.34", c"GLIBC_2.2.5", c"GLIBC_2.17"] {
        if FOUND.load(Relaxed) == 0 {
            // SAFETY: both are C strings.
            FOUND.store(unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) }, Relaxed);
        }
    }
    FOUND.load(Relaxed)
}

/// Zero if the library has no such symbol.
pub fn symbol_in(library: u64, name: &CStr) -> u64 {
    // SAFETY: that is the type of `dlsym`.
    let dlsym: unsafe extern "C" fn(u64, *const c_char) -> u64 =
        unsafe { std::mem::transmute(real_dlsym() as usize) };
    // SAFETY: the handle is the loader's, and the name a C string.
    unsafe { dlsym(library, name.as_ptr()) }
}

/// A function of the driver, looked up when it is first needed. Zero if the driver is too old.
pub fn symbol(known: &AtomicU64, name: &CStr) -> u64 {
    if known.load(Relaxed) == 0 {
        // SAFETY: the program is calling the driver, so its initialisers have run or are welcome.
        let library = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_LAZY) };
        known.store(if library == 0 { 0 } else { symbol_in(library, name) }, Relaxed);
    }
    known.load(Relaxed)
}

/// # Safety
/// `function` is zero or one of the driver's, and these are arguments that it takes.
pub unsafe fn invoke(function: u64, given: &[u64]) -> u32 {
    let mut all = Arguments::default();
    all[..given.len()].copy_from_slice(given);
    let [a, b, c, d, e, f, g, h, i, j, k, l] = all;
    // SAFETY: the caller vouches for both.
    unsafe {
        let function: Option<Function> = std::mem::transmute(function as usize);
        function.map_or(NOT_FOUND, |it| it(a, b, c, d, e, f, g, h, i, j, k, l))
    }
}

/// Calls the driver, past the hooks. Each argument is a number or a raw pointer, as in `cuda.h`.
macro_rules! cuda {
    (code of $name:ident($($argument:expr),*)) => {{
        static FUNCTION: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let name = $crate::driver::c_name(concat!(stringify!($name), "\0"));
        let given = [$($argument as u64),*];
        #[allow(unsafe_code)]
        // SAFETY: the name is the driver's, and whoever uses this macro follows its declaration.
        let code = unsafe { $crate::driver::invoke($crate::driver::symbol(&FUNCTION, name), &given) };
        code
    }};
    ($name:ident($($argument:expr),*)) => {
        match cuda!(code of $name($($argument),*)) {
            0 => Ok(()),
            code => Err(format!("{} gave error {code}", stringify!($name))),
        }
    };
}
pub(crate) use cuda;

pub fn c_name(with_zero: &'static str) -> &'static CStr {
    CStr::from_bytes_with_nul(with_zero.as_bytes()).unwrap_or_default()
}

/// Memory that the program has just handed to the driver, or the driver to the program.
#[derive(Clone, Copy)]
pub struct Given(pub u64);

impl Given {
    pub fn bytes(self, length: u64) -> &'static [u8] {
        if self.0 == 0 {
            return &[];
        }
        // SAFETY: the driver reads or writes as much, or the program would have crashed without us.
        unsafe { std::slice::from_raw_parts(self.0 as *const u8, length as usize) }
    }

    /// The little-endian number of `N` bytes at `offset`.
    pub fn number<const N: u64>(self, offset: u64) -> u64 {
        let field = if self.0 == 0 { &[] } else { Self(self.0 + offset).bytes(N) };
        field.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
    }

    /// The pointer or size at this index.
    pub fn word(self, index: u64) -> u64 {
        self.number::<8>(8 * index)
    }

    pub fn set_word(self, value: u64) {
        // SAFETY: the driver has just written a pointer there.
        unsafe { (self.0 as *mut u64).write_unaligned(value) }
    }

    pub fn text(self) -> &'static CStr {
        // SAFETY: the driver takes it for a C string too.
        if self.0 == 0 { c"" } else { unsafe { CStr::from_ptr(self.0 as *const c_char) } }
    }

    /// Whether it is part of an executable or library, and so stays.
    pub fn is_static(self) -> bool {
        // SAFETY: writes one `Dl_info`, and reads nothing at the address.
        unsafe { dladdr(self.0, &mut [std::ptr::null(); 4]) != 0 }
    }
}
