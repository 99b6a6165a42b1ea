//! Where a launch's buffers and guard bands lie.

use archsweep_model::{
    execute::Sanitizer,
    launch::{Buffer, Init, Launch},
};

use crate::transfer::SMALL_BYTES;

/// What `cudaMalloc` promises, and so what kernels assume.
const ALIGNMENT: u64 = 256;
const LEAST_GUARD: u64 = 4 << 10;
const GREATEST_GUARD: u64 = 1 << 20;

/// One allocation on the device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// Holds every buffer among the arguments.
    Arena,
    /// Holds only the buffer at this index of `Launch::buffers`.
    Alone(usize),
    /// The variable at this index of `Launch::symbols`.
    Symbol(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub region: Region,
    pub offset: u64,
    pub len: u64,
}

impl Span {
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }
}

pub struct Slot {
    pub name: String,
    pub buffer: Buffer,
    pub data: Span,
    /// Directly before and behind the data. A variable has none: the driver places it.
    pub guards: Option<[Span; 2]>,
    /// False where nothing may be written before the kernel runs, not even poison.
    pub is_set: bool,
}

impl Slot {
    /// Whether checking it where it lies is faster than copying it to the host.
    pub fn is_large(&self) -> bool {
        self.data.len > SMALL_BYTES
    }
}

pub struct Layout {
    /// In the order of `Launch::buffers`.
    pub slots: Vec<Slot>,
    /// Saturates, and no device has that much.
    pub arena_bytes: u64,
}

impl Layout {
    pub fn of(launch: &Launch) -> Self {
        let buffers = launch.buffers();
        let arguments = buffers.len() - launch.symbols.len();
        let mut arena_bytes = 0;
        let mut take = |len| {
            let span = Span { region: Region::Arena, offset: arena_bytes, len };
            arena_bytes = span.end();
            span
        };
        let place = |(index, (name, buffer)): (usize, (String, Buffer))| {
            let len = buffer.bytes();
            if let Some(symbol) = index.checked_sub(arguments) {
                let data = Span { region: Region::Symbol(symbol), offset: 0, len };
                return Slot { name, buffer, data, guards: None, is_set: true };
            }
            let guard = (len / 4).clamp(LEAST_GUARD, GREATEST_GUARD).next_multiple_of(ALIGNMENT);
            let padding = len.wrapping_neg() % ALIGNMENT;
            let (before, data, behind) = (take(guard), take(len), take(padding + guard));
            Slot { name, buffer, data, guards: Some([before, behind]), is_set: true }
        };
        let slots = buffers.into_iter().enumerate().map(place).collect();
        Self { slots, arena_bytes }
    }

    /// A sanitizer knows only whole allocations, and takes poison for a value like any other.
    pub fn for_sanitizer(launch: &Launch, tool: Sanitizer) -> Self {
        let mut layout = Self::of(launch);
        for (index, slot) in layout.slots.iter_mut().enumerate() {
            if slot.guards.take().is_some() {
                slot.data = Span { region: Region::Alone(index), offset: 0, ..slot.data };
                slot.is_set = tool != Sanitizer::Initcheck || slot.buffer.init != Init::Poison;
            }
        }
        layout
    }
}
