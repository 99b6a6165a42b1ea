//! A planned cell, which is stored in one piece with its position.

use std::sync::Arc;

use archsweep_model::{Arch, PlannedCell, Position, Release, Scope, Target, Work};
use serde::{Deserialize, Serialize};

use crate::{As, Convert, Restore, Stored};

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Form {
    case: u32,
    toolkit: Option<Release>,
    flags: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host_compiler: Option<u32>,
    target: Target,
    built_for: Option<Arch>,
    class: u32,
    pinned: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    within: Option<As<Arc<Scope>>>,
    work: As<Work>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    environment: Option<u32>,
}

impl Convert<Stored> for PlannedCell {
    type Form = Form;
    fn form(&self) -> Form {
        let Position {
            toolkit,
            flags,
            host_compiler,
            environment,
            target,
            built_for,
            class,
            pinned,
            within,
        } = Position::clone(self);
        let (case, within, work) = (self.case, within.map(As), As(self.work.clone()));
        Form {
            case,
            toolkit,
            flags,
            host_compiler,
            target,
            built_for,
            class,
            pinned,
            within,
            work,
            environment,
        }
    }
}

impl Restore for PlannedCell {
    fn restore(form: Form) -> Result<Self, String> {
        let Form {
            case,
            toolkit,
            flags,
            host_compiler,
            target,
            built_for,
            class,
            pinned,
            within,
            work,
            environment,
        } = form;
        let within = within.map(|it| it.0);
        let position = Position {
            toolkit,
            flags,
            host_compiler,
            environment,
            target,
            built_for,
            class,
            pinned,
            within,
        };
        Ok(Self { case, position: position.into(), work: work.0 })
    }
}
