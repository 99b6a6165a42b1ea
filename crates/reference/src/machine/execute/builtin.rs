//! The functions that the driver provides.

use super::Step;
use crate::machine::{
    End,
    code::Call,
    marks::{Datum, Mark, Marks},
    masks::each,
    report::Halt,
};

impl Step<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, call: &Call, mask: u32) -> Result<(), Halt> {
        for lane in each(mask) {
            let arguments =
                Vec::from_iter(call.arguments.iter().take(5).map(|&it| self.argument(it, lane)));
            self.machine.work += 1;
            let result = match (name, &arguments[..]) {
                // What a kernel prints is no output, and the count that it gets back is the driver's.
                ("vprintf", [_, _]) => {
                    self.machine.watch.opens(Mark::Approximate, self.path.pc);
                    Datum::marked(0, Mark::Approximate)
                }
                ("malloc", [bytes]) => {
                    let mut marks = Marks::default();
                    marks.raise(bytes.flags, bytes.origin, 1 << lane);
                    marks.set(Mark::Unknown, u32::from(bytes.unknown != 0) << lane);
                    self.decides(&marks, 1 << lane, u16::MAX, "the size of an allocation");
                    self.machine.work += bytes.bits.min(1 << 23) >> 12;
                    // Just when a GPU's heap runs out is the driver's secret.
                    let full = || Halt::Limit("the kernel fills the heap of `malloc`".into());
                    Datum::marked(
                        self.machine
                            .memory
                            .allocate(bytes.bits, self.machine.fixed)
                            .ok_or_else(full)?,
                        Mark::Pointer,
                    )
                }
                ("free", [pointer])
                    if pointer.bits == 0 || self.machine.memory.free(pointer.bits) =>
                {
                    Datum::default()
                }
                ("free", [_]) => {
                    return Err(self.trap(1 << lane, "freed what `malloc` did not give"));
                }
                ("__assertfail", [message, file, line, ..]) => {
                    let (message, file) = (self.string(message.bits), self.string(file.bits));
                    let (who, line) =
                        (self.machine.watch.names.who(self.stamp(lane)), line.bits as u32);
                    let reason = format!("{who} failed the assertion `{message}` at {file}:{line}");
                    return Err(Halt::End(End::Trap(reason)));
                }
                _ => return Err(Halt::End(End::Unsupported(format!("call {name}")))),
            };
            if let Some(&slot) = call.results.first() {
                self.give(slot, self.path.frame(), lane, result);
            }
        }
        Ok(())
    }

    fn string(&mut self, address: u64) -> String {
        let (object, offset) = self.machine.fixed.locate(address);
        let bytes =
            self.machine.memory.region(object).and_then(|it| it.bytes.get(offset as usize..));
        let bytes = bytes.unwrap_or_default().iter().copied().take(500).take_while(|&it| it != 0);
        String::from_utf8_lossy(&Vec::from_iter(bytes)).replace(char::is_control, " ")
    }
}
