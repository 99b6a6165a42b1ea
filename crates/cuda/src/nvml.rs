//! What the management library tells of a GPU and CUDA does not. It may be absent, or refuse.
#![allow(unsafe_code)]

use std::{
    ffi::{CString, c_char, c_int, c_uint, c_ulonglong, c_void},
    mem::ManuallyDrop,
    ptr,
};

use archsweep_model::fleet::Details;
use libloading::Library;

use crate::driver::text_in;

const LIBRARY: &str = "libnvidia-ml.so.1";
const SUCCESS: c_int = 0;
const CORRECTED: c_int = 0;
const UNCORRECTED: c_int = 1;
/// The counter that lasts over reboots.
const AGGREGATE: c_int = 1;

type Board = *mut c_void;
type Init = unsafe extern "C" fn() -> c_int;
type ByUuid = unsafe extern "C" fn(*const c_char, *mut Board) -> c_int;
type Parent = unsafe extern "C" fn(Board, *mut Board) -> c_int;
type Vbios = unsafe extern "C" fn(Board, *mut c_char, c_uint) -> c_int;
type Errors = unsafe extern "C" fn(Board, c_int, c_int, *mut c_ulonglong) -> c_int;

/// Never unloaded, since the library starts threads of its own.
pub(super) struct Nvml(ManuallyDrop<Library>);

impl Nvml {
    pub fn start() -> Option<Self> {
        // SAFETY: the library's initialisers ask nothing of the process, and the type is nvml.h's.
        unsafe {
            let library = ManuallyDrop::new(Library::new(LIBRARY).ok()?);
            let code = library.get::<Init>("nvmlInit_v2").ok()?();
            (code == SUCCESS).then_some(Self(library))
        }
    }

    pub fn details(&self, uuid: &str) -> Details {
        let Some(board) = self.board(uuid) else { return Details::default() };
        Details {
            vbios: self.vbios(board),
            ecc_corrected: self.errors(board, CORRECTED),
            ecc_uncorrected: self.errors(board, UNCORRECTED),
            ..Details::default()
        }
    }

    /// For a MIG slice, the board that it is cut from.
    fn board(&self, uuid: &str) -> Option<Board> {
        let name = CString::new(uuid).ok()?;
        let (mut own, mut parent) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the types are nvml.h's, and each call writes one handle.
        unsafe {
            let by_uuid = self.0.get::<ByUuid>("nvmlDeviceGetHandleByUUID").ok()?;
            (by_uuid(name.as_ptr(), &mut own) == SUCCESS).then_some(())?;
            if !uuid.starts_with("MIG-") {
                return Some(own);
            }
            let of = self.0.get::<Parent>("nvmlDeviceGetDeviceHandleFromMigDeviceHandle").ok()?;
            (of(own, &mut parent) == SUCCESS).then_some(parent)
        }
    }

    fn vbios(&self, board: Board) -> Option<String> {
        let mut text = [0_u8; 64];
        // SAFETY: the type is nvml.h's, and the call writes at most the length that it is given.
        let code = unsafe {
            let read = self.0.get::<Vbios>("nvmlDeviceGetVbiosVersion").ok()?;
            read(board, text.as_mut_ptr().cast(), text.len() as c_uint)
        };
        (code == SUCCESS).then(|| text_in(&text))
    }

    fn errors(&self, board: Board, kind: c_int) -> Option<u64> {
        let mut count = 0;
        // SAFETY: the type is nvml.h's, and the call writes one count.
        let code = unsafe {
            let read = self.0.get::<Errors>("nvmlDeviceGetTotalEccErrors").ok()?;
            read(board, kind, AGGREGATE, &mut count)
        };
        (code == SUCCESS).then_some(count)
    }
}
