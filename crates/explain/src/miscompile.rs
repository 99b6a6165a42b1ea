//! A GPU that contradicts every result that its own PTX allows, and where the fault lies.

use archsweep_model::{Arch, Axis, Cause, CompilerId, Release};

use crate::{
    claim::{Claim, Notes},
    comparer::{Comparer, OutputComparer},
    envelope::{self, Envelope},
    hazards,
    setup::{Setup, UNOPTIMISED},
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

const DOUBT: &str = "The GPU does not give what the PTX says. That may be a miscompile, or";

/// `None` unless this class of GPU can be brought to give a right result. That keeps a faulty
/// GPU, or a fault in the reference executor, from passing for a compiler's.
pub(super) fn judge<'a>(
    comparer: &OutputComparer<'a>,
    bad: &Observation<'a>,
    reference: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Option<Claim<'a>>> {
    if !bad.setup.is_gpu() {
        return Ok(None);
    }
    // The result is still not what the PTX gives, so the finding stays.
    let unless_fenced = |claim, notes: &Notes| {
        let mut texts = bad.ptx().iter().filter_map(|&it| comparer.trials.text(it));
        match texts.any(|it| needs_unchecked_fences(&it)) {
            true => {
                Claim::unknown(notes, format!("{DOUBT} a missing fence, which is not checked."))
                    .then("Check the fences and waits around `wgmma` and bulk copies by hand.")
            }
            false => claim,
        }
    };
    if hazards::is_binding(reference) {
        let claim = against_exact(comparer, bad, reference, notes)?;
        return Ok(claim.map(|it| unless_fenced(it, notes)));
    }
    // A whole run has only the hazards that reach the difference. The check's sample may have any.
    let watched = if reference.outcome.is_watched() { reference } else { bad };
    if watched.outcome.all_hazards().chain(hazards::grave(reference)).any(|it| it.kind.is_finding())
    {
        return Ok(None);
    }
    let Some(calm) = envelope::control(comparer, bad, notes)? else { return Ok(None) };
    if Envelope::of(comparer.trials, bad, &[&calm])?.result().is_some_and(|it| it.may_race) {
        let summary = format!(
            "{DOUBT} a race between distant blocks: it reads and writes one buffer, and was judged in part."
        );
        return Ok(Some(
            Claim::unknown(notes, summary).then("Run a smaller launch, which is judged whole."),
        ));
    }
    // Another toolkit writes other PTX, which has an envelope of its own.
    let is_right = |seen: &Observation<'a>| match comparer.value(seen) {
        None => Ok(None),
        array if array == comparer.value(&calm) => Ok(Some(true)),
        array if array == comparer.value(bad) => Ok(Some(false)),
        Some(_) => {
            let envelope = Envelope::of(comparer.trials, seen, &[bad, &calm])?;
            let shows_fault = envelope.holds(comparer, bad) == Some(false);
            Ok(envelope.holds(comparer, seen).filter(|&it| !it || shows_fault))
        }
    };
    let mut claim = locate(comparer, bad, (&is_right, true), notes)?;
    claim.right = comparer.value(&calm);
    claim.code = Some([calm.clone(), bad.clone()]);
    Ok(Some(unless_fenced(claim, notes)))
}

/// The executor does not see a missing fence of the asynchronous proxy, so it cannot clear such code.
fn needs_unchecked_fences(ptx: &str) -> bool {
    archsweep_ptx::parse(ptx).is_ok_and(|it| it.uses_async_proxy())
}

