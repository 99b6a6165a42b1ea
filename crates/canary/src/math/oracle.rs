//! Right answers for the functions that `pxfm` lacks.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use pxfm::{f_erfc, f_erfcinv, f_erfcx, f_exp, f_y0, f_y1};
use rustc_apfloat::{Float, ieee::Quad};

use crate::real::{from_quad, quad};

/// What `FRAC_1_SQRT_2` lacks of the true value.
const FRAC_1_SQRT_2_REST: f64 = -4.833646656726457e-17;

fn length(terms: &[f64]) -> Quad {
    if terms.iter().any(|it| it.is_infinite()) {
        return Quad::INFINITY;
    }
    let squares =
        terms.iter().map(|&it| quad(it)).fold(Quad::ZERO, |sum, it| it.mul_add(it, sum).value);
    if !squares.is_finite_non_zero() {
        return squares;
    }
    // One step of Newton's method doubles the digits of an `f64` root.
    let half_exponent = squares.ilogb() / 2;
    let guess = quad(from_quad(squares.scalbn(-2 * half_exponent)).sqrt()).scalbn(half_exponent);
    (guess + (squares / guess).value).value.scalbn(-1)
}

pub(super) fn norm(terms: &[f64]) -> f64 {
    from_quad(length(terms))
}

pub(super) fn rnorm(terms: &[f64]) -> f64 {
    from_quad((quad(1.0) / length(terms)).value)
}

/// `pxfm` gives NaN for results and for arguments near the largest numbers. There the first term of
/// the series is enough.
pub(super) fn erfcx(x: f64) -> f64 {
    match x {
        ..-26.63 => f64::INFINITY,
        ..-26.0 => {
            let power = f_exp(x * x);
            2.0 * power.mul_add(x.mul_add(x, -(x * x)), power)
        }
        1e300.. => FRAC_2_SQRT_PI / 2.0 / x,
        _ => f_erfcx(x),
    }
}

pub(super) fn normcdf(x: f64) -> f64 {
    let scaled = -x * FRAC_1_SQRT_2;
    if x.abs() > 40.0 {
        return f_erfc(scaled) / 2.0;
    }
    // In the tail `erfc` magnifies the rounding of its argument, so that is taken back to first order.
    let lost = (-x).mul_add(FRAC_1_SQRT_2, -scaled) - x * FRAC_1_SQRT_2_REST;
    (f_erfc(scaled) - lost * FRAC_2_SQRT_PI * f_exp(-scaled * scaled)) / 2.0
}

pub(super) fn normcdfinv(p: f64) -> f64 {
    let root = -f_erfcinv(2.0 * p);
    if root.is_finite() { root.mul_add(SQRT_2, root * 2.0 * FRAC_1_SQRT_2_REST) } else { root }
}

/// By Miller's downward recurrence, for `x` from 64 to 256.
pub(super) fn jn(order: u32, x: f64) -> f64 {
    let (mut above, mut here, mut wanted, mut evens) = (0.0, 1e-280, 0.0, 0.0);
    for k in (1..=340).rev() {
        if k == order {
            wanted = here;
        }
        if k % 2 == 0 {
            evens += here;
        }
        (above, here) = (here, 2.0 * f64::from(k) / x * here - above);
    }
    wanted / (here + 2.0 * evens)
}

/// By the upward recurrence, which is stable for these.
pub(super) fn yn(order: u32, x: f64) -> f64 {
    let step = |(below, here), k| (here, 2.0 * f64::from(k) / x * here - below);
    (1..order).fold((f_y0(x), f_y1(x)), step).1
}

/// IEEE 754's, whose quotient is rounded to even. Each step is exact.
pub(super) fn remainder(x: f64, y: f64) -> f64 {
    let divisor = y.abs();
    let mut rest = x.abs() % (2.0 * divisor);
    if 2.0 * rest > divisor {
        rest -= divisor;
        if 2.0 * rest >= divisor {
            rest -= divisor;
        }
    }
    if x.is_sign_negative() { -rest } else { rest }
}

#[test]
fn they_give_what_mpmath_gives_with_200_bits() {
    let is_near = |ours: f64, right: f64| ours.to_bits().abs_diff(right.to_bits()) <= 1;
    assert!(is_near(normcdf(-30.0), 4.906713927148187e-198));
    assert!(is_near(erfcx(f64::MAX), 3.138408733985445e-309));
    assert!(is_near(normcdfinv(0.001), -3.0902323061678136));
    assert!((jn(128, 130.0) - 0.11844314247766063).abs() < 1e-14);
    assert!((yn(5, 9.0) - 0.28511777841103764).abs() < 1e-14);
    assert_eq!(
        [norm(&[1.0, 1.0]), norm(&[f64::MAX, 1.0]), rnorm(&[3.0, 4.0])],
        [SQRT_2, f64::MAX, 0.2]
    );
    assert_eq!([remainder(5.0, 2.0), remainder(7.0, 2.0), remainder(-7.5, 2.0)], [1.0, -1.0, 0.5]);
}
