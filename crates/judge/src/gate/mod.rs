//! Decides which findings fail a run, from its baseline and waivers, and judges an upgrade.
//!
//! `survey` puts cells in a baseline's terms. Each is paired with a `counterpart`, from which its
//! `drift` is measured; `against` and `lost` make findings of that, and `upgrade` a verdict.
//! `combine`, `unfilled` and `history` look at several runs.

mod accept;
mod against;
pub(crate) mod carried;
mod combine;
mod counterpart;
mod drift;
mod fingerprint;
mod history;
mod judge;
mod kernels;
mod lost;
mod numbers;
mod span;
mod survey;
mod uncovered;
mod unfilled;
mod upgrade;
mod waive;
mod within;

pub use accept::{baseline_of, inherit, merge};

pub(crate) use self::judge::apply;
pub use self::{
    combine::combine,
    history::{History, Night, OpenFinding, Sighting},
};
