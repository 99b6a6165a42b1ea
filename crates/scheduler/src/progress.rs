//! How far a run has come.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub builds: u64,
    pub builds_done: u64,
    pub cells: u64,
    pub cells_done: u64,
    pub experiments: u64,
    pub experiments_done: u64,
}
