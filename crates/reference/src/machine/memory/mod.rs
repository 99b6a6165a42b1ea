//! The memory that all blocks share: buffers, variables, parameters and the heap.

mod crowd;
mod history;
mod paging;
mod places;
mod region;
mod row;

pub use self::{
    crowd::partial_order,
    history::{Conflict, Kind, Visited},
    places::Places,
    region::{PAGE, Region},
};
use super::{
    Buffer, Contents, Error, Launch, Program,
    address::{
        Object, {self},
    },
    buffer_address,
    code::{Function, Slot},
    marks::{Datum, Mark},
    order::Releases,
    watch::Watch,
};

/// What CUDA gives `malloc` unless the host asks for more.
const HEAP_BYTES: u64 = 8 << 20;

pub struct Memory {
    pub allocations: Vec<Region>,
    pub variables: Vec<Region>,
    pub parameters: Region,
    pub releases: Releases,
    /// Where each buffer of the launch is, and its length.
    buffers: Vec<(Object, usize)>,
    heap_bytes: u64,
}

impl Memory {
    /// Takes the bytes out of the launch's buffers. Those with a source may be `paged`, and then
    /// cannot be given back.
    pub fn new(
        program: &Program,
        kernel: &Function,
        launch: &mut Launch,
        paged: bool,
    ) -> Result<Self, Error> {
        if launch.buffers.len() >= address::MOST_OBJECTS {
            let (given, most) = (launch.buffers.len(), address::MOST_OBJECTS - 1);
            let reason =
                format!("the launch has {given} buffers, and the limit is {most}; join some");
            return Err(Error::Limit(reason));
        }
        let variables = program.variables.iter().map(|variable| {
            let mut region = Region::new(vec![0; variable.bytes as usize], false);
            for it in &variable.initial {
                let flags = if it.is_pointer { Mark::Pointer.flag() } else { 0 };
                let datum = Datum { flags, ..Datum::plain(it.bits) };
                region.write(it.offset as usize, it.bytes.into(), datum);
            }
            region.read_only = variable.constant;
            region
        });
        let mut memory = Self {
            allocations: Vec::new(),
            variables: variables.collect(),
            parameters: Region::default(),
            releases: Releases::new(),
            buffers: Vec::new(),
            heap_bytes: 0,
        };
        for buffer in &mut launch.buffers {
            if !(paged && memory.add_paged(program, buffer)) {
                memory.add(program, buffer)?;
            }
        }
        memory.pass(kernel, &launch.parameters)?;
        Ok(memory)
    }

    /// Says whether it could, which it cannot for a part of a variable.
    fn add_paged(&mut self, program: &Program, buffer: &Buffer) -> bool {
        let Some(source) = buffer.source.clone() else { return false };
        let (length, mut region) = (source.bytes, Region::paged(source, buffer.uninitialised));
        let object = match buffer.variable.as_ref().map(|it| program.variable(it)) {
            None => Object::Allocation(self.allocations.len()),
            Some(Some(index)) if program.variables[index].bytes == length as u64 => {
                region.read_only = program.variables[index].constant;
                self.variables[index] = std::mem::take(&mut region);
                Object::Variable(index)
            }
            Some(_) => return false,
        };
        self.buffers.push((object, length));
        self.allocations.push(region);
        true
    }

    fn add(&mut self, program: &Program, buffer: &mut Buffer) -> Result<(), Error> {
        let (source, given) = (buffer.source.take(), std::mem::take(&mut buffer.bytes));
        let mut bytes = source.as_ref().map_or(given, |it| vec![0; it.bytes]);
        let length = bytes.len();
        let region = |bytes: Vec<u8>| {
            let written = buffer.uninitialised.then(|| vec![0; bytes.len().div_ceil(8)]);
            let mut region = Region::new(bytes, buffer.uninitialised);
            region.written = written;
            region
        };
        let Some(name) = &buffer.variable else {
            self.buffers.push((Object::Allocation(self.allocations.len()), length));
            let mut region = region(bytes);
            region.source = source;
            self.allocations.push(region);
            return Ok(());
        };
        source.inspect(|it| (it.fill)(0, &mut bytes));
        let found = program.variable(name).filter(|&it| length <= self.variables[it].bytes.len());
        let reason = || format!("the PTX has no variable `{name}` of {length} bytes");
        let index = found.ok_or_else(|| Error::Launch(reason()))?;
        bytes.extend_from_slice(&self.variables[index].bytes[length..]);
        self.variables[index] = region(bytes);
        self.variables[index].read_only = program.variables[index].constant;
        self.buffers.push((Object::Variable(index), length));
        self.allocations.push(Region::default());
        Ok(())
    }

