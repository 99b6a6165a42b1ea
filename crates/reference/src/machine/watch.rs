//! Collects the hazards of a launch, and what leaves its outputs open.

use std::collections::HashMap;

use super::{
    Hazard, HazardKind, Lack, Launch, Opening, Openness, Program,
    address::{
        Object, {self},
    },
    layout::Layout,
    marks::{Datum, Flags, HAZARDS, Mark, Marks, OPEN, Origin},
    order::Stamp,
    reach::Tracer,
};

/// More instructions than this with one kind of hazard tell nothing new.
const MOST_OF_A_KIND: usize = 64;
/// An origin's number has its mark above these bits.
const ORIGIN_BITS: u32 = 13;

const OPENNESS: [Openness; 8] = [
    Openness::Approximate,
    Openness::Fusable,
    Openness::FloatAtomic,
    Openness::ContendedAtomic,
    Openness::ActiveMask,
    Openness::Placement,
    Openness::Clock,
    Openness::Address,
];

const FOLLOWED: [(Mark, HazardKind); 5] = [
    (Mark::WideShift, HazardKind::WideShift),
    (Mark::DivisionByZero, HazardKind::DivisionByZero),
    (Mark::FloatToInteger, HazardKind::FloatToInteger),
    (Mark::Racy, HazardKind::Race),
    (Mark::Unknown, HazardKind::Uninitialised),
];

/// An instruction at which the mark of a hazard arose.
pub struct Start {
    pc: u32,
    /// What first happened there.
    text: String,
    /// What is reported if the value is used.
    pub kind: HazardKind,
    pub lacks: Option<Lack>,
    /// Whether a branch on the value would show it to be a flag, and whether one has.
    pub may_be_flag: bool,
    is_tested: bool,
}

pub struct Watch<'a> {
    pub names: Names<'a>,
    pub tracer: Tracer,
    /// Whether something left the result open that no mark follows.
    pub is_wholly_open: bool,
    hazards: Vec<Hazard>,
    listed: HashMap<(HazardKind, u32), usize>,
    counts: HashMap<HazardKind, usize>,
    /// For each of `FOLLOWED`, where it arose.
    origins: [Vec<Start>; FOLLOWED.len()],
    numbers: HashMap<(Mark, u32), Origin>,
    /// The first instruction to give each of the marks that leave a result open.
    first: [Option<u32>; Mark::Pointer as usize + 1],
    reached: Flags,
    /// Whether a tentative read turned out to be contended.
    overtaken: bool,
}

impl<'a> Watch<'a> {
    pub fn new(
        program: &'a Program,
        launch: &'a Launch,
        fixed: &'a address::Fixed,
        layout: &'a Layout,
    ) -> Self {
        Self {
            names: Names { program, launch, fixed, layout },
            tracer: Tracer::default(),
            is_wholly_open: false,
            hazards: Vec::new(),
            listed: HashMap::new(),
            counts: HashMap::new(),
            origins: Default::default(),
            numbers: HashMap::new(),
            first: Default::default(),
            reached: 0,
            overtaken: false,
        }
    }

    /// For a hazard that may alter anything.
    pub fn hazard(
        &mut self,
        kind: HazardKind,
        pc: u32,
        count: u32,
        text: impl FnOnce(Names) -> String,
    ) {
        self.tracer.escapes(kind);
        self.traced_hazard(kind, pc, count, text);
    }

    /// For a race for these bytes.
    pub fn race(
        &mut self,
        pc: u32,
        address: u64,
        bytes: u8,
        lacks: Option<Lack>,
        text: impl FnOnce(Names) -> String,
    ) {
        self.tracer.races(address, bytes.into());
        let first = self.traced_hazard(HazardKind::Race, pc, 1, text).filter(|it| it.count == 1);
        first.into_iter().for_each(|it| it.lacks = lacks);
    }

