//! Records one launch, or one copy to the host: the hashes of all that it can reach, before and after.

use std::{
    cell::Cell,
    hash::{DefaultHasher, Hasher},
};

use crate::{
    digester::SLOTS,
    driver::{Given, Result, cuda},
    memory::{
        Hash, {self},
    },
    messages::{Kind, Task},
    modules::Kernel,
    recorder::Recorder,
    textures,
};

/// A kernel's first launches are waited for, to learn what they reach through pointers in memory.
const WAITED_FOR: u64 = 2;
const MOST_REACHED: usize = SLOTS / 8;
const MOST_UNSENT: usize = 1 << 14;
const BUFFER_POINTER: u64 = 1;
/// In place of a function: a copy to the host, and a graph that cannot be taken apart.
pub const COPY: u64 = 0;
pub const WHOLE_GRAPH: u64 = 1;
/// The attributes that a launch cannot be made again without.
pub const COOPERATIVE: u64 = 2;
pub const CLUSTER: u64 = 4;
/// The words that may be pointers to a device's memory.
const ADDRESSES: std::ops::Range<u64> = 1 << 32..1 << 48;

#[derive(Clone, Copy)]
pub struct Launch {
    pub function: u64,
    /// The grid, the block and the dynamic shared memory.
    pub shape: [u32; 7],
    pub stream: u64,
    pub parameters: Given,
    /// The other way to give parameters: a list that names one buffer with all of them.
    pub extra: Given,
    /// Zeros unless the launch sets it.
    pub cluster: [u32; 3],
    pub is_cooperative: bool,
}

pub struct Seen {
    pub kernel: u64,
    pub occurrence: u64,
    pub parameters: u64,
    /// The length of each, and its hash before and after.
    pub ranges: Option<Vec<(u64, Hash, Hash)>>,
}

impl Launch {
    pub fn bare(function: u64, stream: u64) -> Self {
        Self {
            function,
            shape: [0; 7],
            stream,
            parameters: Given(0),
            extra: Given(0),
            cluster: [0; 3],
            is_cooperative: false,
        }
    }

    pub fn set(&mut self, attribute: u64, value: Given) {
        match attribute {
            COOPERATIVE => self.is_cooperative = value.number::<4>(0) != 0,
            CLUSTER => self.cluster = [0, 4, 8].map(|at| value.number::<4>(at) as u32),
            _ => {}
        }
    }

    /// `None` for parameters in one buffer, where the driver does not tell their offsets.
    fn values(&self, kernel: &Kernel) -> Option<Vec<&'static [u8]>> {
        let mut keys = (0..).step_by(2).take_while(|&at| self.extra.word(at) != 0);
        let buffer = keys
            .find(|&at| self.extra.word(at) == BUFFER_POINTER)
            .map(|at| self.extra.word(at + 1));
        let value = |(index, &(offset, size)): (u64, &(Option<u64>, u64))| {
            let address = if self.parameters.0 == 0 {
                buffer? + offset?
            } else {
                self.parameters.word(index)
            };
            Some(Given(address).bytes(size))
        };
        (0..).zip(&kernel.parameters).map(value).collect()
    }
}

impl Recorder {
    /// `make` launches it, and says whether that worked. If it is not called, the caller does it.
    pub fn launch(&mut self, launch: &Launch, make: &mut dyn FnMut() -> bool) -> Result<()> {
        if self.is_captured(launch.stream) || launch.function == 0 {
            return Ok(());
        } else if self.captures > 0 {
            return self.unseen("launches while another stream was being captured");
        } else if self.task == Task::Serialise {
            self.before_work_on(launch.stream)?;
            make();
            return Ok(());
        } else if !self.is_in_context()? {
            return self.unseen("launches in a second context");
        }
        self.before_work_on(launch.stream)?;
        let Some(kernel) = self.kernel(launch)? else {
            return self
                .unseen("launches whose kernels have no name before driver 545 and CUDA 12");
        };
        let Some(values) = launch.values(&kernel) else {
            return self.unseen("launches with packed parameters, which need driver 550");
        };
        let foreign = self.add_foreign(&kernel, &values);
        self.record(launch, &kernel, &values, make)?;
        if !foreign.is_empty() {
            self.settle()?;
            foreign.into_iter().for_each(|it| self.memory.remove(it));
        }
        Ok(())
    }

