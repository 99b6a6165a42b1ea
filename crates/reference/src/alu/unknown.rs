//! Which bits of a result depend on uninitialised bits of the sources.
//!
//! Compilers move struct padding and half-filled registers about freely, so instructions that only
//! move or mask bits are followed bit by bit.

use super::{LANES, Lanes, MAX_DESTINATIONS, MAX_SOURCES, Operation, operation::Values};

type Results = [u64; MAX_DESTINATIONS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    /// Any source bit may change any result bit.
    Everywhere,
    /// A source bit changes its own place and those above, as in a sum.
    Upward,
    /// Upward too, but a factor known to be zero hides the other.
    Product,
    /// A result bit depends on the same bit of the first three sources. A fourth is a truth table.
    Bitwise,
    /// Each result bit is zero or a copy of one source bit, as chosen by the sources marked here.
    Copied { steering: [bool; MAX_SOURCES] },
}

impl Flow {
    pub const COPIED: Self = Self::Copied { steering: [false; MAX_SOURCES] };

    pub fn steered_by(sources: &[usize]) -> Self {
        Self::Copied { steering: std::array::from_fn(|index| sources.contains(&index)) }
    }
}

impl Operation {
    /// For one lane, the bits of each result that may depend on the `unknown` bits of the sources.
    pub fn unknown_bits(&self, values: &[u64], unknown: &[u64]) -> Results {
        let (values, mut unknown) = (self.cut(values), self.cut(unknown));
        if unknown == Values::default() {
            return Results::default();
        }
        match self.flow {
            Flow::Upward | Flow::Product => {
                let zero_factor = (0..2).any(|factor| values[factor] | unknown[factor] == 0);
                if self.flow == Flow::Product && zero_factor {
                    unknown[..2].fill(0);
                }
                let any = unknown.iter().fold(0, |any, bits| any | bits);
                self.in_every_result(any | any.wrapping_neg())
            }
            Flow::Bitwise if unknown[3] == 0 => {
                // Eight lanes try every setting of the three sources' unknown bits.
                let [tried, ..] = self.probe(8, |source, lane| match lane >> source & 1 {
                    0 => values[source],
                    _ => values[source] ^ unknown[source],
                });
                self.in_every_result(tried[..8].iter().fold(0, |all, bits| all | (bits ^ tried[0])))
            }
            Flow::Copied { steering }
                if (0..MAX_SOURCES).all(|i| !steering[i] || unknown[i] == 0) =>
            {
                // The masks travel as the data would.
                let sent =
                    |source: usize, _| if steering[source] { values } else { unknown }[source];
                self.probe(1, sent).map(|lanes| lanes[0])
            }
            _ => self.in_every_result(u64::MAX),
        }
    }

    fn cut(&self, sources: &[u64]) -> Values {
        let mut cut = Values::default();
        for ((cut, bits), ty) in cut.iter_mut().zip(sources).zip(&self.sources) {
            *cut = bits & ty.mask();
        }
        cut
    }

    fn in_every_result(&self, bits: u64) -> Results {
        std::array::from_fn(|index| self.destinations.get(index).map_or(0, |ty| bits & ty.mask()))
    }

    /// Runs the first `lanes` lanes on `value(source, lane)`.
    fn probe(
        &self,
        lanes: usize,
        value: impl Fn(usize, usize) -> u64,
    ) -> [Lanes; MAX_DESTINATIONS] {
        let mut sources = [[0; LANES]; MAX_SOURCES];
        for (index, source) in sources.iter_mut().enumerate() {
            (0..lanes).for_each(|lane| source[lane] = value(index, lane));
        }
        let mut results = [[0; LANES]; MAX_DESTINATIONS];
        self.run(&sources.each_ref(), (1 << lanes) - 1, &mut results);
        results
    }
}
