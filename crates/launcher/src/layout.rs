//! Where a launch's buffers and guard bands lie.

use archsweep_model::{Buffer, Init, Launch, Placement, Region, Sanitizer};

use crate::transfer::SMALL_BYTES;

/// What `cudaMalloc` promises, and so what kernels assume.
const ALIGNMENT: u64 = 256;
/// What a texture needs.
const TEXTURE_ALIGNMENT: u64 = 512;
const LEAST_GUARD: u64 = 4 << 10;
const GREATEST_GUARD: u64 = 1 << 20;
/// Around a region with an address. The recorder keeps so much free between a program's allocations.
const FIXED_GUARD: u64 = 1 << 10;

/// One allocation on the device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    /// Holds every region that may lie anywhere.
    Arena,
    /// Holds only the buffer at this index of `Launch::regions`.
    Alone(usize),
    /// All of the address space, so that an offset is an address.
    Fixed,
    /// The variable at this index of `Launch::variables`.
    Symbol(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub area: Area,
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
    /// Directly before and behind the data. A variable has none, and a neighbour can leave one empty.
    pub guards: Option<[Span; 2]>,
    /// False where nothing may be written before the kernel runs, not even poison.
    pub is_set: bool,
}

impl Slot {
    /// Whether checking it where it lies is faster than copying it to the host.
    pub fn is_large(&self) -> bool {
        self.data.len > SMALL_BYTES
    }

    /// The data with its guard bands.
    pub fn whole(&self) -> Span {
        self.guards.map_or(self.data, |[before, behind]| Span {
            len: behind.end() - before.offset,
            ..before
        })
    }
}

pub struct Layout {
    /// In the order of `Launch::regions`.
    pub slots: Vec<Slot>,
    /// Saturates, and no device has that much.
    pub arena_bytes: u64,
    /// Whether an output's digest will do, where the machine can tell that without a copy.
    pub only_digests: bool,
}

impl Layout {
    pub fn of(launch: &Launch) -> Self {
        Self::new(launch, true)
    }

    /// With regions that have an address in the arena too, for a machine that places them itself.
    pub fn packed(launch: &Launch) -> Self {
        Self::new(launch, false)
    }

    fn new(launch: &Launch, heeds_addresses: bool) -> Self {
        let alignment = if launch.textures.is_empty() { ALIGNMENT } else { TEXTURE_ALIGNMENT };
        let mut arena_bytes = 0;
        let mut take = |len| {
            let span = Span { area: Area::Arena, offset: arena_bytes, len };
            arena_bytes = span.end();
            span
        };
        let place = |(index, region): (usize, &Region)| {
            let (name, buffer, len) = (region.name.clone(), region.buffer, region.buffer.bytes());
            let apart = match region.placement {
                Placement::Variable => Some((Area::Symbol(index - launch.allocations().len()), 0)),
                Placement::At(address) if heeds_addresses => Some((Area::Fixed, address)),
                Placement::At(_) | Placement::Anywhere => None,
            };
            if let Some((area, offset)) = apart {
                return Slot {
                    name,
                    buffer,
                    data: Span { area, offset, len },
                    guards: None,
                    is_set: true,
                };
            }
            let guard = (len / 4).clamp(LEAST_GUARD, GREATEST_GUARD).next_multiple_of(alignment);
            let padding = len.wrapping_neg() % alignment;
            let (before, data, behind) = (take(guard), take(len), take(padding + guard));
            Slot { name, buffer, data, guards: Some([before, behind]), is_set: true }
        };
        let mut slots = Vec::from_iter(launch.regions.iter().enumerate().map(place));
        guard_fixed(&mut slots);
        Self { slots, arena_bytes, only_digests: false }
    }

    /// A sanitizer knows only whole allocations, and takes poison for a value like any other.
    pub fn for_sanitizer(launch: &Launch, tool: Sanitizer) -> Self {
        let mut layout = Self::of(launch);
        for (index, slot) in layout.slots.iter_mut().enumerate() {
            slot.guards = None;
            if slot.data.area == Area::Arena {
                slot.data = Span { area: Area::Alone(index), offset: 0, ..slot.data };
                slot.is_set = tool != Sanitizer::Initcheck || slot.buffer.init != Init::Poison;
            }
        }
        layout
    }
}

/// Neighbours share the gap between them. Overruns are commoner than underruns, and get most of it.
fn guard_fixed(slots: &mut [Slot]) {
    let mut fixed = Vec::from_iter(slots.iter_mut().filter(|it| it.data.area == Area::Fixed));
    fixed.sort_by_key(|it| it.data.offset);
    let mut taken = 0;
    for at in 0..fixed.len() {
        let data = fixed[at].data;
        let gap =
            fixed.get(at + 1).map_or(u64::MAX, |it| it.data.offset.saturating_sub(data.end()));
        let before = data.offset.saturating_sub(taken).min(FIXED_GUARD);
        let behind = Span { offset: data.end(), len: (gap - gap / 4).min(FIXED_GUARD), ..data };
        fixed[at].guards =
            Some([Span { offset: data.offset - before, len: before, ..data }, behind]);
        taken = behind.end();
    }
}
