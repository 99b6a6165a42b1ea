//! `cp.async`. Its destination counts as uninitialised until the thread waits for the copy.

use super::{Step, access::Spot};
use crate::machine::{
    code::{Access, AsyncCopy, Op},
    marks::{Datum, Flags, Mark},
    masks::each,
    memory::Kind,
    report::Halt,
    warp::Pending,
};

const MOST_PENDING: usize = 4096;

impl Step<'_, '_> {
    pub(super) fn begin_copy(&mut self, copy: &AsyncCopy, mask: u32) -> Result<(), Halt> {
        let lengths = self.deciding(copy.length, mask, "the length of a copy");
        let (sources, _) = self.addresses(&copy.from, mask, Flags::MAX);
        let (targets, _) = self.addresses(&copy.to, mask, Flags::MAX);
        let (bytes, pc) = (usize::from(copy.to.bytes), self.path.pc);
        for lane in each(mask) {
            let length = match copy.length_is_predicate {
                true => bytes * usize::from(lengths[lane] & 1 == 0),
                false => bytes.min(lengths[lane] as u32 as usize),
            };
            let piece = if length == bytes { copy.from } else { Access { bytes: 1, ..copy.from } };
            let (mut words, size) = ([Datum::default(); 4], usize::from(piece.bytes));
            for start in (0..length).step_by(size) {
                let address = sources[lane].wrapping_add(start as u64);
                let Some(spot) = self.spot(&piece, address, lane, false) else { break };
                let seen = self.check_read(&piece, &spot);
                for byte in (0..size).step_by(4) {
                    let (word, datum) =
                        (&mut words[(start + byte) / 4], self.read(&spot, byte, size.min(4)));
                    word.bits |= datum.bits << (start % 4 * 8);
                    word.unknown |= datum.unknown << (start % 4 * 8);
                    word.depend_on(Datum { unknown: 0, ..datum });
                    word.depend_on(seen);
                }
            }
            let Some(spot) = self.spot(&copy.to, targets[lane], lane, true) else { continue };
            let who = self.stamp(lane);
            let origin = self.machine.watch.origin(Mark::Unknown, pc, |names| {
                let (who, place) = (names.who(who), names.place(spot.address));
                format!("{who} began a copy to {place}, which is undefined until it waits")
            });
            self.deliver(
                &copy.to,
                &spot,
                words.map(|it| Datum { unknown: u64::MAX, origin, ..it }),
            );
            let copies = &mut self.warp.copies.get_or_insert_default()[lane];
            if copies.pending.len() == MOST_PENDING {
                return Err(Halt::Limit(format!("a thread has {MOST_PENDING} copies pending")));
            }
            copies.pending.push_back(Pending {
                group: copies.groups,
                pc,
                address: spot.address,
                words,
            });
        }
        Ok(())
    }

    /// Completes all groups but the latest `pending`.
    pub(super) fn finish_copies(&mut self, commits: bool, pending: u64, mask: u32) {
        let (mut all, own_pc) = (self.warp.copies.take().unwrap_or_default(), self.path.pc);
        for lane in each(mask) {
            let copies = &mut all[lane];
            copies.groups += u64::from(commits);
            let due = copies.groups.saturating_sub(pending);
            while let Some(done) = copies.pending.pop_front_if(|it| it.group < due) {
                self.path.pc = done.pc;
                if let Op::Copy(copy) = &self.machine.program.code[done.pc as usize].op
                    && let Some(spot) = self.spot(&copy.to, done.address, lane, true)
                {
                    self.deliver(&copy.to, &spot, done.words);
                }
            }
        }
        (self.warp.copies, self.path.pc) = (Some(all), own_pc);
    }

    fn deliver(&mut self, access: &Access, spot: &Spot, words: [Datum; 4]) {
        let words = &words[..usize::from(access.bytes / 4)];
        if self.visit(spot, access.bytes.into(), Kind::Write) {
            let is_silent = words.iter().enumerate().all(|(index, word)| {
                self.region(spot.object)
                    .is_some_and(|it| it.read(spot.at(4 * index), 4).bits == word.bits)
            });
            self.judge_write(access, spot, None, is_silent);
        }
        words.iter().enumerate().for_each(|(index, &word)| self.write(spot, 4 * index, 4, word));
    }
}
