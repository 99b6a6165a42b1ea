//! Runs computations that follow each other, for as long as all lanes agree in their marks.
//!
//! That is most of what a kernel does. Each gives what `compute` would, and the first that needs
//! more is left to it.

use fearless_simd::Simd;

use super::Step;
use crate::{
    alu::{Fusion, LANES, Lanes, MAX_SOURCES},
    machine::{
        Launch,
        block::Common,
        code::{Compute, Op, Role, Source, Special},
        marks::{Flags, HAZARDS, Mark, Marks, Value},
        watch::Watch,
    },
    vector::merge_with,
};

const POINTER: Flags = Mark::Pointer.flag();
const PRODUCT: Flags = Mark::Product.flag();

impl Source {
    /// Whether it is a register, a constant, or a coordinate or size of the thread or its block.
    pub fn is_plain(&self) -> bool {
        use Special::{Block, BlockSize, GridSize, Thread};
        matches!(
            self,
            Self::Register(_)
                | Self::Constant(_)
                | Self::Special(Thread(_) | BlockSize(_) | Block(_) | GridSize(_))
        )
    }
}

impl Step<'_, '_> {
    /// Stops when the machine's work comes to `end`, and at an instruction of rank `rendezvous`.
    /// Keeps no shadows, and so is not for judging.
    #[inline(always)]
    pub(super) fn compute_straight(&mut self, simd: impl Simd, end: u64, rendezvous: u32) {
        let (machine, mask, start) = (&mut *self.machine, self.path.mask, self.path.pc);
        let registers = &mut self.warp.storage.registers[self.base..];
        let threads = &machine.threads[self.warp.index];
        let (results, mut pc) = (&mut machine.results.0, start);
        let (code, most) =
            (&machine.program.code[start as usize..], end.saturating_sub(machine.work));
        for instruction in &code[..code.len().min(most as usize)] {
            let Op::Compute(compute) = &instruction.op else { break };
            let (Some(to), None) = (compute.plain_target, instruction.guard) else { break };
            if instruction.rank >= rendezvous {
                break;
            }
            let (mut lanes, mut marked) = ([&[0; LANES]; MAX_SOURCES], 0);
            let mut operands = machine.operands.iter_mut();
            // A constant count lets the compiler unroll this.
            for (slot, lanes) in lanes.iter_mut().enumerate() {
                let (Some(source), Some(operand)) = (compute.from.get(slot), operands.next())
                else {
                    break;
                };
                *lanes = if let &Source::Register(register) = source {
                    let value = &registers[register as usize];
                    marked |= value.marks.any();
                    &value.lanes
                } else {
                    // As `prepare` does, less the care for shadows and other kinds of source.
                    if operand.marks.any() != 0 {
                        operand.marks = Marks::NONE;
                    }
                    match *source {
                        Source::Constant(bits) => operand.lanes = [bits; LANES],
                        _ => coordinate(
                            source,
                            (machine.launch, self.block),
                            threads,
                            &mut operand.lanes,
                        ),
                    }
                    &operand.lanes
                };
            }
            let flags =
                if marked & mask == 0 { Some(0) } else { inherited(compute, registers, mask) };
            let Some(flags) = flags else { break };
            if compute.operation.run(&lanes, mask, results).any() != 0 {
                break;
            }
            let value = &mut registers[to as usize];
            merge_with(simd, &mut value.lanes, &results[0], mask);
            value.marks.assign(fused(compute, flags, pc, &mut machine.watch), mask);
            pc += 1;
        }
        machine.work += u64::from(pc - start);
        machine.instructions += u64::from((pc - start) * mask.count_ones());
        self.path.pc = pc;
    }
}

/// The value of a plain special register.
#[inline(always)]
fn coordinate(
    source: &Source,
    (launch, block): (&Launch, &Common),
    threads: &[Lanes; 3],
    to: &mut Lanes,
) {
    let &Source::Special(special) = source else { unreachable!("see `Source::is_plain`") };
    let value = match special {
        Special::Thread(axis) => return *to = threads[usize::from(axis)],
        Special::BlockSize(axis) => launch.block[usize::from(axis)],
        Special::Block(axis) => block.coordinates[usize::from(axis)],
        Special::GridSize(axis) => launch.grid[usize::from(axis)],
        _ => unreachable!("see `Source::is_plain`"),
    };
    *to = [value.into(); LANES];
}

/// The marks of the result, if they are the same in all lanes whatever the values, and no hazard's.
#[inline(always)]
fn inherited(compute: &Compute, registers: &[Value], mask: u32) -> Option<Flags> {
    let (mut flags, mut twice) = (0, 0);
    for source in &compute.from {
        if let &Source::Register(register) = source {
            let own = registers[register as usize].marks.common(mask)?;
            (flags, twice) = (flags | own, twice | flags & own);
        }
    }
    let keeps_pointer =
        compute.role == Role::Move || compute.role == Role::Add && twice & POINTER == 0;
    let may_hide = matches!(compute.role, Role::And | Role::Or) || compute.operation.selects();
    (flags & HAZARDS == 0 && !may_hide && (flags & POINTER == 0 || keeps_pointer)).then_some(flags)
}

/// The marks after the operation has played its part in the fusion of products and sums.
#[inline(always)]
fn fused(compute: &Compute, flags: Flags, pc: u32, watch: &mut Watch) -> Flags {
    match compute.operation.fusion() {
        Fusion::Product => flags | PRODUCT,
        _ if flags & PRODUCT == 0 => flags,
        Fusion::Passes => flags,
        Fusion::Sum => flags & !PRODUCT | watch.opens(Mark::Fusable, pc),
        Fusion::Never => flags & !PRODUCT,
    }
}
