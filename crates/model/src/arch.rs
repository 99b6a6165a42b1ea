//! Compute capabilities and the targets that code is built for.

use std::{fmt, str::FromStr};

use crate::{ParseError, serde_as_text};

/// A GPU's compute capability, such as 9.0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability {
    pub major: u8,
    pub minor: u8,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

impl FromStr for Capability {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a compute capability: give major and minor, such as 9.0";
        let parts = text.trim().split_once('.');
        parts
            .and_then(|(major, minor)| Some(Self::new(major.parse().ok()?, minor.parse().ok()?)))
            .ok_or_else(|| ParseError::new(text, expected))
    }
}

serde_as_text!(Capability);

impl Capability {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads the number in `sm_90`.
    pub fn from_number(number: u32) -> Option<Self> {
        Some(Self::new(
            u8::try_from(number / 10).ok().filter(|&major| major > 0)?,
            (number % 10) as u8,
        ))
    }

    /// Whether a warp's threads share one program counter, which changes what barriers do.
    pub fn keeps_warps_in_step(self) -> bool {
        self.major < 7
    }

    /// The number in `sm_90`.
    pub fn number(self) -> u32 {
        u32::from(self.major) * 10 + u32::from(self.minor)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArchKind {
    /// `sm_NN`: machine code.
    Real,
    /// `compute_NN`: PTX, which the driver compiles.
    Virtual,
}

/// How far beyond its own capability code is portable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Specificity {
    Portable,
    /// `f`: within the family.
    Family,
    /// `a`: nowhere else.
    Exact,
}

/// A resolved target, such as `sm_90a` or `compute_75`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub kind: ArchKind,
    pub capability: Capability,
    pub specificity: Specificity,
}

impl Arch {
    /// Machine code for exactly this capability.
    pub fn real(capability: Capability) -> Self {
        Self { kind: ArchKind::Real, capability, specificity: Specificity::Portable }
    }

    /// The PTX target that this one is compiled through.
    pub fn to_virtual(self) -> Self {
        Self { kind: ArchKind::Virtual, ..self }
    }

    /// Whether a device of this capability can run code built for this target.
    pub fn runs_on(self, device: Capability) -> bool {
        match (self.specificity, self.kind) {
            (Specificity::Exact, _) => device == self.capability,
            (Specificity::Portable, ArchKind::Virtual) => device >= self.capability,
            (Specificity::Family, _) | (Specificity::Portable, ArchKind::Real) => {
                device.major == self.capability.major && device >= self.capability
            }
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind {
            ArchKind::Real => "sm",
            ArchKind::Virtual => "compute",
        };
        let suffix = match self.specificity {
            Specificity::Portable => "",
            Specificity::Family => "f",
            Specificity::Exact => "a",
        };
        f.pad(&format!("{prefix}_{}{suffix}", self.capability.number()))
    }
}

impl FromStr for Arch {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let read = |word: &str| {
            let (kind, rest) = match word.split_once('_')? {
                ("sm", rest) => (ArchKind::Real, rest),
                ("compute", rest) => (ArchKind::Virtual, rest),
                _ => return None,
            };
            let (number, specificity) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
                (Some(number), _) => (number, Specificity::Exact),
                (_, Some(number)) => (number, Specificity::Family),
                _ => (rest, Specificity::Portable),
            };
            Some(Self {
                kind,
                capability: Capability::from_number(number.parse().ok()?)?,
                specificity,
            })
        };
        read(&text.trim().to_ascii_lowercase())
            .ok_or_else(|| ParseError::new(text, "an architecture such as sm_90 or compute_75"))
    }
}

serde_as_text!(Arch);

/// A target as a suite declares it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Machine code for each device's own capability.
    Native,
    Arch(Arch),
    /// Whatever the case brings: a prebuilt image, or the targets that its flags name.
    AsBuilt,
}

impl Target {
    /// What to build for a device, or `None` when the case decides.
    pub fn resolve(self, device: Capability) -> Option<Arch> {
        match self {
            Self::Native => Some(Arch::real(device)),
            Self::Arch(arch) => Some(arch),
            Self::AsBuilt => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.pad("native"),
            Self::Arch(arch) => arch.fmt(f),
            Self::AsBuilt => f.pad("as_built"),
        }
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "native" => Ok(Self::Native),
            "as_built" => Ok(Self::AsBuilt),
            _ => text.parse().map(Self::Arch).map_err(|_| {
                ParseError::new(text, "a target: native, as_built, sm_NN or compute_NN")
            }),
        }
    }
}

serde_as_text!(Target);
