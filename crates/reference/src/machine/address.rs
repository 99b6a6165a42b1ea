//! The machine's addresses. Every object lies in the middle of a window of its own, so that an
//! access past either end meets no neighbour and can be blamed on the right object.

use super::{buffer_address, code::Space};

/// Where the 32-bit shared and local spaces, and the functions, lie among generic addresses.
pub const SHARED: u64 = 1 << 40;
pub const LOCAL: u64 = SHARED + (1 << 36);
const CODE: u64 = SHARED + (2 << 36);

/// The most buffers and heap allocations, and also the most variables.
pub const MOST_OBJECTS: usize = 1 << 20;
/// The most shared variables, and the most bytes in one of them or in a call's frame.
pub const MOST_WINDOWS: usize = 4094;
pub const WINDOW_BYTES: u64 = 512 << 10;
const WINDOW_START: u64 = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// A buffer of the launch or, after those, a result of `malloc`.
    Allocation(usize),
    Variable(usize),
    Parameters,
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
pub fn window(index: usize) -> u64 {
    (index as u64 + 1) << 20 | WINDOW_START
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
        Space::Shared => SHARED + u64::from(address as u32),
        Space::Local => LOCAL + u64::from(address as u32),
        // A function's parameters are in its frame, and a kernel's are not.
        Space::Param if address >> 32 == 0 => LOCAL + address,
        _ => address,
    }
}

pub fn within(space: Space, generic: u64) -> u64 {
    match space {
        Space::Shared | Space::Local => u64::from(generic as u32),
        _ => generic,
    }
}

/// The object that a generic address is nearest to, and the offset from its start.
#[inline]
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
