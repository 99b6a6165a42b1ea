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

/// The memory at a shared point, on its two sides.
struct Measured {
    gap: Difference,
    /// Whether floats differ in their last bits only.
    is_close: bool,
    /// Whether they agree in their leading bits.
    is_coarse: bool,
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
    let Some(Measured { gap, is_close, is_coarse }) = measure(inside, point, taken) else {
        return unmeasured;
    };
    if gap.digest == gap.basis_digest {
        return Some(Shown::Same);
    }
    // Under other macros or flags, or by a variable that its own code reads, it is the program that picks other kernels.
    let cells = point.sides.map(|side| inside.records.sides[side].cell);
    let [a, b] = cells.map(|cell| &inside.results.plan.cells[cell as usize]);
    let is_picked_by_program =
        a.flags != b.flags || paired.kernel.is_own() && a.environment != b.environment;
    let cause = if is_picked_by_program { Cause::Unknown } else { Cause::Library };
    let within = match inside.checks.tolerance {
        None => is_close.then_some("in the last bits"),
        Some(_) => {
            ((is_close || is_coarse) && gap.beyond_tolerance == 0).then_some("within the tolerance")
        }
    };
    if let Some(within) = within {
        let how = format!("other cells launch other kernels, whose results differ {within}");
        return Some(Shown::Rounding(Some(cause), how));
    }
    // An allocation may hold scratch space beside the result, which would agree in no bits.
    if !is_from_equal || cause == Cause::Unknown || !(point.is_copy || is_coarse) {
        return unmeasured;
    }
    let groups = cells.map(|it| vec![it]).into();
    let mut finding = regroup::bare(inside.results, inside.case, Symptom::Differs, groups);
    finding.groups[1].differences.push(gap);
    let (results, next) = match is_coarse && !is_close {
        true => ("results that agree in their leading bits only", NEXT_FOR_PRECISION),
        false => ("different results", NEXT),
    };
    let summary = format!(
        "The cells launch different kernels here, as where a library picks them. From equal inputs they give {results}."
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

fn measure(inside: &Inside, point: &SharedPoint, taken: &[Vec<Snapshot>]) -> Option<Measured> {
    let [ours, theirs] = point.sides.map(|side| {
        let snapshot = taken[side].iter().find(|it| it.of == point.launch)?;
        let buffer = snapshot.launch.as_ref()?.regions.get(point.range)?.buffer;
        let Init::Blob(array) = buffer.init else { return None };
        Some((buffer, array))
    });
    let ((buffer, ours), (_, theirs)) =
        ours.zip(theirs).filter(|(a, b)| a.0.bytes() == b.0.bytes())?;
    let arrays = inside.arrays;
    let close = element_types::close_as(arrays, buffer, &[F64, F32, F16, Bf16], &[ours, theirs]);
    let coarse = element_types::with_type(buffer, F32)
        .filter(|&it| likeness::agree_in_leading_bits(arrays, it, (ours, theirs)));
    let typed = close.or(coarse).or(element_types::with_type(buffer, U32)).unwrap_or(buffer);
    let output = Some(Output { tolerance: inside.checks.tolerance, ..Output::default() });
    let name = if point.is_copy { "the next copy to the host" } else { "the next kernel's memory" };
    let subject = (name, Buffer { output, ..typed });
    let gap = likeness::distance(arrays, subject, (theirs, ours), Basis::FirstGroup)?;
    Some(Measured { gap, is_close: close.is_some(), is_coarse: coarse.is_some() })
}