    fn pass(&mut self, kernel: &Function, given: &[Vec<u8>]) -> Result<(), Error> {
        let (name, wanted) = (&kernel.name, kernel.parameters.len());
        if given.len() != wanted {
            let reason = format!("`{name}` has {wanted} parameters, but got {}", given.len());
            return Err(Error::Launch(reason));
        }
        let mut all = Vec::new();
        for (index, (slot, value)) in kernel.parameters.iter().zip(given).enumerate() {
            match *slot {
                Slot::Memory { offset, bytes } if bytes as usize == value.len() => {
                    all.resize(offset as usize, 0);
                    all.extend(value);
                }
                _ => {
                    let (number, bytes) = (index + 1, value.len());
                    let reason =
                        format!("parameter {number} of `{name}` is not {bytes} bytes long");
                    return Err(Error::Launch(reason));
                }
            }
        }
        self.parameters = Region::new(all, false);
        for offset in (0..self.parameters.bytes.len() / 8).map(|word| 8 * word) {
            let bits = self.parameters.read(offset, 8).bits;
            if let (Object::Allocation(index), within) = address::locate(bits)
                && self.allocations.get(index).is_some_and(|it| within as usize <= it.length())
            {
                self.parameters.write(offset, 8, Datum::marked(bits, Mark::Pointer));
            }
        }
        self.parameters.read_only = true;
        Ok(())
    }

    #[inline]
    pub fn region(&mut self, object: Object) -> Option<&mut Region> {
        match object {
            Object::Allocation(index) => self.allocations.get_mut(index),
            Object::Variable(index) => self.variables.get_mut(index),
            Object::Parameters => Some(&mut self.parameters),
            _ => None,
        }
    }

    /// Where a buffer of the launch is, and its length.
    pub fn buffer(&mut self, index: usize) -> Option<(&Region, usize)> {
        let (object, length) = *self.buffers.get(index)?;
        Some((self.region(object)?, length))
    }

    /// What the races of buffers and variables are looked for with.
    pub fn history_bytes(&self) -> usize {
        let buffers = self.allocations.iter().take(self.buffers.len());
        buffers.chain(&self.variables).map(Region::history_bytes).sum()
    }

    pub fn assume_written(&mut self) {
        self.allocations.iter_mut().chain(&mut self.variables).for_each(Region::assume_written);
    }

    /// No address is used twice, so that a use after `free` is seen. None if the heap is full.
    pub fn allocate(&mut self, bytes: u64, fixed: &address::Fixed) -> Option<u64> {
        while [0, bytes].iter().any(|it| {
            fixed.near(buffer_address(self.allocations.len()).saturating_add(*it)).is_some()
        }) {
            self.allocations.push(Region::default());
        }
        let index = self.allocations.len();
        if bytes > HEAP_BYTES - self.heap_bytes || index == address::MOST_OBJECTS {
            return None;
        }
        self.heap_bytes += bytes;
        let region = Region::new(vec![0; bytes as usize], true);
        self.allocations.push(region.with_crowds_of_at_most(16 * bytes as usize));
        Some(buffer_address(index))
    }

    /// Whether `malloc` gave this address.
    pub fn free(&mut self, address: u64) -> bool {
        let (Object::Allocation(index), 0) = address::locate(address) else { return false };
        let region = self.allocations.get_mut(index).filter(|_| index >= self.buffers.len());
        region.map(|it| self.heap_bytes -= std::mem::take(it).bytes.len() as u64).is_some()
    }

    /// Gives the buffers back. If they are final, the watch is shown what reached the outputs.
    pub fn finish(
        mut self,
        buffers: &[Buffer],
        is_final: bool,
        watch: &mut Watch,
    ) -> Vec<Contents> {
        let places = std::mem::take(&mut self.buffers);
        let contents = places.into_iter().zip(buffers).map(|((object, length), buffer)| {
            let mut region = self.region(object).map(std::mem::take).unwrap_or_default();
            if buffer.output && is_final {
                let marked = region.marked().take_while(|it| it.0 < length);
                marked.for_each(|(offset, datum)| watch.output(&buffer.name, offset, datum));
            }
            region.bytes.truncate(length);
            Contents { bytes: region.bytes, written: region.written }
        });
        let contents = contents.collect();
        for (index, variable) in self.variables.iter().enumerate().filter(|_| is_final) {
            variable.marked().for_each(|(offset, datum)| watch.variable(index, offset, datum));
        }
        contents
    }
}
