//! Causes that change how floats are rounded: contraction and fast math.

use archsweep_model::{Cause, Digest};

use crate::{
    claim::{Claim, Notes},
    comparer::{Comparer, OutputComparer},
    envelope,
    flags::{
        FAST_MATH_PARTS, {self},
    },
    hazards,
    setup::Change,
    trials::{
        Observation, Wait, {self},
    },
};

const FLOATS: [&str; 7] = ["f32", "f64", "f16", "bf16", "f16x2", "bf16x2", "f32x2"];
/// How far a difference may exceed the one that rounding products another way makes.
const NOISE_FACTOR: f64 = 16.0;

pub(super) enum Unfused<'a> {
    Explains(Box<Claim<'a>>),
    /// Both ends without contraction, which still differ.
    Differ(Box<[Observation<'a>; 2]>),
    NoHelp,
}

/// Turns contraction off at both ends.
pub(super) fn contraction<'a>(
    comparer: &OutputComparer<'a>,
    ends: &[Observation<'a>; 2],
    references: &[Observation<'a>; 2],
    notes: &mut Notes,
) -> Wait<Unfused<'a>> {
    let (trials, [a, b]) = (comparer.trials, ends);
    let setups = ends.each_ref().map(|end| end.setup.unfused());
    let is_off = |side: usize| {
        flags::only(&setups[side].build.flags, &ends[side].setup.build.flags).is_empty()
    };
    if ends.iter().all(|end| trials.ptx_has(end, &FLOATS) == Some(false)) {
        notes.rule_out(&[Cause::Contraction]);
        return Ok(Unfused::NoHelp);
    }
    if !ends.iter().all(|it| it.setup.takes_flags()) || (is_off(0) && is_off(1)) {
        return Ok(Unfused::NoHelp);
    }
    let plain = trials::both([0, 1].map(|side| {
        if is_off(side) { Ok(ends[side].clone()) } else { trials.run(&setups[side]) }
    }))?;
    let remedy =
        flags::against_contraction(&[&a.setup.build.flags[..], &b.setup.build.flags].concat())
            .join(" ");
    notes.add(
        &[&plain[0], &plain[1]],
        format!("both with {remedy}"),
        comparer.tell(&plain[0], &plain[1]),
    );
    if comparer.differ(&plain[0], &plain[1]) {
        notes.rule_out(&[Cause::Contraction]);
        return Ok(Unfused::Differ(Box::new(plain)));
    }
    if !comparer.agree(&plain[0], &plain[1]) {
        notes.lack(format!("Make the case run with {remedy}, to test for contraction."));
        return Ok(Unfused::NoHelp);
    }
    // Turning contraction off also hides races and miscompiles, by changing the code around them.
    let is_in_ptx = (0..2).all(|side| {
        hazards::is_clean(&references[side]) && comparer.agree(&ends[side], &references[side])
    });
    if !(comparer.are_close(a, b)
        || is_in_ptx
        || is_within_noise(comparer, ends, &plain[0], notes)?
        || envelope::allows_all(comparer, &[a, b])?)
    {
        notes.add(&[], "the size of the difference", "more than rounding accounts for");
        return Ok(Unfused::NoHelp);
    }
    let mut claim =
        fused(&Change::between(&a.setup, &b.setup), notes).or_tolerate(comparer.are_close(a, b));
    claim.workaround = Some(format!("With {remedy} these builds agree."));
    Ok(Unfused::Explains(Box::new(claim)))
}

pub(super) fn fused<'a>(change: &Change, notes: &Notes) -> Claim<'a> {
    let what = format!("{} alters which products are fused into sums", change.text());
    let summary =
        format!("{what}; a fused product is rounded once less, and both results are valid.");
    let next = "Fix the rounding in the source with fmaf() or __fmul_rn().";
    Claim { root: Some(what), ..Claim::new(Cause::Contraction, notes, summary).then(next) }
}

/// Cancellation and iteration magnify rounding without bound. Rounding each product towards zero
/// shows by how much they do in this kernel, on these inputs.
fn is_within_noise<'a>(
    comparer: &OutputComparer<'a>,
    [a, b]: &[Observation<'a>; 2],
    plain: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<bool> {
    // Where few products count, one direction may round each as it was rounded anyway.
    let noise = match shaken(comparer, plain, ("rz", "towards zero"), notes)? {
        Some(shaken) if comparer.agree(&shaken, plain) => {
            self::shaken(comparer, plain, ("rp", "upwards"), notes)?
        }
        shaken => shaken,
    };
    let Some((seen, noise)) = comparer.gap(a, b).zip(noise.and_then(|it| comparer.gap(&it, plain)))
    else {
        return Ok(false);
    };
    Ok(seen.max_abs <= NOISE_FACTOR * noise.max_abs
        && seen.differing as f64 <= NOISE_FACTOR * noise.differing as f64
        && (seen.nan + seen.infinity == 0 || noise.nan + noise.infinity > 0))
}

/// `plain` with each product rounded in this mode. `None` if it has no products.
fn shaken<'a>(
    comparer: &OutputComparer<'a>,
    plain: &Observation<'a>,
    (mode, direction): (&str, &str),
    notes: &mut Notes,
) -> Wait<Option<Observation<'a>>> {
    let trials = comparer.trials;
    let texts: Option<Vec<_>> = plain.ptx().iter().map(|&it| trials.text(it)).collect();
    let (Some(texts), Some(artifact)) = (texts, plain.kernel()) else { return Ok(None) };
    let rounded = |text: &String| {
        let module = archsweep_ptx::parse(text).unwrap_or_default();
        let products = module.instructions().filter_map(|it| {
            let plain = it.mnemonic.join(".").replacen("mul.rn.", "mul.", 1);
            let rest =
                plain.strip_prefix("mul.").filter(|it| ["f32", "f64", "ftz.f32"].contains(it))?;
            Some((it.mnemonic_span.clone(), format!("mul.{mode}.{rest}")))
        });
        archsweep_ptx::rewrite(text, products)
    };
    let files = Vec::from_iter(texts.iter().map(rounded));
    if files == texts {
        return Ok(None);
    }
    let modules = Vec::from_iter(files.iter().map(|text| Digest::of(text.as_bytes())));
    let setup = plain.setup.with_ptx(artifact, &modules).changed(|it| it.files = files);
    let by_driver = setup.changed(|it| (it.build.compiler, it.build.arch) = (None, None));
    let mut shaken = trials.run(&by_driver)?;
    if comparer.value(&shaken).is_none() {
        notes.used(&[&shaken]);
        shaken = trials.run(&by_driver.on_reference())?;
    }
    notes.add(
        &[&shaken],
        format!("each product rounded {direction}"),
        comparer.tell(&shaken, plain),
    );
    Ok(Some(shaken))
}

/// For ends that differ in one flag of fast math.
pub(super) fn fast_math<'a>(
    comparer: &OutputComparer<'a>,
    ends: &[Observation<'a>; 2],
    notes: &mut Notes,
) -> Wait<Claim<'a>> {
    let change = Change::between(&ends[0].setup, &ends[1].setup);
    let whole =
        change.flags.iter().position(|it| it.iter().any(|flag| flag.name == "use_fast_math"));
    let mut parts = Vec::new();
    if let Some(side) = whole {
        let (fast, plain) = (&ends[side], &ends[1 - side]);
        let sets = FAST_MATH_PARTS.iter().map(std::slice::from_ref).chain([&FAST_MATH_PARTS[..]]);
        let runs =
            trials::all(sets.map(|flags| comparer.trials.run(&plain.setup.with_flags(flags))))?;
        for (flag, run) in FAST_MATH_PARTS.into_iter().zip(&runs) {
            notes.add(&[run], format!("{flag} alone"), comparer.tell(run, plain));
            parts.extend(
                comparer.differ(run, plain).then(|| format!("{} ({flag})", effect(&flag[1..]))),
            );
        }
        let all = &runs[FAST_MATH_PARTS.len()];
        notes.add(&[all], "those three against --use_fast_math", comparer.tell(all, fast));
        parts.extend(
            comparer.differ(all, fast).then(|| "approximate functions such as __sinf".to_owned()),
        );
    } else {
        parts.extend(change.flags.iter().flatten().take(1).map(|it| effect(&it.name).to_owned()));
    }
    let through =
        if parts.is_empty() { "" } else { ", through " }.to_owned() + &parts.join(" and ");
    let what = format!("{} trades accuracy for speed", change.text());
    let claim = Claim::new(Cause::FastMath, notes, format!("{what}{through}."));
    let [from, to] = change.names();
    let claim = claim.then(format!("Choose between {to} and {from} for every build."));
    Ok(Claim { root: Some(what), ..claim.or_tolerate(comparer.are_close(&ends[0], &ends[1])) })
}

fn effect(flag: &str) -> &'static str {
    match flag.split('=').next() {
        Some("ftz") => "subnormals flushed to zero",
        Some("prec-div") => "approximate division",
        Some("prec-sqrt") => "approximate square roots",
        _ => "approximate arithmetic",
    }
}
