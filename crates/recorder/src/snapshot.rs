//! Sends all that a launch can reach, before and after it, a piece at a time.

use std::{io::Write, time::Instant};

use crate::{
    driver::{Result, cuda},
    launch::Launch,
    memory::Hash,
    messages::{Kind, UNDIGESTED},
    modules::Kernel,
    recorder::Recorder,
    textures::Object,
};

const PIECE_BYTES: u64 = 8 << 20;
const OVER_BUDGET: &str = "its memory does not fit in what is left of the `budget` for snapshots";

impl Recorder {
    /// Makes the launch, and says whether that worked.
    pub fn snapshot(
        &mut self,
        launch: &Launch,
        (kernel, occurrence): (&Kernel, u64),
        (values, textures): (&[&[u8]], &[Object]),
        reached: &mut Vec<u64>,
        make: &mut dyn FnMut() -> bool,
    ) -> Result<bool> {
        let mut numbers = vec![kernel.number, occurrence];
        self.hashes_before(reached, launch.stream, true)?;
        let before = self.send_all(reached)?;
        let began = Instant::now();
        reached.iter().for_each(|&it| self.memory.forget(it));
        if !make() {
            return Ok(false);
        }
        let Some(before) = before else {
            return self.send(Kind::Refused, &numbers, OVER_BUDGET.as_bytes()).map(|()| true);
        };
        let (has_died, took) = (cuda!(cuCtxSynchronize()).is_err(), began.elapsed());
        let after = if has_died {
            Some(vec![UNDIGESTED; reached.len()])
        } else {
            self.hashes(reached, launch.stream)?;
            self.settle()?;
            self.send_all(reached)?
        };
        let Some(after) = after else {
            return self.send(Kind::Refused, &numbers, OVER_BUDGET.as_bytes()).map(|()| true);
        };
        numbers.extend(launch.shape.into_iter().chain(launch.cluster).map(u64::from));
        let neighbours = self.memory.neighbours(reached);
        numbers.extend([
            launch.is_cooperative.into(),
            took.as_micros() as u64,
            textures.len() as u64,
            neighbours.len() as u64,
        ]);
        numbers.extend(textures.iter().flat_map(Object::numbers));
        numbers.extend(neighbours.into_iter().flatten());
        for ((start, before), after) in reached.iter().zip(before).zip(after) {
            let variable =
                kernel.variables.iter().position(|it| it == start).map_or(0, |it| it as u64 + 1);
            numbers.extend([*start, self.memory.all[start].bytes, variable, before, after]);
        }
        self.send(Kind::Snapshot, &numbers, &values.concat()).map(|()| true)
    }

    pub fn snapshot_of_copy(
        &mut self,
        (kernel, occurrence): (&Kernel, u64),
        [from, bytes]: [u64; 2],
    ) -> Result<()> {
        let mut numbers = vec![kernel.number, occurrence];
        if bytes > self.budget {
            return self.send(Kind::Refused, &numbers, OVER_BUDGET.as_bytes());
        }
        let contents = self.send_contents(from, bytes, None)?;
        numbers.extend([1; 6].into_iter().chain([0; 8]));
        numbers.extend([from, bytes, 0, contents, contents]);
        self.send(Kind::Snapshot, &numbers, &[])
    }

    /// The number of each one's contents. `None` if they are over the budget.
    fn send_all(&mut self, reached: &[u64]) -> Result<Option<Vec<u64>>> {
        // Two ranges with pointers can have one hash and differ.
        let key = |start: &u64| match &self.memory.all[start] {
            it if let Some(Hash::Known(hash)) = it.hash
                && !it.holds_pointers =>
            {
                (it.bytes, Some([it.bytes, hash]))
            }
            it => (it.bytes, None),
        };
        let keys = Vec::from_iter(reached.iter().map(key));
        let new = keys.iter().filter(|it| it.1.is_none_or(|key| !self.sent.contains_key(&key)));
        if new.map(|it| it.0).sum::<u64>() > self.budget {
            return Ok(None);
        }
        let send = |(&start, (bytes, key)): (&u64, (u64, Option<[u64; 2]>))| match key
            .and_then(|it| self.sent.get(&it))
        {
            Some(&known) => Ok(known),
            None => self.send_contents(start, bytes, key),
        };
        reached.iter().zip(keys).map(send).collect::<Result<_>>().map(Some)
    }

    fn send_contents(&mut self, start: u64, bytes: u64, key: Option<[u64; 2]>) -> Result<u64> {
        let number = self.sent.len() as u64;
        // No allocation is empty, so that key is nobody's.
        self.sent.insert(key.unwrap_or([0, number]), number);
        self.budget = self.budget.saturating_sub(bytes);
        self.send(Kind::Contents, &[number, bytes], &[])?;
        let mut piece = vec![0_u8; bytes.min(PIECE_BYTES) as usize];
        for offset in (0..bytes).step_by(PIECE_BYTES as usize) {
            let piece = &mut piece[..(bytes - offset).min(PIECE_BYTES) as usize];
            cuda!(cuMemcpy(piece.as_mut_ptr(), start + offset, piece.len()))?;
            self.socket.write_all(piece).map_err(|it| it.to_string())?;
        }
        Ok(number)
    }
}
