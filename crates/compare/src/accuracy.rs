//! Notes on an output whose arrays all lie within the tolerance of the expected output.
//!
//! Being a little off is what a tolerance is for. The news is that cells are off in different
//! ways, so a change is told apart from an error that every cell shares.

use std::collections::HashMap;

use archsweep_model::{Basis, Difference, Digest, Note, NoteKind, Tolerance};

use crate::{
    axes,
    lockstep::Unreadable,
    measure::Subject,
    notes::{
        note, {self},
    },
    scope::Scope,
    variant::{
        Variant, {self},
    },
};

const MOST_GROUPS: usize = 4;

/// `errors` are the distances of all arrays from the expected output, if they were held against it.
pub(super) fn notes(
    scope: &Scope,
    subject: &Subject,
    variants: &[Variant],
    errors: Option<&HashMap<Digest, Difference>>,
) -> Result<Vec<Note>, Unreadable> {
    let digests = variant::digests(variants);
    let pairs = Vec::from_iter(digests.iter().map(|&digest| (digest, digests[0])));
    let changes = subject.measure(&pairs, Basis::FirstGroup, None)?;
    let tolerance = subject.buffer.output.and_then(|it| it.tolerance).unwrap_or_default();
    let mut told = Vec::from_iter(notes::nan_payloads(scope, subject, &changes));

    let changed = changes.iter().map(|it| it.differing).max().unwrap_or(0);
    if changed > 0 {
        let share = share(changed, subject.buffer.count);
        let sides = sides(scope, variants, &|variant| {
            errors.map(|errors| largest(variant.digests.iter().map(|it| &errors[it]), tolerance))
        });
        let text = match errors {
            Some(_) => format!(
                "changed in {share} of values and stays within its bound of {} ({sides})",
                bound(tolerance)
            ),
            None => {
                let step = largest(changes.iter(), tolerance);
                format!("changed in {share} of values, by up to {step} ({sides})")
            }
        };
        told.push(note(scope, subject, NoteKind::WithinTolerance, text));
    } else if let Some(errors) = errors.filter(|it| it.values().any(|it| it.differing > 0)) {
        let (error, bound) = (largest(errors.values(), tolerance), bound(tolerance));
        let text = format!("is off by up to {error}, within its bound of {bound}");
        told.push(note(scope, subject, NoteKind::Accuracy, text));
    }
    Ok(told)
}

/// Where the output changes, with the error on each side.
fn sides(
    scope: &Scope,
    variants: &[Variant],
    error: &dyn Fn(&Variant) -> Option<String>,
) -> String {
    if !variants.iter().all(Variant::is_stable) {
        return "between repeats".to_owned();
    }
    let groups = Vec::from_iter(variants.iter().map(|it| it.cells.clone()));
    let conditions = axes::between(scope, &groups).conditions;
    let side = |(when, variant): (String, &Variant)| match error(variant) {
        Some(error) => format!("{when}: off by {error}"),
        None => when,
    };
    let mut sides =
        Vec::from_iter(conditions.into_iter().zip(variants).take(MOST_GROUPS).map(side));
    if variants.len() > MOST_GROUPS {
        sides.push(format!("{} more groups", variants.len() - MOST_GROUPS));
    }
    sides.join("; ")
}

fn share(part: u64, whole: u64) -> String {
    let percent = 100.0 * part as f64 / whole as f64;
    match percent {
        ..0.1 => "under 0.1%".to_owned(),
        ..1.0 => format!("{percent:.1}%"),
        _ => format!("{}%", percent.floor()),
    }
}

/// In the unit of the tolerance: near a zero, a tiny absolute error is millions of ULP.
fn largest<'a>(differences: impl Iterator<Item = &'a Difference>, tolerance: Tolerance) -> String {
    let (ulp, abs, rel) = differences.fold((0, 0.0, 0.0), |(ulp, abs, rel), it| {
        (it.max_ulp.max(ulp), it.max_abs.max(abs), it.max_rel.max(rel))
    });
    match tolerance {
        _ if tolerance.ulp.is_some_and(|bound| ulp <= bound) => format!("{ulp} ULP"),
        Tolerance { rel: Some(bound), .. } if rel <= bound => format!("{rel:.1e} relative"),
        Tolerance { abs: Some(_), .. } => format!("{abs:.1e}"),
        Tolerance { ulp: None, rel: Some(_), .. } => format!("{rel:.1e} relative"),
        _ => format!("{ulp} ULP"),
    }
}

fn bound(Tolerance { ulp, abs, rel }: Tolerance) -> String {
    let parts = [
        ulp.map(|it| format!("{it} ULP")),
        abs.map(|it| format!("{it:.1e}")),
        rel.map(|it| format!("{it:.1e} relative")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" or ")
}

/// How far apart two arrays can lie that are both within `tolerance` of a third.
pub(super) fn either_side(tolerance: Tolerance) -> Tolerance {
    Tolerance {
        ulp: tolerance.ulp.map(|it| it.saturating_mul(2)),
        abs: tolerance.abs.map(|it| it * 2.0),
        rel: tolerance.rel.map(|it| it * 2.0),
    }
}
