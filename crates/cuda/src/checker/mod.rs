//! Hashes large buffers and looks at their guard bands on the device, which saves copying them.
//!
//! The kernels are built by the very compiler under test, so they are tried before they are used.
#![allow(unsafe_code)]

mod blake3;

use archsweep_launcher::limits::Limits;
use archsweep_model::{Capability, Digest, JitOptions};

use crate::{
    checker::blake3::{CHUNK, SEGMENT},
    driver::{Code, Driver},
    memory::Allocation,
    module::{Function, Loadable},
};

const THREADS: u32 = 128;
/// A full block, a short one, a full chunk, a node with no sibling, and several blocks of threads.
const TRIED_BYTES: [u64; 5] = [64, 1000, 1024, 5 * 1024 + 1, 300_007];

pub(super) struct Checker {
    driver: &'static Driver,
    digest: Function,
    find_other: Function,
}

/// A checker with scratch memory. Each call waits for all that is queued.
pub(super) struct Checking<'a> {
    checker: &'a Checker,
    scratch: Allocation,
    longest: u64,
}

impl Checker {
    pub fn load(driver: &'static Driver, limits: &Limits) -> Result<Self, String> {
        Self::of(driver, blake3::ptx(limits.capability >= Capability::new(3, 5)))
    }

    fn of(driver: &'static Driver, digest: String) -> Result<Self, String> {
        let load = |ptx: String, name: &str| {
            let module = Loadable::new(ptx.into(), JitOptions::default()).load(driver);
            module.map_err(|it| it.reason)?.into_function(name).map_err(|it| it.to_string())
        };
        let find_other = load(include_str!("find_other.ptx").to_owned(), "find_other")?;
        let checker = Self { driver, digest: load(digest, "digest")?, find_other };
        match checker.is_right() {
            Ok(true) => Ok(checker),
            Ok(false) => Err("the GPU's checks disagree with the host's".to_owned()),
            Err(code) => Err(code.to_string()),
        }
    }

    /// For buffers of up to `longest` bytes.
    pub fn begin(&self, longest: u64) -> Result<Checking<'_>, Code> {
        let scratch = Allocation::new(self.driver, blake3::scratch_bytes(longest))?;
        Ok(Checking { checker: self, scratch, longest })
    }

    fn is_right(&self) -> Result<bool, Code> {
        let longest = TRIED_BYTES[TRIED_BYTES.len() - 1];
        let (checking, sample) = (self.begin(longest)?, Allocation::new(self.driver, longest)?);
        let (mut random, mut is_right) = (fastrand::Rng::with_seed(1), true);
        for (len, segment) in
            TRIED_BYTES.into_iter().flat_map(|it| [(it, SEGMENT), (it, 4 * CHUNK)])
        {
            let mut bytes = vec![0; len as usize];
            random.fill(&mut bytes);
            sample.write(&bytes)?;
            is_right &=
                checking.digest_by(sample.address, len, segment)? == Some(Digest::of(&bytes));
        }
        for (changed, is_outside) in
            [(0, true), (1, false), (500, false), (999, false), (1000, true)]
        {
            let mut bytes = [0x85; 1001];
            bytes[changed] = 0x05;
            sample.write(&bytes)?;
            is_right &= checking.are_all(&[(sample.address + 1, 999, 0x85)])? == is_outside;
        }
        Ok(is_right)
    }
}

impl Checking<'_> {
    /// `None` if the host must hash these bytes.
    pub fn digest(&self, address: u64, len: u64) -> Result<Option<Digest>, Code> {
        self.digest_by(address, len, SEGMENT)
    }

    fn digest_by(&self, address: u64, len: u64, segment: u64) -> Result<Option<Digest>, Code> {
        let passes = blake3::passes(address, len, self.scratch.address, segment);
        let Some(passes) = passes.filter(|_| len <= self.longest) else { return Ok(None) };
        for pass in passes {
            // SAFETY: the kernel takes six parameters.
            unsafe { queue(&self.checker.digest, pass.threads, pass.parameters) }?;
        }
        Ok(Some(Digest(self.scratch.read()?)))
    }

    /// Whether each stretch, given by its address and length, holds nothing but its byte.
    pub fn are_all(&self, stretches: &[(u64, u64, u8)]) -> Result<bool, Code> {
        self.scratch.write(&[0; 4])?;
        for &(address, len, byte) in stretches {
            let parameters = [address, self.scratch.address, len, byte.into()];
            // SAFETY: the kernel takes four parameters.
            unsafe { queue(&self.checker.find_other, len, parameters) }?;
        }
        Ok(self.scratch.read::<4>()? == [0; 4])
    }
}

/// # Safety
/// The kernel takes `N` parameters of 64 bits.
unsafe fn queue<const N: usize>(
    kernel: &Function,
    threads: u64,
    mut values: [u64; N],
) -> Result<(), Code> {
    let mut parameters = values.each_mut().map(|it| std::ptr::from_mut(it).cast());
    let blocks = threads.div_ceil(THREADS.into()) as u32;
    // SAFETY: the caller vouches for the parameters.
    unsafe { kernel.launch([blocks, 1, 1], [THREADS, 1, 1], 0, &mut parameters) }
}

/// Whether a digest kernel with one wrong rotation is turned down.
pub(super) fn refuses_a_miscompile(driver: &'static Driver) -> bool {
    let wrong = blake3::ptx(true).replacen("0x0321", "0x2103", 1);
    Checker::of(driver, wrong).is_err_and(|reason| reason.contains("disagree"))
}