    /// Two stores with no order between them.
    pub fn written_twice(&mut self, address: u64, [a, b]: [Stamp; 2]) {
        let Names { program, launch, fixed, layout } = self.names;
        let buffer = match fixed.locate(address).0 {
            Object::Allocation(index) => launch.buffers.get(index),
            Object::Variable(index) => {
                let name = program.variables.get(index).map(|it| &it.name);
                launch.buffers.iter().find(|it| it.variable.as_ref() == name)
            }
            _ => None,
        };
        if let Some(buffer) = buffer.filter(|it| it.output) {
            self.tracer
                .writes_twice(&buffer.name, layout.issuer(a.block) != layout.issuer(b.block));
        }
    }

    /// For a hazard of whose effects the tracer is told. Returns its entry, if there is room.
    pub fn traced_hazard(
        &mut self,
        kind: HazardKind,
        pc: u32,
        count: u32,
        text: impl FnOnce(Names) -> String,
    ) -> Option<&mut Hazard> {
        if let Some(&index) = self.listed.get(&(kind, pc)) {
            self.hazards[index].count += u64::from(count);
            return Some(&mut self.hazards[index]);
        }
        let listed = self.counts.entry(kind).or_default();
        if *listed == MOST_OF_A_KIND {
            return None;
        }
        *listed += 1;
        self.listed.insert((kind, pc), self.hazards.len());
        let (text, line) = (text(self.names), self.names.program.source_line(pc));
        self.hazards.push(Hazard { line, count: count.into(), ..Hazard::new(kind, text) });
        self.hazards.last_mut()
    }

    /// Notes where a mark of openness arises.
    #[inline]
    pub fn opens(&mut self, mark: Mark, pc: u32) -> Flags {
        self.first[mark as usize].get_or_insert(pc);
        mark.flag()
    }

    /// Leaves the whole result open.
    pub fn open_now(&mut self, mark: Mark, pc: u32) {
        self.reached |= self.opens(mark, pc);
        self.is_wholly_open = true;
    }

    /// The kinds that arose, wherever their marks went.
    pub fn met(&self) -> Vec<Openness> {
        let has_arisen = |&(index, kind): &(usize, Openness)| {
            self.first[index].is_some()
                || kind == Openness::Address && self.first[Mark::Pointer as usize].is_some()
        };
        OPENNESS.into_iter().enumerate().filter(has_arisen).map(|it| it.1).collect()
    }

    pub fn is_overtaken(&self) -> bool {
        self.overtaken
    }

    pub fn overtake(&mut self, read_at: u32) {
        self.opens(Mark::Contended, read_at);
        self.overtaken = true;
    }

    /// Notes where the mark of a hazard arises.
    pub fn origin(&mut self, mark: Mark, pc: u32, text: impl FnOnce(Names) -> String) -> Origin {
        self.origin_with(mark, pc, text, |_| {})
    }

    /// The same, with more to say of its first time.
    pub fn origin_with(
        &mut self,
        mark: Mark,
        pc: u32,
        text: impl FnOnce(Names) -> String,
        amend: impl FnOnce(&mut Start),
    ) -> Origin {
        let rank = mark as usize - Mark::WideShift as usize;
        let origins = &mut self.origins[rank];
        *self.numbers.entry((mark, pc)).or_insert_with(|| {
            if origins.len() < 1 << ORIGIN_BITS {
                let (text, kind) = (text(self.names), FOLLOWED[rank].1);
                let mut start =
                    Start { pc, text, kind, lacks: None, may_be_flag: false, is_tested: false };
                amend(&mut start);
                origins.push(start);
            }
            ((rank + 1) << ORIGIN_BITS | (origins.len() - 1)) as Origin
        })
    }

    /// A branch depends on a value with this origin.
    pub fn note_test(&mut self, origin: Origin) {
        let rank = usize::from(origin >> ORIGIN_BITS).wrapping_sub(1);
        let index = usize::from(origin) % (1 << ORIGIN_BITS);
        if let Some(start) = self.origins.get_mut(rank).and_then(|it| it.get_mut(index)) {
            start.is_tested = true;
        }
    }

    /// Whether this is the origin of an uninitialised value.
    #[inline]
    pub fn explains_unknown(origin: Origin) -> bool {
        usize::from(origin >> ORIGIN_BITS) == FOLLOWED.len()
    }

