//! Loads and links images, and finds what is in them.
#![allow(unsafe_code)]

use std::{
    ffi::{CString, c_int, c_uint, c_void},
    ptr, slice,
};

use archsweep_launcher::{Failure, limits::Limits};
use archsweep_model::{Image, ImageKind, JitOptions, Launch, Status};
use archsweep_store::Blobs;
use cudarc::driver::sys::{
    CUfunc_cache, CUfunction, CUfunction_attribute, CUfunction_attribute::*, CUjit_option,
    CUjitInputType, CUmodule, CUresult,
};

use crate::{
    driver::{Code, Driver, STREAM, text_in},
    failure,
};

const LOG_BYTES: usize = 16 << 10;
// Attributes that came after CUDA 11.4: of a function, and two of a launch.
const NON_PORTABLE_CLUSTERS: c_uint = 14;
const COOPERATIVE: u32 = 2;
const CLUSTER: u32 = 4;

/// The options of the driver's compiler. The driver keeps pointers into all three vectors.
struct Jit {
    keys: Vec<CUjit_option>,
    values: Vec<*mut c_void>,
    log: Vec<u8>,
}

impl Jit {
    fn new(options: JitOptions) -> Self {
        let mut log = vec![0_u8; LOG_BYTES];
        // A number is passed in place of the pointer.
        let number = |value: u32| ptr::without_provenance_mut(value as usize);
        let pairs = [
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER, Some(log.as_mut_ptr().cast())),
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, Some(number(LOG_BYTES as u32))),
            (CUjit_option::CU_JIT_OPTIMIZATION_LEVEL, options.optimization_level.map(number)),
            (CUjit_option::CU_JIT_MAX_REGISTERS, options.max_registers.map(number)),
        ];
        let (keys, values) = pairs.into_iter().filter_map(|(key, it)| Some((key, it?))).unzip();
        Self { keys, values, log }
    }

    fn raw(&mut self) -> (c_uint, *mut CUjit_option, *mut *mut c_void) {
        (self.keys.len() as c_uint, self.keys.as_mut_ptr(), self.values.as_mut_ptr())
    }

    fn failure(&self, code: Code) -> Failure {
        failure::loading(code, &text_in(&self.log))
    }
}

/// One image that needs no linking.
pub(super) struct Loadable {
    /// With a zero byte behind it, which PTX needs.
    bytes: Vec<u8>,
    options: JitOptions,
}

impl Loadable {
    pub fn new(mut bytes: Vec<u8>, options: JitOptions) -> Self {
        bytes.push(0);
        Self { bytes, options }
    }

    pub fn read(driver: &Driver, image: &Image, blobs: &Blobs) -> Result<Self, Failure> {
        let parts: Result<Vec<_>, _> = image.parts.iter().map(|&part| blobs.read(part)).collect();
        let mut parts = parts.map_err(|error| {
            Failure::new(Status::NotRun, format!("cannot read the image: {error}"))
        })?;
        Ok(match parts.as_mut_slice() {
            [only] if !image.needs_link => Self::new(std::mem::take(only), image.jit),
            parts => Self::new(link(driver, image, parts)?, JitOptions::default()),
        })
    }

    /// Whether the code names `malloc`, whose heap belongs to the context and outlives a module.
    pub fn uses_heap(&self) -> bool {
        const NAME: &[u8] = b"malloc";
        let is_letter = |at: usize| {
            self.bytes.get(at).is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_')
        };
        memchr::memmem::find_iter(&self.bytes, NAME)
            .any(|at| !is_letter(at.wrapping_sub(1)) && !is_letter(at + NAME.len()))
    }

    pub fn load(&self, driver: &'static Driver) -> Result<Module, Failure> {
        let mut jit = Jit::new(self.options);
        let (count, keys, values) = jit.raw();
        let mut handle = ptr::null_mut();
        // SAFETY: `jit` outlives the call. The driver believes an image's own headers, so a damaged
        // one can crash this process, which is there to be crashed.
        unsafe {
            (driver.cuModuleLoadDataEx)(
                &mut handle,
                self.bytes.as_ptr().cast(),
                count,
                keys,
                values,
            )
        }
        .check()
        .map_err(|code| jit.failure(code))?;
        Ok(Module { driver, handle })
    }
}

