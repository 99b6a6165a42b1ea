//! Checks that the right lanes come to a shuffle, a vote or a barrier.

use super::{Machine, Step};
use crate::{
    alu::{LANES, Lanes},
    machine::{
        HazardKind,
        address::{
            Object, {self},
        },
        code::Source,
        flow,
        masks::each,
        warp::{Bypass, Path, State, Warp},
        watch::Names,
    },
    vector::lanes_where,
};

fn first_thread(names: Names, block: u32, warp: &Warp, lanes: u32) -> String {
    names.thread(block, warp.index * LANES + lanes.trailing_zeros() as usize)
}

impl Step<'_, '_> {
    /// Each caller must be in its own mask.
    #[inline(always)]
    pub(super) fn check_callers(&mut self, mask: u32) {
        let (members, pc) = (&self.warp.members, self.path.pc);
        let left_out = mask & lanes_where(|lane| members[lane] >> lane & 1 == 0);
        if left_out != 0 {
            let (who, own) = (self.first(left_out), members[left_out.trailing_zeros() as usize]);
            let call = &self.machine.program.code[pc as usize].mnemonic;
            let site = self.path.site(&self.machine.program.code);
            self.machine.watch.hazard(HazardKind::WarpMask, site, left_out.count_ones(), |names| {
                let (who, lane) = (names.who(who), left_out.trailing_zeros());
                format!(
                    "{who} ran `{call}` with the mask {own:#x}, which leaves out its lane {lane}"
                )
            });
        }
    }

    /// Notes lanes that store in code which lies beyond a place where others wait for them.
    /// A lane that merely ends is waited for by nobody; this one is at work and was expected.
    #[cold]
    pub(super) fn note_bypass(&mut self, addresses: &Lanes, from: &[Source], mask: u32) {
        let first = mask.trailing_zeros() as usize;
        if matches!(address::locate(addresses[first]).0, Object::Frame(_)) {
            return;
        }
        for index in 0..self.warp.paths.len() {
            let waiting = &self.warp.paths[index];
            let named = match waiting.state {
                State::Meeting(_) => {
                    each(waiting.mask).fold(0, |all, it| all | self.warp.members[it])
                }
                State::Barrier { .. } if self.machine.launch.needs_convergence() => u32::MAX,
                _ => continue,
            };
            let bypass =
                Bypass { waits_at: waiting.pc, lanes: named & mask, works_at: self.path.pc };
            let parting = waiting.trail().zip(self.path.trail()).find(|it| it.0 != it.1);
            let Some((call, store)) = parting.filter(|_| bypass.lanes != 0) else { continue };
            let code = &self.machine.program.code;
            let leads = self.machine.leads.entry((call, store));
            if *leads.or_insert_with(|| flow::leads_to(code, call as usize, store as usize))
                && !self.may_be_early_return(from, mask)
            {
                match self.warp.bypasses.iter_mut().find(|it| it.waits_at == bypass.waits_at) {
                    Some(known) => known.lanes |= bypass.lanes,
                    None => self.warp.bypasses.push(bypass),
                }
            }
        }
    }

    /// Optimised, `if (i >= n) { out[i] = 0; return; }` shares its store with the lanes that stay.
    fn may_be_early_return(&self, from: &[Source], mask: u32) -> bool {
        let is_uniform = |source: &Source| {
            let &Source::Register(register) = source else { return true };
            let lanes = &self.register(register).lanes;
            each(mask)
                .all(|lane| lanes[lane] as u32 == lanes[mask.trailing_zeros() as usize] as u32)
        };
        !self.machine.program.functions[self.path.frame().function as usize].is_debug
            && from.iter().all(is_uniform)
    }
}

/// Judges the paths that go on from a meeting or arrive at a barrier as one.
pub fn check_gathering(machine: &mut Machine, block: u32, warp: &mut Warp, paths: &[Path]) {
    let code = &machine.program.code;
    let call = |path: &Path| &code[path.pc as usize].mnemonic;
    if let [path, other, ..] = paths
        && machine.launch.needs_convergence()
    {
        let count = paths.iter().map(|it| it.mask.count_ones()).sum();
        let (path, other) =
            if path.site(code) < other.site(code) { (path, other) } else { (other, path) };
        machine.watch.hazard(HazardKind::DivergentBarrier, path.site(code), count, |names| {
            let [who, rival] = [path, other].map(|it| first_thread(names, block, warp, it.mask));
            format!(
                "{who} came to `{}` in one branch, and {rival} of its warp in another{}, \
                 which needs compute capability 7.0",
                call(path),
                names.at(other.site(code))
            )
        });
    }
    for path in paths {
        let known = warp.bypasses.iter().position(|it| it.waits_at == path.pc);
        let Some(bypass) = known.map(|it| warp.bypasses.swap_remove(it)) else { continue };
        let kind = match path.state {
            State::Meeting(_) => HazardKind::WarpMask,
            _ => HazardKind::DivergentBarrier,
        };
        let absent = bypass.lanes & !warp.alive;
        if absent != 0 {
            machine.watch.hazard(kind, path.site(code), path.mask.count_ones(), |names| {
                format!(
                    "{} waited at `{}` for {}, which went past it, stored a value{} and ended",
                    first_thread(names, block, warp, path.mask),
                    call(path),
                    first_thread(names, block, warp, absent),
                    names.at(bypass.works_at)
                )
            });
        }
    }
}

/// The `lanes` at `path` name lanes that wait somewhere else, or with another mask, for ever.
pub fn report_absence(machine: &mut Machine, block: u32, warp: &Warp, path: &Path, lanes: u32) {
    let members = warp.members[path.mask.trailing_zeros() as usize];
    let absent = 1_u32.unbounded_shl((members & warp.alive & !lanes).trailing_zeros());
    let Some(other) = warp.paths.iter().find(|it| it.mask & absent != 0) else { return };
    let code = &machine.program.code;
    let call = |path: &Path| &code[path.pc as usize].mnemonic;
    machine.watch.hazard(HazardKind::WarpMask, path.site(code), lanes.count_ones(), |names| {
        let how = match other.state {
            State::Meeting(_) => {
                format!(" with the mask {:#x}", warp.members[absent.trailing_zeros() as usize])
            }
            _ => String::new(),
        };
        format!(
            "{} waits at `{}` with the mask {members:#x}, but {} never comes: it waits at `{}`{}{how}",
            first_thread(names, block, warp, path.mask),
            call(path),
            first_thread(names, block, warp, absent),
            call(other),
            names.at(other.site(code))
        )
    });
}