    /// Memory that no hook saw being allocated, such as another process's. It can go unseen too, and
    /// so is known for one launch only.
    fn add_foreign(&mut self, kernel: &Kernel, values: &[&[u8]]) -> Vec<u64> {
        let is_new = self.counts.entry(kernel.number).or_default().launches < WAITED_FOR;
        let asks = is_new || self.with_foreign.contains(&kernel.number);
        let words = values.iter().take_while(|_| asks).flat_map(|it| it.as_chunks().0);
        let mut added = Vec::new();
        for word in words.map(|it| u64::from_le_bytes(*it)).filter(|it| ADDRESSES.contains(it)) {
            let (mut start, mut bytes) = (0_u64, 0_u64);
            if self.memory.pointed_to(word).is_none()
                && cuda!(cuMemGetAddressRange_v2(&raw mut start, &raw mut bytes, word)).is_ok()
                && self.memory.holding(start).is_none()
                && self.memory.all.range(start..start + bytes).next().is_none()
            {
                self.memory.add(start, bytes, memory::Kind::Shared);
                self.with_foreign.insert(kernel.number);
                added.push(start);
            }
        }
        added
    }

    fn record(
        &mut self,
        launch: &Launch,
        kernel: &Kernel,
        values: &[&[u8]],
        make: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let (mut reached, parameters) = self.scan(kernel, values);
        let objects = match kernel.may_use_textures {
            true => self.textures_of(values, launch.stream, &mut reached)?,
            false => Vec::new(),
        };
        if launch.function == WHOLE_GRAPH {
            reached = self.memory.all.keys().copied().collect();
        }
        let (expects_death, error) = (self.expects_death, Cell::new(0));
        if expects_death {
            cuda!(cuCtxSynchronize())?;
        }
        let make = &mut || {
            let is_made = make();
            // If the copy fails, so has the kernel, and the next wait says so.
            let _ = textures::copy_surfaces(&objects, launch.stream);
            if expects_death {
                error.set(cuda!(code of cuCtxSynchronize()));
            }
            is_made && error.get() == 0
        };
        let occurrence = self.counts.entry(kernel.number).or_default().launches;
        let made = if kernel.wanted.contains(&occurrence) {
            let given = (values, &objects[..]);
            self.snapshot(launch, (kernel, occurrence), given, &mut reached, make)?.then_some(None)
        } else if self.is_due(kernel, &mut reached) {
            let before =
                self.hashes_before(&mut reached, launch.stream, occurrence < WAITED_FOR)?;
            make()
                .then(|| self.hashes_after(&reached, before, launch.stream))
                .transpose()?
                .map(Some)
        } else {
            reached.iter().for_each(|&it| self.memory.forget(it));
            make().then_some(None)
        };
        if let error @ 1.. = error.get() {
            let bytes = reached.iter().map(|it| self.memory.all[it].bytes).sum();
            self.send(Kind::Died, &[kernel.number, occurrence, bytes, error.into()], &[])?;
            return Err("a kernel died".to_owned());
        }
        let Some(ranges) = made else { return Ok(()) };
        self.note(Seen { kernel: kernel.number, occurrence, parameters, ranges })
    }

    /// Its ranges are the allocation that it reads, and the part that it takes.
    pub fn copy_to_host(&mut self, from: u64, bytes: u64) -> Result<()> {
        let start =
            self.memory.holding(from).filter(|_| self.memory.is_on_device(from) && bytes > 0);
        let start = start.filter(|it| from.saturating_add(bytes) <= it + self.memory.all[it].bytes);
        let Some(start) = start.filter(|_| self.captures == 0 && self.digester.is_some()) else {
            return Ok(());
        };

        let (true, Some(kernel)) = (self.is_in_context()?, self.kernel(&Launch::bare(COPY, 0))?)
        else {
            return Ok(());
        };
        let (occurrence, mut ranges) =
            (self.counts.entry(kernel.number).or_default().launches, None);
        self.before_transfer();
        if kernel.wanted.contains(&occurrence) {
            self.snapshot_of_copy((&kernel, occurrence), [from, bytes])?;
        } else if self.is_due(&kernel, &mut vec![start]) {
            self.make_room(2)?;
            let whole = self.hashes(&[start], 0)?[0];
            let part = self.digester.as_mut().map_or(Ok(0), |it| it.queue(&[[from, bytes]], 0))?;
            let part = Hash::Pending(part);
            ranges = Some(vec![(self.memory.all[&start].bytes, whole, whole), (bytes, part, part)]);
        }
        self.note(Seen { kernel: kernel.number, occurrence, parameters: 0, ranges })?;
        // A process may end without its exit handlers once it has its results.
        self.settle()
    }

