//! Calls and returns.

use super::{Step, Then};
use crate::machine::{
    address,
    code::{Call, Op, Slot, Source},
    marks::{Datum, Flags},
    masks::{each, select},
    report::Halt,
    warp::{Frame, Path, local_offset},
};

const DEEPEST: usize = 1024;

impl Step<'_, '_> {
    pub(super) fn call(&mut self, call: &Call, mask: u32) -> Result<Then, Halt> {
        self.narrow(mask);
        let targets = self.deciding(call.target, mask, "a call");
        let target = targets[mask.trailing_zeros() as usize];
        let same = select(mask, |lane| targets[lane] == target);
        if same != mask {
            // The others come to this call again.
            self.machine.instructions -= u64::from((mask & !same).count_ones());
            self.warp.park(Path { mask: mask & !same, ..self.path.clone() });
            self.path.mask = same;
        }
        let functions = &self.machine.program.functions;
        let Some(index) = address::function_at(target).filter(|&it| it < functions.len()) else {
            return Err(self.trap(same, &format!("called {target:#x}, which is no function")));
        };
        let (callee, outer) = (&functions[index], self.path.frame());
        let Some(start) = callee.start else {
            self.builtin(&callee.name, call, same)?;
            self.path.pc += 1;
            return Ok(Then::Choose);
        };
        if callee.is_kernel || callee.parameters.len() != call.arguments.len() {
            return Err(
                self.trap(same, &format!("called `{}` with the wrong arguments", callee.name))
            );
        }
        if self.path.frames.len() == DEEPEST {
            return Err(self.trap(same, &format!("overflowed its stack, {DEEPEST} calls deep")));
        }
        let caller = &functions[outer.function as usize];
        let frame = Frame {
            function: index as u32,
            called_at: self.path.pc,
            registers: outer.registers + caller.registers,
            local: outer.local + caller.frame_bytes,
        };
        self.machine.work += u64::from(self.warp.storage.enter(frame, callee, same)?);
        for (&from, &to) in call.arguments.iter().zip(&callee.parameters) {
            self.pass(from, to, frame);
        }
        self.path.frames = self.path.frames.iter().copied().chain([frame]).collect();
        self.path.pc = start;
        Ok(Then::Choose)
    }

    pub(super) fn leave(&mut self, mask: u32) -> Then {
        self.narrow(mask);
        let (program, depth, frame) =
            (self.machine.program, self.path.frames.len() - 1, self.path.frame());
        if let Op::Call(call) = &program.code[frame.called_at as usize].op {
            let results = &program.functions[frame.function as usize].results;
            for (&from, &to) in results.iter().zip(&call.results) {
                self.pass(from, to, self.path.frames[depth - 1]);
            }
        }
        (self.path.frames, self.path.pc) = (self.path.frames[..depth].into(), frame.called_at + 1);
        Then::Choose
    }

    pub(super) fn declare(&mut self, offset: u32, bytes: u32) {
        let start = self.path.frame().local + offset;
        self.machine.instructions -= u64::from(self.path.mask.count_ones());
        self.machine.work += u64::from(bytes / 4);
        for at in (start..start + bytes).step_by(4) {
            self.warp.storage.local.forget_words(local_offset(0, at as usize), self.path.mask);
        }
    }

    /// Copies from the current frame to another.
    fn pass(&mut self, from: Slot, to: Slot, frame: Frame) {
        let (Slot::Memory { offset: source, bytes }, Slot::Memory { offset: target, bytes: room }) =
            (from, to)
        else {
            for lane in each(self.path.mask) {
                let datum = self.argument(from, lane);
                self.give(to, frame, lane, datum);
            }
            return;
        };
        let (source, target) = (self.path.frame().local + source, frame.local + target);
        let local = &mut self.warp.storage.local;
        self.machine.work += u64::from(bytes / 4);
        for byte in (0..bytes.min(room)).step_by(4) {
            let [from, to] = [source, target].map(|it| local_offset(0, (it + byte) as usize));
            local.copy_words(from, to, self.path.mask);
        }
    }

    /// The first eight bytes of a slot of the current frame.
    pub(super) fn argument(&mut self, slot: Slot, lane: usize) -> Datum {
        match slot {
            Slot::Value(source) => {
                self.prepare(0, &source);
                self.value(0, source).get(lane, Flags::MAX)
            }
            Slot::Memory { offset, bytes } => {
                let (start, mut all) = (self.path.frame().local + offset, Datum::default());
                for byte in 0..bytes.min(8) {
                    let it = self
                        .warp
                        .storage
                        .local
                        .read(local_offset(lane, (start + byte) as usize), 1);
                    all.bits |= it.bits << (8 * byte);
                    all.unknown |= it.unknown << (8 * byte);
                    all.depend_on(Datum { unknown: 0, ..it });
                }
                all
            }
        }
    }

    pub(super) fn give(&mut self, slot: Slot, frame: Frame, lane: usize, datum: Datum) {
        match slot {
            Slot::Value(Source::Register(register)) => {
                let value = &mut self.warp.storage.registers[(frame.registers + register) as usize];
                value.marks.clear(1 << lane);
                value.put(lane, datum);
            }
            Slot::Value(_) => {}
            Slot::Memory { offset, bytes } => {
                for byte in (0..bytes.min(8)).step_by(4) {
                    let (bits, unknown) = (datum.bits >> (8 * byte), datum.unknown >> (8 * byte));
                    let at = local_offset(lane, (frame.local + offset + byte) as usize);
                    self.warp.storage.local.write(at, 4, Datum { bits, unknown, ..datum });
                }
            }
        }
    }
}