    /// The marked lanes decide what their threads do, such as "a branch". `first` is lane 0.
    #[inline]
    pub fn decides(&mut self, marks: &Marks, mask: u32, among: Flags, first: Stamp, what: &str) {
        let flags = marks.flags(mask) & among;
        self.reached |= flags & OPEN;
        if flags & HAZARDS == 0 {
            return;
        }
        for (rank, (mark, kind)) in FOLLOWED.into_iter().enumerate() {
            let lanes = marks[mark] & mask;
            if lanes != 0 {
                self.tracer.escapes(kind);
            }
            if lanes != 0 && mark != Mark::Racy {
                let thread = first.thread() + lanes.trailing_zeros() as usize;
                self.arrives(rank, marks.origin(lanes), first.pc(), lanes.count_ones(), |names| {
                    let (thread, line) = (names.thread(first.block, thread), names.at(first.pc()));
                    format!("decides {what} in {thread}{line}")
                });
            }
        }
    }

    pub fn output(&mut self, buffer: &str, offset: usize, datum: Datum) {
        self.reached |= datum.flags & OPEN;
        if datum.flags & Mark::Pointer.flag() != 0 {
            self.reached |= Mark::Address.flag();
        }
        let flags = datum.flags | if datum.unknown == 0 { 0 } else { Mark::Unknown.flag() };
        for (rank, (mark, kind)) in FOLLOWED.into_iter().enumerate() {
            if flags & mark.flag() != 0 {
                self.tracer.arrives(kind, buffer, offset as u64);
                self.arrives(rank, datum.origin, 0, 1, |_| {
                    format!("reaches the output `{buffer}` at byte {offset}")
                });
            }
        }
    }

    /// A variable outlives the launch, so a racing value that stays in one was kept.
    pub fn variable(&mut self, index: usize, offset: usize, datum: Datum) {
        if datum.flags & Mark::Racy.flag() != 0 {
            let rank = Mark::Racy as usize - Mark::WideShift as usize;
            self.arrives(rank, datum.origin, 0, 1, |names| {
                format!("stays in {}", names.place(address::variable(index) + offset as u64))
            });
        }
    }

    fn arrives(
        &mut self,
        rank: usize,
        origin: Origin,
        pc: u32,
        count: u32,
        end: impl FnOnce(Names) -> String,
    ) {
        let (mark, kind) = FOLLOWED[rank];
        let origins = std::mem::take(&mut self.origins[rank]);
        // A value keeps only its gravest origin. For its lesser marks, the first must do.
        let found = match usize::from(origin >> ORIGIN_BITS) == rank + 1 {
            true => origins.get(usize::from(origin) % (1 << ORIGIN_BITS)),
            false => origins.first().filter(|_| mark != Mark::Unknown),
        };
        if !found.is_some_and(|it| it.may_be_flag && it.is_tested) {
            let (kind, pc) = found.map_or((kind, pc), |it| (it.kind, it.pc));
            if kind != FOLLOWED[rank].1 {
                self.tracer.escapes(kind);
            }
            let hazard = self.traced_hazard(kind, pc, count, |names| match found {
                Some(start) => format!("{}; such a value {}", start.text, end(names)),
                None => format!("a variable that was never set {}", end(names)),
            });
            if let Some((hazard, start)) = hazard.zip(found) {
                hazard.lacks = hazard.lacks.or(start.lacks);
            }
        }
        self.origins[rank] = origins;
    }

    /// Whether an atomic or volatile read has had a say in the result.
    pub fn is_tentative(&self) -> bool {
        self.reached & Mark::Tentative.flag() != 0
    }

