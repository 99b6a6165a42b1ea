//! The figures that are kept for a kernel, and a case's limits on them.

use std::{collections::BTreeMap, fmt, time::Duration};

use crate::word_enum;

/// Events and the launch itself add this much to a time or not, as it happens.
const JITTER_NS: u64 = 2_000;

word_enum! {
    /// Spelled as in a suite's `limits`.
    Figure {
        Registers = "registers",
        Stack = "stack_bytes",
        Spills = "spill_bytes",
        Shared = "shared_bytes",
        Code = "code_bytes",
        /// In percent.
        Occupancy = "occupancy",
        /// In nanoseconds.
        Time = "time",
    }
}

impl Figure {
    pub fn noun(self) -> &'static str {
        self.as_str().trim_end_matches("_bytes")
    }

    /// With its unit.
    pub fn show(self, value: u64) -> String {
        match self {
            Self::Registers => value.to_string(),
            Self::Stack | Self::Spills | Self::Shared | Self::Code => format!("{value} B"),
            Self::Occupancy => format!("{value}%"),
            Self::Time => format!("{:.1?}", Duration::from_nanos(value)).replace('µ', "u"),
        }
    }
}

/// The most that a figure may be; for occupancy, the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limit {
    Absolute(u64),
    /// In hundredths of a percent of the figure of the case's first cell on the same device class.
    Relative(u32),
}

pub type Limits = BTreeMap<Figure, Limit>;

impl Limit {
    pub fn is_relative(self) -> bool {
        matches!(self, Self::Relative(_))
    }

    /// An absolute limit ignores `basis`.
    pub fn is_crossed(self, figure: Figure, value: u64, basis: u64) -> bool {
        let (value, basis) = (i128::from(value) * 10_000, i128::from(basis));
        let bound = match (self, figure) {
            (Self::Absolute(bound), _) => i128::from(bound) * 10_000,
            (Self::Relative(part), Figure::Occupancy) => basis * (10_000 - i128::from(part)),
            (Self::Relative(part), _) => basis * (10_000 + i128::from(part)),
        };
        match figure {
            Figure::Occupancy => value < bound,
            Figure::Time => value > bound + i128::from(JITTER_NS) * 10_000,
            _ => value > bound,
        }
    }

    pub fn show(self, figure: Figure) -> impl fmt::Display {
        let sign = if figure == Figure::Occupancy { '-' } else { '+' };
        match self {
            Self::Absolute(bound) => figure.show(bound),
            Self::Relative(part) => format!("{sign}{}%", f64::from(part) / 100.0),
        }
    }
}
