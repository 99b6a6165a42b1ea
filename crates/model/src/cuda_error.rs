//! Whose fault each CUDA error is. The driver and the runtime number them alike.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// A kernel died, and has taken its context with it.
    Kernel,
    /// The call asked for something that cannot be done.
    Caller,
    /// It can be done, but not with this GPU or driver.
    Unsupported,
    /// Memory ran out, which the caller or another tenant may have brought about.
    Memory,
    /// The machine refuses the call. Some programs try such calls, and carry on.
    Machine,
    /// The machine has broken off the work that it had.
    Hardware,
}

pub const NOT_FOUND: u32 = 500;
pub const ILLEGAL_ADDRESS: u32 = 700;

impl Blame {
    pub fn of(code: u32) -> Self {
        match code {
            // An illegal address or instruction, a failed assert, the display's watchdog, a leak of
            // tensor memory.
            700 | 702 | 710 | 714..=719 | 721 => Self::Kernel,
            // A runtime, call or PTX that is newer than the driver, or a feature that the GPU lacks.
            35 | 36 | 222 | 801 => Self::Unsupported,
            2 => Self::Memory,
            // A stub for a driver; a GPU that is busy, absent or unlicensed; no JIT; the operating
            // system; no Fabric Manager; a mismatched driver; MPS; and the unknown.
            34 | 46 | 100 | 102 | 221 | 223 | 304 | 802..=809 | 999 => Self::Machine,
            // ECC, NVLink, an error that the GPU contained, MPS's end of a client, another device.
            214 | 220 | 226 | 810 | 911 => Self::Hardware,
            _ => Self::Caller,
        }
    }

    pub fn is_machines(self) -> bool {
        matches!(self, Self::Machine | Self::Hardware)
    }
}