fn link(driver: &Driver, image: &Image, parts: &mut [Vec<u8>]) -> Result<Vec<u8>, Failure> {
    let kind = match image.kind {
        ImageKind::Cubin => CUjitInputType::CU_JIT_INPUT_CUBIN,
        ImageKind::Fatbin => CUjitInputType::CU_JIT_INPUT_FATBINARY,
        ImageKind::Ptx => {
            parts.iter_mut().for_each(|part| part.push(0));
            CUjitInputType::CU_JIT_INPUT_PTX
        }
    };
    let mut jit = Jit::new(image.jit);
    let (count, keys, values) = jit.raw();
    let mut state = ptr::null_mut();
    // SAFETY: `jit` outlives the link state, which is destroyed below.
    unsafe { (driver.cuLinkCreate_v2)(count, keys, values, &mut state) }
        .check()
        .map_err(|code| jit.failure(code))?;
    let mut complete = || {
        for part in parts.iter_mut() {
            let (data, len) = (part.as_mut_ptr().cast(), part.len());
            let (name, no_keys, no_values) = (c"image".as_ptr(), ptr::null_mut(), ptr::null_mut());
            // SAFETY: `data` has `len` bytes. With no options, those of the state apply.
            unsafe {
                (driver.cuLinkAddData_v2)(state, kind, data, len, name, 0, no_keys, no_values)
            }
            .check()?;
        }
        let (mut cubin, mut len) = (ptr::null_mut(), 0);
        // SAFETY: on success `cubin` has `len` bytes until the state is destroyed.
        unsafe {
            (driver.cuLinkComplete)(state, &mut cubin, &mut len).check()?;
            Ok(slice::from_raw_parts(cubin.cast::<u8>(), len).to_vec())
        }
    };
    let linked = complete().map_err(|code| jit.failure(code));
    // SAFETY: the state is live, and is not used again.
    let _ = unsafe { (driver.cuLinkDestroy)(state) };
    linked
}

pub(super) struct Module {
    driver: &'static Driver,
    handle: CUmodule,
}

fn c_name(name: &str) -> CString {
    // No name has a zero byte in it, and none is empty.
    CString::new(name).unwrap_or_default()
}

impl Module {
    /// The address and size of a variable.
    pub fn variable(&self, name: &str) -> Result<(u64, u64), Code> {
        let (mut address, mut bytes, name) = (0, 0, c_name(name));
        // SAFETY: the module is loaded, and the call writes one address and one size.
        unsafe {
            (self.driver.cuModuleGetGlobal_v2)(&mut address, &mut bytes, self.handle, name.as_ptr())
        }
        .check()?;
        Ok((address, bytes as u64))
    }

    pub fn into_function(self, name: &str) -> Result<Function, Code> {
        let (mut handle, name) = (ptr::null_mut(), c_name(name));
        // SAFETY: the module is loaded, and the call writes one handle.
        unsafe { (self.driver.cuModuleGetFunction)(&mut handle, self.handle, name.as_ptr()) }
            .check()?;
        Ok(Function { module: self, handle })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again. This fails only in a context that is lost anyway.
        let _ = unsafe { (self.driver.cuModuleUnload)(self.handle) };
    }
}

/// A kernel, with the module that keeps it loaded.
pub(super) struct Function {
    module: Module,
    handle: CUfunction,
}

impl Function {
    pub fn attribute(&self, attribute: CUfunction_attribute) -> Result<u32, Code> {
        let mut value = 0;
        // SAFETY: the function is loaded, and the call writes one int.
        unsafe { (self.module.driver.cuFuncGetAttribute)(&mut value, attribute, self.handle) }
            .check()?;
        Ok(value.max(0).cast_unsigned())
    }

    /// How many such blocks one multiprocessor can hold at once.
    pub fn resident_blocks(&self, threads: u32, shared: u32) -> Result<u32, Code> {
        let (ask, mut blocks) = (self.module.driver.cuOccupancyMaxActiveBlocksPerMultiprocessor, 0);
        // SAFETY: the function is loaded, and the call writes one int.
        unsafe { ask(&mut blocks, self.handle, threads as c_int, shared as usize) }.check()?;
        Ok(blocks.max(0).cast_unsigned())
    }