    /// What the parameters and the kernel's variables name, and a digest of the parameters in which
    /// a pointer counts as its offset.
    fn scan(&self, kernel: &Kernel, values: &[&[u8]]) -> (Vec<u64>, u64) {
        let (mut reached, mut digest) = (Vec::new(), DefaultHasher::new());
        for (words, rest) in values.iter().map(|it| it.as_chunks::<8>()) {
            for word in words.iter().map(|it| u64::from_le_bytes(*it)) {
                let start = Some(word)
                    .filter(|it| *it >> 32 != 0)
                    .and_then(|it| self.memory.pointed_to(it));
                digest.write_u64(word.wrapping_sub(start.unwrap_or(0)));
                reached.extend(start.filter(|it| !reached.contains(it)));
            }
            digest.write(rest);
        }
        for variable in kernel.variables.iter().filter(|it| self.memory.all.contains_key(it)) {
            reached.extend((!reached.contains(variable)).then_some(variable));
        }
        (reached, digest.finish())
    }

    /// Whether to hash this launch. Adds what it is known to reach through memory.
    fn is_due(&mut self, kernel: &Kernel, reached: &mut Vec<u64>) -> bool {
        self.memory.extend(reached);
        let (bytes, kernels) =
            (reached.iter().map(|it| self.memory.all[it].bytes), self.counts.len());
        self.task == Task::Digest
            && kernel.is_watched
            && self.counts.entry(kernel.number).or_default().is_due(bytes.sum(), kernels)
    }

    /// Readies the digester for so many more hashes.
    pub fn make_room(&mut self, hashes: usize) -> Result<()> {
        if hashes > 2 * MOST_REACHED {
            return Err(format!("a launch can reach more than {MOST_REACHED} allocations"));
        }
        if self.memory.has_changed
            || self.digester.as_ref().is_some_and(|it| it.lengths.len() + hashes > SLOTS)
        {
            self.settle()?;
        }
        match &mut self.digester {
            Some(digester) if std::mem::take(&mut self.memory.has_changed) => {
                digester.list(&self.memory)
            }
            _ => Ok(()),
        }
    }

    /// With `is_exact`, it waits for them, and follows every pointer that they turn out to hold.
    pub fn hashes_before(
        &mut self,
        reached: &mut Vec<u64>,
        stream: u64,
        is_exact: bool,
    ) -> Result<Vec<Hash>> {
        let mut fresh = 0;
        loop {
            self.make_room(2 * reached.len())?;
            for start in &reached[fresh..] {
                self.memory
                    .all
                    .entry(*start)
                    .and_modify(|it| it.hash = it.hash.filter(|_| it.kind != memory::Kind::Shared));
            }
            fresh = reached.len();
            let hashes = self.hashes(reached, stream)?;
            if !is_exact {
                return Ok(hashes);
            }
            self.settle()?;
            self.memory.extend(reached);
            if reached.len() == fresh {
                return self.hashes(reached, stream);
            }
        }
    }

    pub fn hashes_after(
        &mut self,
        reached: &[u64],
        before: Vec<Hash>,
        stream: u64,
    ) -> Result<Vec<(u64, Hash, Hash)>> {
        reached.iter().for_each(|&it| self.memory.forget(it));
        let after = self.hashes(reached, stream)?;
        let all = reached.iter().zip(before).zip(after);
        Ok(all
            .map(|((start, before), after)| (self.memory.all[start].bytes, before, after))
            .collect())
    }

    /// Queues those that are not known.
    pub fn hashes(&mut self, reached: &[u64], stream: u64) -> Result<Vec<Hash>> {
        let all = &mut self.memory.all;
        let unknown = reached.iter().filter(|it| all[it].hash.is_none());
        let unknown = Vec::from_iter(unknown.map(|it| [*it, all[it].bytes]));
        let first = self.digester.as_mut().map_or(Ok(0), |it| it.queue(&unknown, stream))?;
        for (slot, [start, _]) in (first..).zip(unknown) {
            all.entry(start).and_modify(|it| it.hash = Some(Hash::Pending(slot)));
            self.hashed.push((start, slot));
        }
        Ok(reached.iter().filter_map(|it| all[it].hash).collect())
    }

    fn note(&mut self, seen: Seen) -> Result<()> {
        if self.seen.is_empty() {
            self.send(Kind::Busy, &[], &[])?;
        }
        self.counts.entry(seen.kernel).or_default().launches += 1;
        let is_waited_for = seen.occurrence < WAITED_FOR || self.expects_death;
        self.seen.push(seen);
        if is_waited_for || self.seen.len() >= MOST_UNSENT { self.settle() } else { Ok(()) }
    }
}
