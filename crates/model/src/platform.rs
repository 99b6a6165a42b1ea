//! What a host's executables depend on.

use std::fmt;

use crate::{Label, System};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Platform {
    pub cpu: Label,
    /// Major and minor. `None` for another C library.
    pub glibc: Option<(u16, u16)>,
}

impl Platform {
    /// `None` for an agent that does not say.
    pub fn of(system: &System) -> Option<Self> {
        let mut numbers = system.glibc.split('.').map(|it| it.parse().ok());
        let glibc = numbers.next().flatten().zip(numbers.next().flatten());
        Some(Self { cpu: system.cpu.parse().ok()?, glibc })
    }

    /// Whether what is built on `builder` runs here.
    pub fn runs(self, builder: Self) -> bool {
        self.cpu == builder.cpu
            && self.glibc.is_some() == builder.glibc.is_some()
            && self.glibc >= builder.glibc
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.glibc {
            Some((major, minor)) => write!(f, "{} with glibc {major}.{minor}", self.cpu),
            None => write!(f, "{} without glibc", self.cpu),
        }
    }
}