    pub fn finish(mut self, kernel_start: u32) -> (Vec<Hazard>, Vec<Opening>) {
        if self.overtaken && self.is_tentative() {
            self.reached |= Mark::Contended.flag();
        }
        // Some writes of a real race repeat a value by chance.
        for (&(kind, pc), &index) in &self.listed {
            if kind == HazardKind::SameValueRace
                && self.listed.contains_key(&(HazardKind::Race, pc))
            {
                self.hazards[index].count = 0;
            }
        }
        self.hazards.retain(|it| it.count != 0);
        let (program, address) = (self.names.program, Mark::Address as usize);
        self.first[address] = self.first[address].or(self.first[Mark::Pointer as usize]);
        let reached = OPENNESS.into_iter().enumerate().filter(|it| self.reached >> it.0 & 1 == 1);
        let open = reached.map(|(index, kind)| {
            let pc = self.first[index].unwrap_or(kernel_start);
            let instruction = program.code[pc as usize].mnemonic.to_string();
            Opening { kind, instruction, line: program.source_line(pc) }
        });
        let open = open.collect();
        (self.hazards, open)
    }
}

/// Words for the threads, addresses and lines of a launch.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    program: &'a Program,
    launch: &'a Launch,
    pub fixed: &'a address::Fixed,
    pub layout: &'a Layout,
}

impl Names<'_> {
    pub fn thread(self, block: u32, thread: usize) -> String {
        let thread = position(thread as u32, self.launch.block);
        format!("thread {thread} of block {}", position(block - 1, self.launch.grid))
    }

    pub fn who(self, stamp: Stamp) -> String {
        let issuer = self.layout.issuer(stamp.block);
        if issuer == stamp.block {
            return self.thread(stamp.block, stamp.thread());
        }
        let is_bulk = self.program.code[stamp.pc() as usize].mnemonic.starts_with("cp");
        let what = if is_bulk { "a bulk copy" } else { "an asynchronous store" };
        format!("{what} of block {}", position(issuer - 1, self.launch.grid))
    }

    /// Such as " at line 7", or nothing.
    pub fn at(self, pc: u32) -> String {
        self.program.source_line(pc).map(|it| format!(" at line {}", it.line)).unwrap_or_default()
    }

    fn shared(self, window: usize) -> String {
        let name = match window % self.layout.variables {
            0 => "dynamic shared memory".to_owned(),
            index => format!("shared `{}`", plain(&self.program.shared[index].name)),
        };
        match self.layout.ranks {
            1 => name,
            _ => format!("{name} in the block of rank {}", window / self.layout.variables),
        }
    }

    pub fn place(self, address: u64) -> String {
        let (object, offset) = self.fixed.locate(address);
        let name = match object {
            Object::Allocation(index) => Some(match self.launch.buffers.get(index) {
                Some(buffer) => format!("`{}`", buffer.name),
                None => "an allocation on the heap".to_owned(),
            }),
            Object::Variable(index) => {
                self.program.variables.get(index).map(|it| format!("`{}`", plain(&it.name)))
            }
            Object::Parameters => Some("the kernel's parameters".to_owned()),
            Object::Shared(address::NO_BLOCK) => {
                return "the shared memory of a block that is not in its cluster".to_owned();
            }
            Object::Shared(index) => (index < self.layout.windows()).then(|| self.shared(index)),
            Object::Frame(_) => Some("its local memory".to_owned()),
            Object::Nothing => None,
        };
        name.map_or_else(|| format!("address {address:#x}"), |it| format!("byte {offset} of {it}"))
    }
}

fn position(index: u32, size: [u32; 3]) -> String {
    match (coordinates(index, size), size) {
        ([x, ..], [_, 1, 1]) => x.to_string(),
        ([x, y, _], [.., 1]) => format!("({x}, {y})"),
        ([x, y, z], _) => format!("({x}, {y}, {z})"),
    }
}

/// The variable's own name, where a mangled one ends with it.
fn plain(name: &str) -> &str {
    let inner = name.strip_prefix("_Z").unwrap_or_default();
    let lengths = (1..inner.len().min(100)).filter(|&it| inner.is_char_boundary(inner.len() - it));
    let mut splits = lengths.map(|length| inner.split_at(inner.len() - length));
    let found = splits.find(|(before, own)| {
        before.ends_with(&own.len().to_string()) && !own.starts_with(|it: char| it.is_ascii_digit())
    });
    found.map_or(name, |it| it.1)
}

pub fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}
