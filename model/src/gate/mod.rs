//! Decides which findings fail a run, from its baseline and waivers, and judges an upgrade.
//!
//! `survey` puts cells in a baseline's terms. Each is paired with a `counterpart`, from which its
//! `drift` is measured; `against` and `lost` make findings of that, and `upgrade` a verdict.
//! `combine`, `unfilled` and `history` look at several runs.

mod accept;
mod against;
mod baseline;
pub(crate) mod carried;
mod combine;
mod counterpart;
mod drift;
mod fingerprint;
mod history;
mod judge;
mod judgement;
mod lost;
mod numbers;
mod policy;
mod survey;
mod text;
mod uncovered;
mod unfilled;
mod upgrade;
mod waive;
mod within;

pub(crate) use self::judge::apply;
pub use self::{
    baseline::{Baseline, BaselineCase, Entry, Mark, Place},
    combine::combine,
    history::{History, Night, Sighting},
    judgement::{
        AgainstBaseline, Change, ChangeKind, Gone, Judgement, Standing, Upgrade, UpgradeVerdict,
        WaiverState, WaiverUse,
    },
    policy::{Date, Policy, Waiver},
};
