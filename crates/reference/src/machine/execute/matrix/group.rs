//! The factors that `wgmma` takes from shared memory. It is computed as it is issued, but a GPU may
//! read them at any time until the wait, so they are read again then.

use super::{
    super::{Step, access::mix},
    ALL,
    cells::Cells,
};
use crate::{
    machine::{
        HazardKind, address,
        code::{Access, Source, Space},
        marks::Mark,
        masks::select,
        report::Halt,
        warp::Reading,
    },
    tensor::{Descriptor, Matrix, PIECE_BYTES, Part},
};

const PIECE: Access = Access::plain(Space::Shared, 4, PIECE_BYTES as u8);
const MOST_PENDING: usize = 4096;

impl Step<'_, '_> {
    /// As lines that run along k. Each warp of the four has its own rows of `a`.
    pub(super) fn described(
        &mut self,
        source: Source,
        matrix: &Matrix,
        is_transposed: bool,
    ) -> Result<Cells, Halt> {
        let descriptor = self.descriptor(source)?;
        let window = self.window(descriptor.start)?;
        let (shape, per_piece) = (matrix.shape, 8 * PIECE_BYTES / matrix.element.bits());
        let (first, count) = match matrix.part {
            Part::A => (self.warp.index % 4 * shape.m, shape.m),
            _ => (0, shape.n),
        };
        let (outer, inner) = (first as u32..(first + count) as u32, 0..shape.k as u32);
        let (lines, along) = if is_transposed { (inner, outer) } else { (outer, inner) };
        let pieces = along.start / per_piece..along.end / per_piece;
        let offsets = lines.flat_map(|line| {
            pieces.clone().map(move |it| descriptor.address(line, it, is_transposed))
        });
        let addresses = Vec::from_iter(offsets.map(|it| window + u64::from(it)));
        self.machine.work += addresses.len() as u64 / 4;
        self.act_as_one();
        let cells = self.read_pieces(&PIECE, matrix.element, &addresses);
        if self.warp.products.pending.len() == MOST_PENDING {
            return Err(Halt::Limit(format!(
                "a warp has {MOST_PENDING} factors of `wgmma` pending"
            )));
        }
        let pieces =
            addresses.into_iter().filter_map(|it| Some((it, self.contents(it)?))).collect();
        let products = &mut self.warp.products;
        products.pending.push_back(Reading { group: products.groups, pc: self.path.pc, pieces });
        Ok(if is_transposed { cells.transposed([shape.k, count]) } else { cells })
    }

    fn descriptor(&mut self, source: Source) -> Result<Descriptor, Halt> {
        self.prepare(0, &source);
        let value = self.value(0, source);
        let (lanes, marks) = (value.lanes, value.marks);
        // It is made of an address's bits, and is used as that address.
        self.decides(&marks, ALL, !(Mark::Address.flag() | Mark::Pointer.flag()), "an address");
        self.check_uniform(select(ALL, |lane| lanes[lane] != lanes[0]), "descriptor");
        Descriptor::new(lanes[0])
            .ok_or_else(|| self.unsupported("with more than 18 bits of an address"))
    }

    /// The generic address that the low bits in a descriptor count from.
    fn window(&self, start: u32) -> Result<u64, Halt> {
        let shared = self.machine.program.shared.iter().enumerate();
        let around = shared.filter(|&(index, it)| {
            let bytes = if index == 0 { self.machine.launch.shared_bytes.into() } else { it.bytes };
            index != 1 && (it.skew..it.skew + bytes).contains(&start.into())
        });
        let first = self.block.windows.start;
        let (used, unused): (Vec<_>, Vec<_>) =
            around.map(|it| first + it.0).partition(|&it| self.machine.cluster.shared.is_used(it));
        let index = match (&used[..], &unused[..]) {
            (&[index], _) | ([], &[index, ..]) => index,
            ([], []) => first,
            _ => {
                return Err(
                    self.unsupported("with a descriptor that fits several shared variables")
                );
            }
        };
        Ok(address::generic(Space::Shared, address::window(index)))
    }

    /// A digest of a piece, unless that is out of bounds.
    fn contents(&mut self, address: u64) -> Option<u64> {
        let (object, offset) = self.machine.fixed.locate(address);
        let offset = usize::try_from(offset).ok()?;
        let region =
            self.region(object).filter(|it| offset + PIECE_BYTES as usize <= it.length())?;
        let offset = region.place(offset);
        Some(mix(mix(0, region.read(offset, 8).bits), region.read(offset + 8, 8).bits))
    }

    /// Completes all groups but the latest `pending`.
    pub(super) fn await_products(&mut self, pending: u64) {
        let (due, own_pc) = (self.warp.products.groups.saturating_sub(pending), self.path.pc);
        while let Some(done) = self.warp.products.pending.pop_front_if(|it| it.group < due) {
            self.path.pc = done.pc;
            self.machine.work += done.pieces.len() as u64 / 16;
            for (index, (address, before)) in done.pieces.into_iter().enumerate() {
                let Some(spot) = self.spot(&PIECE, address, index % 32, false) else { continue };
                self.check_read(&PIECE, &spot);
                if self.contents(address) != Some(before) {
                    let who = self.stamp(0);
                    self.machine.watch.hazard(HazardKind::Race, done.pc, 1, |names| {
                        let (who, place) = (names.who(who), names.place(address));
                        format!("{who} began a `wgmma` that reads {place}, which changed before it waited{}", names.at(own_pc))
                    });
                }
            }
        }
        self.path.pc = own_pc;
        self.act_as_one();
    }
}
