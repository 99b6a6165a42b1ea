//! The machine's addresses. Every object lies in the middle of a window of its own, so that an
//! access past either end meets no neighbour and can be blamed on the right object.

use std::ops::Range;

use super::{Error, Launch, Program, buffer_address, code::Space};
use crate::{alu::Lanes, vector::per_lane};

/// Where the 32-bit shared and local spaces, and the functions, lie among generic addresses.
pub const SHARED: u64 = 1 << 40;
pub const LOCAL: u64 = SHARED + (1 << 36);
const CODE: u64 = SHARED + (2 << 36);
/// What `%envreg1` and `%envreg2` point to in a cooperative launch.
pub const WORKSPACE: u64 = SHARED + (3 << 36);

/// The most buffers and heap allocations, and also the most variables.
pub const MOST_OBJECTS: usize = 1 << 20;
/// The most shared variables, and the most bytes in one of them or in a call's frame.
pub const MOST_WINDOWS: usize = 4094;
/// Where `mapa` leads for a rank that the cluster lacks.
pub const NO_BLOCK: usize = MOST_WINDOWS;
pub const WINDOW_BYTES: u64 = 512 << 10;
const WINDOW_START: u64 = 1 << 18;
/// The addresses that a descriptor of `wgmma` can tell apart.
const DESCRIBED_BYTES: u64 = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// A buffer of the launch or, after those, a result of `malloc`.
    Allocation(usize),
    Variable(usize),
    Parameters,
    /// By window: see `Layout::variables`.
    Shared(usize),
    /// The thread's own frame at this depth of calls.
    Frame(usize),
    Nothing,
}

pub fn parameters() -> u64 {
    buffer_address(MOST_OBJECTS)
}

pub fn variable(index: usize) -> u64 {
    buffer_address(MOST_OBJECTS + 1 + index)
}

/// The address of a shared variable or a frame, in its own space.
#[inline]
pub fn window(index: usize) -> u64 {
    (index as u64 + 1) << 20 | WINDOW_START
}

/// How far the shared variables of a block lie beyond the first block's, given its first window.
#[inline]
pub fn shift(first: usize) -> u64 {
    window(first) - window(0)
}

/// The generic address that lies as far into this shared window as the other does into its own.
pub fn in_window(address: u64, index: usize) -> u64 {
    SHARED + window(index) - WINDOW_START + (address & 0xf_ffff)
}

/// How far into its window a shared variable lies, if the program has `wgmma`. A descriptor has only
/// the low bits of an address, so these must tell the variable: each lies below the one before, and
/// dynamic shared memory begins at 0.
pub fn skew(previous: u64, bytes: u64) -> u64 {
    // The longest pattern of a swizzle.
    let room = bytes.next_multiple_of(1024);
    previous.checked_sub(room).unwrap_or(DESCRIBED_BYTES.saturating_sub(room))
}

pub fn function(index: usize) -> u64 {
    CODE + 16 * index as u64
}

pub fn function_at(address: u64) -> Option<usize> {
    address.checked_sub(CODE).filter(|it| it % 16 == 0).map(|it| (it / 16) as usize)
}

#[inline]
pub fn generic(space: Space, address: u64) -> u64 {
    match space {
        Space::Shared | Space::Cluster => SHARED + u64::from(address as u32),
        Space::Local => LOCAL + u64::from(address as u32),
        // A function's parameters are in its frame, and a kernel's are not.
        Space::Param if address >> 32 == 0 => LOCAL + address,
        _ => address,
    }
}

/// [`generic`] for each lane. A loop for each space, so that none has a choice in it.
#[inline(always)]
pub fn generic_lanes(space: Space, all: &Lanes) -> Lanes {
    match space {
        Space::Shared | Space::Cluster => per_lane(|lane| generic(Space::Shared, all[lane])),
        Space::Local => per_lane(|lane| generic(Space::Local, all[lane])),
        Space::Param => per_lane(|lane| generic(Space::Param, all[lane])),
        Space::Generic | Space::Global | Space::Const => *all,
    }
}

