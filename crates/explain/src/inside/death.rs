//! What the replay of a launch shows, if a program died in that launch.

use archsweep_compare::names_illegal_address;
use archsweep_model::{cuda_error::ILLEGAL_ADDRESS, *};

use super::{
    launch::Shown,
    replay::{Member, Replay},
};
use crate::trials::Wait;

fn dies(member: &Member) -> bool {
    member.outcome.status == Status::Fault && member.outcome.outputs.is_empty()
}

impl Replay<'_> {
    /// Where the member's program died, if it did.
    fn fatal_of(&self, member: &Member) -> Option<&FatalLaunch> {
        self.inside.results.cells[member.cell as usize].outcome.recording()?.fatal.as_ref()
    }

    fn is_fatal_to(&self, member: &Member) -> bool {
        self.fatal_of(member).is_some_and(|it| it.of == *self.id)
    }

    /// `None` unless a program died in this launch, and its replay does so too. `is_doubted` where
    /// the replay of an earlier launch was not true to the record, as when snapshots lack some memory.
    pub fn of_death(&mut self, kernel: &str, is_doubted: bool) -> Option<Wait<Shown>> {
        let dead = Vec::from_iter(self.members.iter().filter(|it| dies(it)));
        dead.iter().find(|member| {
            let is_astray = self.fatal_of(member).is_some_and(|it| it.error == ILLEGAL_ADDRESS);
            self.is_fatal_to(member) && names_illegal_address(&member.outcome) == is_astray
        })?;
        let has_survived = |member: &&Member| {
            self.inside.results.cells[member.cell as usize].outcome.status == Status::Ok
                || self.fatal_of(member).is_some_and(|it| it.number > self.number)
        };
        let doubt = if is_doubted {
            "its earlier replays do not do what the program did"
        } else if dead.iter().any(has_survived) {
            "a cell that survives it dies on these inputs too, so the fault may lie before it"
        } else {
            return Some(self.between_cells(kernel, None, true, None));
        };
        Some(Ok(Shown::Doubt(doubt.to_owned())))
    }
}

pub(super) fn unexplained(
    fatal: &FatalLaunch,
    shown: &[(Option<u64>, Shown)],
    none: &str,
) -> Option<Shown> {
    let why = match shown.iter().find(|it| it.0 == Some(fatal.of.occurrence)).map(|it| &it.1) {
        Some(Shown::Findings(_)) => return None,
        Some(Shown::Same | Shown::Rounding(..)) => "its replay runs to the end",
        Some(Shown::Nothing(why) | Shown::Doubt(why)) => why,
        None => none,
    };
    Some(Shown::Doubt(format!("the program dies in launch {}, and {why}", fatal.number)))
}