fn against_exact<'a>(
    comparer: &OutputComparer<'a>,
    bad: &Observation<'a>,
    reference: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Option<Claim<'a>>> {
    let trials = comparer.trials;
    let has_failed = comparer.arrays(bad).is_empty() && bad.outcome.status.is_failure();
    if !(has_failed || comparer.differ(bad, reference)) {
        return Ok(None);
    }
    let is_right = |seen: &Observation| comparer.agree(seen, reference);
    let calm = trials.run(&bad.setup.unoptimised())?;
    let experiment = format!("{} with -Xptxas=-O0", trials.name(&bad.setup));
    notes.add(&[&calm], experiment, tell(comparer, &calm, Some(is_right(&calm))));
    let has_right_array = |cell: &&u32| {
        let output = trials.results.cells[**cell as usize].outcome.outputs.get(comparer.index);
        output.is_some_and(|it| it.digests == comparer.arrays(reference))
    };
    let mut planned =
        trials.cells.iter().filter(has_right_array).filter_map(|&cell| trials.cell(cell));
    let is_known_twinned = notes.ruled_out.contains(&Cause::Device);
    let witness = planned
        .find(|it| it.setup.class == bad.setup.class || (is_known_twinned && it.setup.is_gpu()));
    if !is_right(&calm) && witness.is_none() && !comparer.is_as_expected(reference) {
        notes.lack("Run it on another GPU, or with another toolkit: nothing on this GPU gives the reference result.");
        return Ok(None);
    }

    let judge = |seen: &Observation<'a>| Ok(Some(is_right(seen)));
    let mut claim = locate(comparer, bad, (&judge, is_right(&calm)), notes)?;
    claim.right = comparer.value(reference);
    let good = witness
        .filter(|it| it.setup.build.flags == bad.setup.build.flags)
        .or(is_right(&calm).then_some(calm));
    claim.code = good.map(|good| [good, bad.clone()]);
    Ok(Some(claim))
}

fn tell(comparer: &OutputComparer, seen: &Observation, is_right: Option<bool>) -> String {
    match (comparer.value(seen), is_right) {
        (None, _) => comparer.tell(seen, seen),
        (_, Some(true)) => "right".to_owned(),
        (_, Some(false)) => "wrong".to_owned(),
        (_, None) => "neither right nor wrong for certain".to_owned(),
    }
}

/// Whether a run's result is right, if that can be said.
type IsRight<'r, 'a> = dyn Fn(&Observation<'a>) -> Wait<Option<bool>> + 'r;

/// The claim, with the toolkits and back ends that have the fault.
fn locate<'a>(
    comparer: &OutputComparer<'a>,
    bad: &Observation<'a>,
    (is_right, is_right_unoptimised): (&IsRight<'_, 'a>, bool),
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let trials = comparer.trials;
    let (mut toolkits, mut others) = (Notes::default(), Notes::default());
    let span = if bad.setup.is_jit() {
        Ok([None, None])
    } else {
        let judge = |setup: &Setup| {
            let seen = trials.run(setup)?;
            let verdict = is_right(&seen)?.filter(|_| seen.was_tried() && seen.artifact.is_some());
            Ok((verdict, tell(comparer, &seen, verdict), seen))
        };
        bisect(trials, &bad.setup, &judge, &mut toolkits)
    };
    let elsewhere = other_back_ends(trials, bad).into_iter().map(|(how, setup)| {
        let seen = trials.run(&setup)?;
        let verdict = is_right(&seen)?;
        // An older back end refuses newer PTX.
        if comparer.value(&seen).is_some() {
            others.add(&[], format!("its PTX through {how}"), tell(comparer, &seen, verdict));
        }
        others.used(&[&seen]);
        Ok((seen, verdict))
    });
    let (elsewhere, span) = (trials::all(elsewhere)?, span?);
    for more in [others, toolkits] {
        notes.evidence.extend(more.evidence);
        notes.trials.extend(more.trials);
    }

    let back_end = bad.setup.back_end();
    let summary = format!(
        "The machine code from {back_end} does not compute what its PTX says{}.",
        tell_span(&span)
    );
    let mut claim = Claim::new(Cause::Miscompile, notes, summary)
        .then("Report it to NVIDIA: `archsweep repro` writes the reproducer and the text.");
    let cubin = elsewhere.iter().find(|it| bad.setup.is_jit() && it.1 == Some(true));
    let remedies = [
        span.iter().rev().flatten().next().map(|it| format!("a cubin from CUDA {}", it.good)),
        cubin.map(|it| format!("a cubin from {}", it.0.setup.back_end())),
        is_right_unoptimised.then(|| UNOPTIMISED.to_owned()),
    ];
    let remedies = Vec::from_iter(remedies.into_iter().flatten());
    claim.workaround = (!remedies.is_empty())
        .then(|| format!("The result is right with {}.", remedies.join(", or with ")));
    claim.axes = Axis::ALL.to_vec();
    claim.wrong = comparer.value(bad);
    Ok(claim)
}

