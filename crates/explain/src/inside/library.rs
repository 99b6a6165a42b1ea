//! Measures what two sets of kernels made, at the next point that their cells share.

use archsweep_compare::{
    element_types, likeness,
    records::{Bridge, Paired, SharedPoint},
    regroup,
};
use archsweep_model::{ElementType::*, *};

use super::{Inside, launch::Shown};

pub(super) const NEXT: &str =
    "Read the library's release notes, and give the program's outputs the tolerance that it needs.";
const NEXT_FOR_PRECISION: &str = "Look for a setting of precision, such as TF32. To accept it, give `kernels` a `tolerance` that covers this.";

/// Shares of a stretch's largest value: that of an `f32`'s last bits, and one that products of TF32
/// or `bf16` operands keep within.
const LAST_BITS: f64 = 1.0 / 32768.0;
const LEADING_BITS: f64 = 1.0 / 64.0;

#[derive(Clone, Copy, PartialEq)]
enum Apart {
    Not,
    InLastBits,
    /// By this share, with equal leading bits.
    InPrecision(f64),
    Far,
}

/// The memory at a shared point, on its two sides.
struct Measured {
    apart: Apart,
    is_within_tolerance: bool,
    /// Unless only a part of that memory was measured.
    gap: Option<Difference>,
}

/// `None` where inputs differed already, and the results are too far apart to show anything.
pub(super) fn at_shared_point(
    inside: &Inside,
    paired: &Paired,
    point: &SharedPoint,
    taken: &[Vec<Snapshot>],
) -> Option<Shown> {
    let is_from_equal = matches!(paired.bridge, Bridge::Differs(_));
    let why = "not every cell launches it, and the results differ by an unknown amount";
    // A kernel that the build made is held against its own PTX too. Nothing else can clear another.
    let unshown = if paired.kernel.is_own() { Shown::Nothing } else { Shown::Doubt };
    let unmeasured = is_from_equal.then(|| unshown(why.to_owned()));
    let Some(Measured { apart, is_within_tolerance, gap }) =
        measure(inside, point, taken, is_from_equal)
    else {
        return unmeasured;
    };
    if apart == Apart::Not {
        return Some(Shown::Same);
    }
    // Under other macros or flags, or by a variable that its own code reads, it is the program that picks other kernels.
    let cells = point.sides.map(|side| inside.records.sides[side].cell);
    let [a, b] = cells.map(|cell| &inside.results.plan.cells[cell as usize]);
    let is_picked_by_program =
        a.flags != b.flags || paired.kernel.is_own() && a.environment != b.environment;
    let cause = if is_picked_by_program { Cause::Unknown } else { Cause::Library };
    let within = match inside.checks.tolerance {
        None => (apart == Apart::InLastBits).then_some("in the last bits"),
        Some(_) => (apart != Apart::Far && is_within_tolerance).then_some("within the tolerance"),
    };
    if let Some(within) = within {
        let how = format!("other cells launch other kernels, whose results differ {within}");
        return Some(Shown::Rounding(Some(cause), how));
    }
    // An allocation may hold scratch space beside the result, which would agree in no bits.
    if !is_from_equal || cause == Cause::Unknown || apart == Apart::Far && !point.is_copy {
        return unmeasured;
    }
    let groups = cells.map(|it| vec![it]).into();
    let mut finding = regroup::bare(inside.results, inside.case, Symptom::Differs, groups);
    finding.groups[1].differences.extend(gap);
    let (results, next) = match apart {
        Apart::InPrecision(share) => (
            format!("results that agree in their leading bits only, to {share:.1e} of their size"),
            NEXT_FOR_PRECISION,
        ),
        _ => ("different results".to_owned(), NEXT),
    };
    let summary = format!(
        "The cells launch different kernels here, as where a library picks them. From equal memory they give {results}."
    );
    let explanation = Some(Explanation {
        summary: summary.clone(),
        next: vec![next.to_owned()],
        root: Some(summary),
        ..<_>::default()
    });
    let kernel = Some(paired.kernel.name.clone());
    Some(Shown::Findings(vec![Finding { cause, explanation, kernel, ..finding }]))
}

fn measure(
    inside: &Inside,
    point: &SharedPoint,
    taken: &[Vec<Snapshot>],
    is_from_equal: bool,
) -> Option<Measured> {
    let [ours, theirs] = point.sides.map(|side| {
        let snapshot = taken[side].iter().find(|it| it.of == point.launch)?;
        let buffer = snapshot.launch.as_ref()?.regions.get(point.range)?.buffer;
        let Init::Blob(array) = buffer.init else { return None };
        Some((buffer, array, snapshot.after.get(point.range).copied()))
    });
    let ((buffer, ours, our_after), (_, theirs, their_after)) =
        ours.zip(theirs).filter(|(a, b)| a.0.bytes() == b.0.bytes())?;
    let output = Some(Output { tolerance: inside.checks.tolerance, ..Output::default() });
    let (arrays, buffer) = (inside.arrays, Buffer { output, ..buffer });
    // Kernels that compute with no floats cannot round.
    let mut unshared = inside.records.kernels.iter().filter(|it| !inside.records.is_everywhere(it));
    let may_round = unshared.any(|it| it.kernel.code.iter().all(|it| !it.floats.is_empty()));
    let types = if may_round { &[F64, F32, F16, Bf16][..] } else { &[] };
    let floats = element_types::with_type(buffer, F32).filter(|_| may_round);
    let spread = |pair, before| {
        likeness::spread(arrays, floats?, pair, before).filter(|it| it.share <= LEADING_BITS)
    };
    let close = element_types::close_as(arrays, buffer, types, &[ours, theirs]);
    let (apart, typed) = match (close, spread((ours, theirs), None)) {
        _ if ours == theirs => (Apart::Not, None),
        (Some(typed), _) => (Apart::InLastBits, Some(typed)),
        (None, Some(it)) => (Apart::InPrecision(it.share), floats),
        (None, None) => (Apart::Far, element_types::with_type(buffer, U32)),
    };
    // A pool holds the library's scratch space too, which the shared kernel does not read. So if
    // what that kernel writes differs, it has read the results. That can show a loss, but never that
    // they are close: it may add them to far larger values.
    let afters = our_after
        .zip(their_after)
        .filter(|_| apart == Apart::Far && is_from_equal && !point.is_copy);
    let written = afters.and_then(|it| spread(it, Some(ours)));
    let is_loss = |it: &likeness::Spread| it.share > LAST_BITS && !it.is_within_tolerance;
    if let Some(written) = written.filter(is_loss) {
        let apart = Apart::InPrecision(written.share);
        return Some(Measured { apart, is_within_tolerance: false, gap: None });
    }
    let name = if point.is_copy { "the next copy to the host" } else { "the next kernel's memory" };
    let gap = likeness::distance(
        arrays,
        (name, typed.unwrap_or(buffer)),
        (theirs, ours),
        Basis::FirstGroup,
    )?;
    Some(Measured { apart, is_within_tolerance: gap.beyond_tolerance == 0, gap: Some(gap) })
}