    fn set(&self, attribute: c_uint, value: u32) -> Result<(), Code> {
        // SAFETY: the function is loaded, and the driver checks the value.
        unsafe { (self.module.driver.cuFuncSetAttribute)(self.handle, attribute, value as c_int) }
            .check()
    }

    pub fn allow_dynamic_shared(&self, bytes: u32) -> Result<(), Code> {
        self.set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as c_uint, bytes)
    }

    /// Asks for the split of on-chip memory that has the most shared memory and the least cache.
    pub fn prefer_shared(&self, limits: &Limits) -> Result<(), Code> {
        // The carve-out came with Volta.
        if limits.capability.major >= 7 {
            return self.set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT as c_uint, 100);
        }
        let config = CUfunc_cache::CU_FUNC_CACHE_PREFER_SHARED;
        // SAFETY: the function is loaded.
        unsafe { (self.module.driver.cuFuncSetCacheConfig)(self.handle, config) }.check()
    }

    /// Queues the kernel.
    ///
    /// # Safety
    /// `parameters` has a pointer for each of the kernel's, to at least that parameter's size.
    pub unsafe fn launch(
        &self,
        [gx, gy, gz]: [u32; 3],
        [bx, by, bz]: [u32; 3],
        shared: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<(), Code> {
        let launch = self.module.driver.cuLaunchKernel;
        let values = if parameters.is_empty() { ptr::null_mut() } else { parameters.as_mut_ptr() };
        // SAFETY: the function is loaded, and the caller vouches for the parameters, which the
        // driver copies before it returns.
        unsafe {
            launch(self.handle, gx, gy, gz, bx, by, bz, shared, STREAM, values, ptr::null_mut())
        }
        .check()
    }

    /// Likewise, with its clusters and whether it is cooperative.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_as(
        &self,
        launch: &Launch,
        parameters: &mut [*mut c_void],
    ) -> Result<(), Code> {
        let Launch { grid, block, cluster, cooperative, shared_bytes: shared, .. } = *launch;
        let (driver, [gx, gy, gz], [bx, by, bz]) = (self.module.driver, grid, block);
        let values = if parameters.is_empty() { ptr::null_mut() } else { parameters.as_mut_ptr() };
        let Some([x, y, z]) = cluster else {
            let together = driver.cuLaunchCooperativeKernel;
            // SAFETY: as in `launch`.
            return unsafe {
                match cooperative {
                    true => together(self.handle, gx, gy, gz, bx, by, bz, shared, STREAM, values)
                        .check(),
                    false => self.launch(grid, block, shared, parameters),
                }
            };
        };
        let launch =
            driver.cuLaunchKernelEx.ok_or(Code(CUresult::CUDA_ERROR_NOT_SUPPORTED as _))?;
        self.set(NON_PORTABLE_CLUSTERS, 1)?;
        let (pair, mut attributes) = (crate::driver::pair, [[0_u64; 9]; 2]);
        attributes[0][..3].copy_from_slice(&[CLUSTER.into(), pair(x, y), z.into()]);
        attributes[1][..2].copy_from_slice(&[COOPERATIVE.into(), 1]);
        let (list, count) = (attributes.as_ptr() as u64, 1 + u64::from(cooperative));
        let config = [pair(gx, gy), pair(gz, bx), pair(by, bz), shared.into(), 0, list, count];
        // SAFETY: those are a `CUlaunchConfig` and its attributes, word for word.
        unsafe { launch(config.as_ptr().cast(), self.handle, values, ptr::null_mut()) }.check()
    }
}

#[test]
fn only_the_whole_name_is_a_use_of_the_heap() {
    let uses = |text: &str| Loadable::new(text.into(), JitOptions::default()).uses_heap();
    assert!(["malloc", "\0malloc\0free", "my_malloc; call malloc, (a)"].into_iter().all(uses));
    assert!(!["", "my_malloc", "malloc2", "mallocmalloc"].into_iter().any(uses));
}
