//! What a caller asks the machine to run.

use std::{fmt, sync::Arc};

use archsweep_model::{Capability, Texture};

/// One kernel launch with all the memory that it can reach.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// The kernel's name as the PTX spells it.
    pub entry: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The blocks of a cluster. Without it, the kernel's own size, or else one.
    pub cluster: Option<[u32; 3]>,
    /// Whether all blocks run at once, and have the workspace that a barrier of the grid needs.
    pub cooperative: bool,
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// What each byte of shared memory holds at first. It still counts as uninitialised.
    pub shared_fill: u8,
    /// The GPU to stand for, in how warps keep together and in what its tensor cores and textures
    /// give. Without one the rules are Hopper's, and what depends on them is not exact.
    pub capability: Option<Capability>,
    /// Whether approximate instructions give the nearest value, and not Hopper's. The capability does
    /// not choose this, since a difference between two would be the model's own.
    pub approximates_to_nearest: bool,
    /// The bytes of each parameter. A pointer is the little-endian [`buffer_address`].
    pub parameters: Vec<Vec<u8>>,
    pub buffers: Vec<Buffer>,
    /// The `region` of each is an index into `buffers`.
    pub textures: Vec<Texture>,
}

impl Launch {
    /// Whether a warp's lanes must come to a barrier or shuffle together.
    #[inline]
    pub(super) fn needs_convergence(&self) -> bool {
        self.capability.is_some_and(Capability::keeps_warps_in_step)
    }
}

/// An allocation of its own, or the contents of a variable.
#[derive(Debug, Clone, Default)]
pub struct Buffer {
    /// What hazards call it.
    pub name: String,
    /// Where the kernel finds it, in place of its [`buffer_address`].
    pub address: Option<u64>,
    pub bytes: Vec<u8>,
    /// Stands in for `bytes`.
    pub source: Option<Source>,
    /// Whether `bytes` is only a pattern, which the kernel must not depend on.
    pub uninitialised: bool,
    /// Whether the caller looks at it afterwards.
    pub output: bool,
    /// The PTX name of the `.global` or `.const` variable whose first bytes this sets and returns.
    pub variable: Option<String>,
}

impl Buffer {
    pub(super) fn length(&self) -> usize {
        self.source.as_ref().map_or(self.bytes.len(), |it| it.bytes)
    }
}

/// A buffer's first contents, asked for a page at a time. Pages that no thread uses cost nothing,
/// and come back as zeros.
#[derive(Clone)]
pub struct Source {
    pub bytes: usize,
    pub fill: Arc<Fill>,
}

/// Is given an offset, and zeros to overwrite with the bytes from there on.
type Fill = dyn Fn(u64, &mut [u8]) + Send + Sync;

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a source of {} bytes", self.bytes)
    }
}

/// Where the kernel finds `Launch::buffers[index]`, unless that is a variable.
#[inline]
pub fn buffer_address(index: usize) -> u64 {
    ((index as u64 + 2) << 40) | (1 << 39)
}