/// The same PTX by the other way to machine code, and through the oldest and newest other `ptxas`.
fn other_back_ends(trials: &CaseTrials, bad: &Observation) -> Vec<(String, Setup)> {
    let (Some(arch), Some(class), Some(artifact)) =
        (bad.setup.build.arch, &bad.setup.class, bad.kernel())
    else {
        return Vec::new();
    };
    let real = Arch::real(class.compute_capability);
    let from_ptx = bad.setup.with_ptx(artifact, &artifact.ptx).with_arch(Some(real));
    let mut offers = Vec::from_iter(
        trials
            .resources
            .compilers
            .iter()
            .filter(|it| it.assembles_ptx && trials::targets(it, &from_ptx)),
    );
    offers.retain(|it| bad.setup.is_jit() || Some(it.id.release) != bad.setup.release());
    offers.sort_by_key(|it| &it.id);
    let mut ends = Vec::from_iter(offers.first().into_iter().chain(offers.last()));
    ends.dedup_by_key(|it| it.id.release);
    let mut setups = Vec::from_iter(ends.iter().map(|it| from_ptx.with_compiler(&it.id)));
    if !bad.setup.is_jit() {
        setups.push(bad.setup.with_arch(Some(arch.to_virtual())));
    } else if arch.capability == class.compute_capability {
        setups.retain(|it| it.release() != bad.setup.release());
        setups.push(bad.setup.with_arch(Some(real)));
    }
    setups.into_iter().map(|setup| (setup.back_end(), setup)).collect()
}

/// Two neighbours among the toolkits on offer.
pub(super) struct Boundary {
    pub good: Release,
    pub bad: Release,
}

/// Whether a setup is good, if that can be said; the words for it; and the run.
pub(super) type Judge<'j, 'a> =
    dyn Fn(&Setup) -> Wait<(Option<bool>, String, Observation<'a>)> + 'j;

/// Where the fault came in, and where it went.
pub(super) fn bisect<'a>(
    trials: &CaseTrials<'a>,
    bad: &Setup,
    judge: &Judge<'_, 'a>,
    notes: &mut Notes,
) -> Wait<[Option<Boundary>; 2]> {
    let Some(own) = bad.release() else { return Ok([None, None]) };
    let offered = trials.compilers_for(bad).into_iter();
    let older = offered.clone().filter(|it| it.release < own).rev().collect();
    let newer = offered.filter(|it| it.release > own).collect();
    trials::both([older, newer].map(|mut outwards: Vec<&CompilerId>| {
        let (mut nearest_good, mut farthest_bad) = (None, own);
        while !outwards.is_empty() {
            // Planned cells cost nothing. After them, the far end says whether there is a boundary.
            let free =
                outwards.iter().position(|it| trials.known(&bad.with_compiler(it)).is_some());
            let at = free.unwrap_or(if nearest_good.is_some() {
                outwards.len() / 2
            } else {
                outwards.len() - 1
            });
            let release = outwards[at].release;
            let (is_good, observed, seen) = judge(&bad.with_compiler(outwards[at]))?;
            notes.add(&[&seen], format!("the same with CUDA {release}"), observed);
            match is_good {
                Some(true) => (nearest_good, _) = (Some(release), outwards.split_off(at)),
                Some(false) => (farthest_bad, outwards) = (release, outwards.split_off(at + 1)),
                None => drop(outwards.remove(at)),
            }
        }
        Ok(nearest_good.map(|good| Boundary { good, bad: farthest_bad }))
    }))
}

pub(super) fn tell_span(span: &[Option<Boundary>; 2]) -> String {
    let [came, went] = span.each_ref().map(Option::as_ref);
    let came = came.map(|it| format!("first bad in CUDA {} ({} is good)", it.bad, it.good));
    let went = went.map(|it| format!("fixed in CUDA {}", it.good));
    let parts = Vec::from_iter(came.into_iter().chain(went));
    if parts.is_empty() {
        String::new()
    } else {
        format!("; of the toolkits on offer it is {}", parts.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_instructions_of_the_asynchronous_proxy_need_unchecked_fences() {
        let needs = |body: &str| {
            let ptx = format!(
                ".version 8.0\n.target sm_90a\n.visible .entry wgmma_test()\n{{\n{body}\nret;\n}}\n"
            );
            super::needs_unchecked_fences(&ptx)
        };
        assert!(needs("wgmma.commit_group.sync.aligned;"));
        assert!(needs("cp.async.bulk.commit_group;"));
        assert!(!needs("cp.async.commit_group;"));
    }
}
