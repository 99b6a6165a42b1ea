//! What variation between repeats can do by chance. A handful of repeats says little, and among
//! many cells and elements some will look stable, or apart, by luck alone.

/// How often, for one output, normally distributed noise may be taken for a shift.
const FALSE_SHIFT: f64 = 1e-4;

/// How many times the widest range within a cell the gap between two cells must be, when `trials`
/// gaps are looked at and the range rests on `freedom` degrees of freedom.
///
/// Student's t has a tail of about `(1 + t²/ν)^(-ν/2)`. The gap is less than the difference of the
/// means, and the widest range about two standard deviations or more, which gives the 0.4.
pub(super) fn margin(freedom: f64, trials: f64) -> f64 {
    let freedom = freedom.max(1.0);
    0.4 * (freedom * ((trials.max(1.0) / FALSE_SHIFT).powf(2.0 / freedom) - 1.0)).sqrt()
}

/// For each element seen to flicker, how many more are likely to hold still within every cell and
/// yet differ between cells. The worst odds are a fair coin, and a value as rare as one cell.
pub(super) fn still_elements(executions: f64, repeats: f64) -> f64 {
    let fair_coin = 1.4 * (-executions * (repeats - 1.0)).exp2();
    let rare_value = 2.0 * (-repeats).exp() * executions.powf(1.0 - repeats);
    fair_coin.max(rare_value)
}

/// For each cell seen to vary, how many more are likely to hold still on something other than the
/// commonest result. The worst odds are a fair coin, which is unlikely if no varying cell
/// gives the same array twice.
pub(super) fn still_cells(repeats: f64, repeats_itself: bool) -> f64 {
    let fair_coin = 1.0 / (repeats.max(2.0).exp2() - 2.0);
    if repeats_itself { fair_coin } else { fair_coin / 4.0 }
}

/// Whether a count is well above what chance would give.
pub(super) fn exceeds(count: f64, by_chance: f64) -> bool {
    count > 1.5 * by_chance + 3.0 * by_chance.sqrt()
}
