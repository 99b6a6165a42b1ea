//! What a recorded process and its agent say to each other. Both come from one binary.
//!
//! A message is a kind, some numbers and some bytes.

use std::io::{
    Read, Write, {self},
};

/// Holds the path of the agent's socket. Without it the library does nothing.
pub const SOCKET_VARIABLE: &str = "ARCHSWEEP_RECORDER";
/// In place of a launch's number of digests where none were taken, and of what a dead launch left.
pub const UNDIGESTED: u64 = u64::MAX;
/// In place of a kernel's name, for a graph that cannot be taken apart.
pub const WHOLE_GRAPH_NAME: &std::ffi::CStr = c"a whole graph";
const MOST_BYTES: u64 = 2 << 30;

/// Each says what its numbers and its bytes are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The agent's first word: `[Task, bytes that snapshots may take, whether to look for a launch that dies]`.
    Orders,
    /// `[image]`, and a cubin, PTX or fatbins.
    Image,
    /// `[image or 0, grid x, y, z, block x, y, z, shared bytes, size of each parameter...]`, and its name,
    /// which is empty for copies to the host. The agent answers with `About`.
    Kernel,
    /// `[kernel, is watched, may use textures, launches so far, parameters, size of each..., launches to
    /// snapshot...]`, and the names of its variables, each with a zero behind it.
    About,
    /// There are launches whose digests are still on the device.
    Busy,
    /// `[has streams]`, then for each `[kernel, occurrence, parameters' digest, digests]` and for each
    /// digest `[bytes, before, after]`.
    Launches,
    /// The bytes say what was not seen.
    Unseen,
    /// `[contents, bytes]`. So many bytes follow the message.
    Contents,
    /// `[kernel, occurrence, grid x, y, z, block x, y, z, shared bytes, cluster x, y, z or zeros, is
    /// cooperative, microseconds, textures, neighbours]`, then the `TextureNumbers` of each, then
    /// each neighbour's `[address, bytes]`, then for each region `[address, bytes, variable + 1 or 0,
    /// contents before, after]`; and the parameters.
    Snapshot,
    /// `[kernel, occurrence]`, and why there is no snapshot.
    Refused,
    /// The agent answers in kind, once it has read all that came before.
    Ending,
    /// `[rank, ranks]`, from a process that a launcher started.
    Rank,
    /// `[high, low]`: the UUID of the GPU that is recorded.
    Device,
    /// `[kernel, occurrence, bytes that it reaches, the driver's error]`. Nothing is recorded after it.
    Died,
}

/// This process's rank and how many there are, as Open MPI, MPICH, torchrun or srun tell it.
pub fn rank() -> Option<[u64; 2]> {
    let number = |name| std::env::var(name).ok()?.parse().ok();
    let names = [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("RANK", "WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ];
    names.into_iter().find_map(|(rank, count)| Some([number(rank)?, number(count)?]))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// Only to let one piece of work end before the next begins.
    Serialise,
    Digest,
    Snapshot,
}

/// `[handle, is a surface, Resource, address, width, height, depth, bytes of a row, format, channels,
/// the array's flags, three address modes, filter, the texture's flags, four words of the border]`
pub type TextureNumbers = [u64; 20];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Array,
    Linear,
    Pitched,
    /// Mipmaps, a view or a packed format.
    Other,
}

pub struct Message {
    pub kind: Kind,
    pub numbers: Vec<u64>,
    pub bytes: Vec<u8>,
}

pub fn write(to: &mut impl Write, kind: Kind, numbers: &[u64], bytes: &[u8]) -> io::Result<()> {
    let head = [kind as u64, numbers.len() as u64, bytes.len() as u64];
    to.write_all(&Vec::from_iter(head.iter().chain(numbers).flat_map(|it| it.to_le_bytes())))?;
    to.write_all(bytes)
}

pub fn read(from: &mut impl Read) -> io::Result<Message> {
    use Kind::*;
    const KINDS: [Kind; 14] = [
        Orders, Image, Kernel, About, Busy, Launches, Unseen, Contents, Snapshot, Refused, Ending,
        Rank, Device, Died,
    ];
    let mut take = |length: u64| {
        let mut bytes = Vec::new();
        from.by_ref().take(length.min(MOST_BYTES)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == length {
            Ok(bytes)
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    };
    let as_numbers = |bytes: Vec<u8>| {
        Vec::from_iter(bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)))
    };
    let head: io::Result<_> = take(24);
    let head = as_numbers(head?);
    let kind = *KINDS.get(head[0] as usize).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Message {
        kind,
        numbers: as_numbers(take(head[1].saturating_mul(8))?),
        bytes: take(head[2])?,
    })
}