#[inline]
pub fn within(space: Space, generic: u64) -> u64 {
    match space {
        Space::Shared | Space::Cluster | Space::Local => u64::from(generic as u32),
        _ => generic,
    }
}

/// The object that a generic address is nearest to, and the offset from its start.
#[inline(always)]
pub fn locate(address: u64) -> (Object, i64) {
    if let Some(index) = ((address >> 40) as usize).checked_sub(2) {
        let object = match index.checked_sub(MOST_OBJECTS) {
            None => Object::Allocation(index),
            Some(0) => Object::Parameters,
            Some(after) => Object::Variable(after - 1),
        };
        return (object, address.wrapping_sub(buffer_address(index)) as i64);
    }
    let offset = (address & 0xf_ffff) as i64 - WINDOW_START as i64;
    match (address >> 32 << 32, (address as u32 as usize >> 20).checked_sub(1)) {
        (SHARED, Some(index)) => (Object::Shared(index), offset),
        (LOCAL, Some(depth)) => (Object::Frame(depth), offset),
        _ => (Object::Nothing, 0),
    }
}

/// The objects that do not lie where [`locate`] expects them.
pub struct Fixed {
    /// Those that lie where their launch says: each one's bytes and index, in rising order.
    buffers: Vec<(Range<u64>, usize)>,
    /// By shared variable, its [`skew`].
    skews: Vec<u64>,
    is_empty: bool,
    /// Whether an address within one buffer may belong to another.
    pub overlaps: bool,
}

impl Fixed {
    /// An access this near to a buffer is blamed on it.
    const MARGIN: u64 = 1 << 20;

    pub fn of(program: &Program, launch: &Launch) -> Result<Self, Error> {
        let ranges = launch.buffers.iter().enumerate().filter_map(|(index, buffer)| {
            Some((buffer.address?..buffer.address?.saturating_add(buffer.length() as u64), index))
        });
        let mut buffers = Vec::from_iter(ranges);
        buffers.sort_by_key(|it| it.0.start);
        let skews = Vec::from_iter(program.shared.iter().map(|it| it.skew));
        let is_empty = buffers.is_empty() && !program.has_descriptors;
        let overlaps = buffers.windows(2).any(|it| it[1].0.start < it[0].0.end);
        let fixed = Self { buffers, skews, is_empty, overlaps };
        let own = (0..launch.buffers.len()).filter(|&it| launch.buffers[it].address.is_none());
        let is_taken = fixed.buffers.iter().any(|(it, _)| it.start < 2 * SHARED && it.end > SHARED)
            || own.map(buffer_address).any(|it| fixed.near(it).is_some());
        match is_taken {
            true => {
                Err(Error::Limit("a region lies at addresses that the executor uses itself".into()))
            }
            false => Ok(fixed),
        }
    }

    pub fn has_buffers(&self) -> bool {
        !self.buffers.is_empty()
    }

    /// As [`locate`], with these objects too.
    #[inline(always)]
    pub fn locate(&self, address: u64) -> (Object, i64) {
        if self.is_empty {
            return locate(address);
        }
        match (self.near(address), locate(address)) {
            (Some((range, index)), _) => {
                (Object::Allocation(*index), address.wrapping_sub(range.start) as i64)
            }
            (_, (object @ Object::Shared(index), offset)) => {
                (object, offset - self.skews[index % self.skews.len()] as i64)
            }
            (_, found) => found,
        }
    }

    pub fn near(&self, address: u64) -> Option<&(Range<u64>, usize)> {
        let next = self.buffers.partition_point(|it| it.0.start <= address);
        let distance = |it: &Range<u64>| {
            it.start.saturating_sub(address).max(address.saturating_add(1).saturating_sub(it.end))
        };
        let around = self.buffers[next.saturating_sub(1)..].iter().take(2);
        around.min_by_key(|it| distance(&it.0)).filter(|it| distance(&it.0) <= Self::MARGIN)
    }
}
