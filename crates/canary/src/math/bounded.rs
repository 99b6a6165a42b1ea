//! The functions whose error the CUDA C++ Programming Guide bounds, in its appendix "Mathematical
//! Functions". It counts ULP from the correctly rounded result, and so does the comparison.

use archsweep_model::Release;
use pxfm::*;

use super::{
    Oracle::{
        Binary, Of, Unary, {self},
    },
    oracle, spelled,
};
use crate::{
    kernel::{
        Bound::{Absolute, Ulp},
        Kernel,
    },
    real::Real,
    values::Domain,
};

const UNIT: Domain = Domain::around(-1.0, 1.0);
const NEAR: Domain = Domain::around(-6.0, 6.0);
const WIDE: Domain = Domain::around(-100.0, 100.0);
const POSITIVE: Domain = Domain::around(0.0, 8.0);
/// One step up from the largest number is infinity, which no bound reaches.
const SIDES: Domain = WIDE.only(|x| ![f64::MAX, f32::MAX as f64].contains(&x.abs()));
const BESSEL: Domain = POSITIVE.only(|x| x.is_nan() || x.abs() < 8.0);

/// With the bounds in single and double precision.
const FUNCTIONS: &[(&str, Oracle, Domain, [u64; 2])] = &[
    ("rsqrt", Unary(f_rsqrt), POSITIVE, [2, 1]),
    ("cbrt", Unary(f_cbrt), WIDE, [1, 1]),
    ("rcbrt", Unary(f_rcbrt), WIDE, [1, 1]),
    ("hypot", Of(2, oracle::norm), SIDES, [3, 2]),
    ("rhypot", Of(2, oracle::rnorm), WIDE, [2, 1]),
    ("norm3d", Of(3, oracle::norm), SIDES, [3, 2]),
    ("rnorm3d", Of(3, oracle::rnorm), WIDE, [2, 1]),
    ("norm4d", Of(4, oracle::norm), SIDES, [3, 2]),
    ("rnorm4d", Of(4, oracle::rnorm), WIDE, [2, 1]),
    ("exp", Unary(f_exp), WIDE, [2, 1]),
    ("exp2", Unary(f_exp2), Domain::around(-150.0, 130.0), [2, 1]),
    ("exp10", Unary(f_exp10), Domain::around(-45.0, 39.0), [2, 1]),
    ("expm1", Unary(f_expm1), NEAR, [1, 1]),
    ("log", Unary(f_log), POSITIVE, [1, 1]),
    ("log2", Unary(f_log2), POSITIVE, [1, 1]),
    ("log10", Unary(f_log10), POSITIVE, [2, 1]),
    ("log1p", Unary(f_log1p), Domain::around(-1.0, 4.0), [1, 1]),
    ("sin", Unary(f_sin), WIDE, [2, 2]),
    ("cos", Unary(f_cos), WIDE, [2, 2]),
    ("tan", Unary(f_tan), WIDE, [4, 2]),
    ("sinpi", Unary(f_sinpi), NEAR, [1, 2]),
    ("cospi", Unary(f_cospi), NEAR, [1, 2]),
    ("asin", Unary(f_asin), UNIT, [2, 2]),
    ("acos", Unary(f_acos), UNIT, [2, 2]),
    ("atan", Unary(f_atan), NEAR, [2, 2]),
    ("atan2", Binary(f_atan2), NEAR, [3, 2]),
    ("sinh", Unary(f_sinh), NEAR, [3, 2]),
    ("cosh", Unary(f_cosh), NEAR, [2, 1]),
    ("tanh", Unary(f_tanh), NEAR, [2, 1]),
    ("asinh", Unary(f_asinh), NEAR, [3, 3]),
    ("acosh", Unary(f_acosh), Domain::around(1.0, 8.0), [4, 3]),
    ("atanh", Unary(f_atanh), UNIT, [3, 2]),
    ("pow", Binary(f_pow), Domain::around(-2.0, 20.0), [4, 2]),
    ("erf", Unary(f_erf), Domain::around(-4.0, 4.0), [2, 2]),
    ("erfc", Unary(f_erfc), Domain::around(-3.0, 11.0), [4, 5]),
    ("erfinv", Unary(f_erfinv), UNIT, [2, 5]),
    ("erfcinv", Unary(f_erfcinv), Domain::around(0.0, 2.0), [4, 6]),
    ("erfcx", Unary(oracle::erfcx), Domain::around(-8.0, 30.0), [4, 4]),
    // These two oracles round twice, so in double precision they get one ULP on top.
    ("normcdf", Unary(oracle::normcdf), Domain::around(-14.0, 6.0), [5, 5 + 1]),
    ("normcdfinv", Unary(oracle::normcdfinv), Domain::around(0.0, 1.0), [5, 8 + 1]),
    // No bound is given around its negative zeros.
    (
        "lgamma",
        Unary(f_lgamma),
        Domain::around(-2.0, 30.0).only(|x| !(-23.1..-2.26).contains(&x)),
        [6, 4],
    ),
    ("tgamma", Unary(f_tgamma), Domain::around(-30.0, 35.0), [5, 10]),
    ("j0", Unary(f_j0), BESSEL, [9, 7]),
    ("j1", Unary(f_j1), BESSEL, [9, 7]),
    ("y0", Unary(f_y0), BESSEL, [9, 7]),
    ("y1", Unary(f_y1), BESSEL, [9, 7]),
    ("cyl_bessel_i0", Unary(f_i0), Domain::around(-30.0, 30.0), [6, 6]),
    ("cyl_bessel_i1", Unary(f_i1), Domain::around(-30.0, 30.0), [6, 6]),
];

/// The first release that is known to have the bounds above.
const TIGHTENED: Release = Release::new(12, 4);
/// The widest bounds in single precision before it.
const EARLIER: [(&str, u64); 7] = [
    ("pow", 9),
    ("asin", 4),
    ("acos", 3),
    ("sinpi", 2),
    ("cospi", 2),
    ("sincospi", 2),
    ("tgamma", 11),
];

fn bound<T: Real>(function: &str, [single, double]: [u64; 2], oldest: Option<Release>) -> u64 {
    let earlier = EARLIER.iter().find(|(name, _)| *name == function);
    match earlier {
        _ if T::TYPE.size() == 8 => double,
        Some(&(_, wider)) if oldest.is_none_or(|it| it < TIGHTENED) => wider,
        _ => single,
    }
}

pub(super) fn kernels(oldest: Option<Release>) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    add_functions::<f32>(&mut kernels, oldest);
    add_functions::<f64>(&mut kernels, oldest);
    add_bessels::<f32>(&mut kernels, 2.2e-6);
    add_bessels::<f64>(&mut kernels, 5e-12);
    kernels
}

fn add_functions<T: Real>(kernels: &mut Vec<Kernel>, oldest: Option<Release>) {
    for &(name, oracle, domain, bounds) in FUNCTIONS {
        kernels.push(oracle.function::<T>(name, domain, Ulp(bound::<T>(name, bounds, oldest))));
    }
    let pair = |name, domain: Domain, bounds, both: fn(f64) -> (f64, f64)| {
        let (function, bound) = (spelled::<T>(name), Ulp(bound::<T>(name, bounds, oldest)));
        let rows = domain.rows::<T>(1);
        let right = Vec::from_iter(rows.iter().map(|row| both(row[0].wide())));
        Kernel::each(
            format!("math_{function}"),
            &rows,
            &format!("{function}(x, sine + i, cosine + i);"),
        )
        .output("sine", right.iter().map(|it| T::narrow(it.0)))
        .within(bound)
        .output("cosine", right.iter().map(|it| T::narrow(it.1)))
        .within(bound)
    };
    kernels.push(pair("sincos", WIDE, [2, 2], f_sincos));
    kernels.push(pair("sincospi", NEAR, [1, 2], f_sincospi));
    // The Guide bounds neither. Four terms can lose little, so they get one ULP more than `norm4d`.
    for (name, oracle) in [("norm", Of(4, oracle::norm)), ("rnorm", Of(4, oracle::rnorm))] {
        let function = spelled::<T>(name);
        let statements =
            format!("{} all[] = {{x, y, z, w}};\nout[i] = {function}(4, all);", T::TYPE);
        let domain = WIDE.only(|x| (1e-12..1e12).contains(&x.abs()));
        kernels.push(oracle.kernel::<T>(format!("math_{function}"), &statements, domain, Ulp(4)));
    }
}

/// Away from zero the bound is on the absolute error.
fn add_bessels<T: Real>(kernels: &mut Vec<Kernel>, error: f64) {
    let far = Domain::around(8.0, 200.0).only(|x| x >= 8.0);
    for (name, oracle) in
        [("j0", Unary(f_j0)), ("j1", Unary(f_j1)), ("y0", Unary(f_y0)), ("y1", Unary(f_y1))]
    {
        let function = spelled::<T>(name);
        kernels.push(oracle.kernel::<T>(
            format!("math_{function}_far"),
            &oracle.call(&function),
            far,
            Absolute(error),
        ));
    }
    let ordered = |name, order: u32, oracle: Oracle, domain, bound| {
        let function = spelled::<T>(name);
        oracle.kernel::<T>(
            format!("math_{function}"),
            &format!("out[i] = {function}({order}, x);"),
            domain,
            bound,
        )
    };
    let turning = Domain::around(64.0, 256.0).only(|x| (64.0..=256.0).contains(&x));
    kernels.push(ordered("jn", 128, Unary(|x| oracle::jn(128, x)), turning, Absolute(error)));
    kernels.push(ordered("yn", 5, Unary(|x| oracle::yn(5, x)), far, Absolute(error)));
}

#[test]
fn an_old_or_unknown_toolkit_gets_the_wider_bound() {
    let of = |oldest| bound::<f32>("pow", [4, 2], oldest);
    assert_eq!([None, Some(Release::new(11, 8)), Some(Release::new(12, 4))].map(of), [9, 9, 4]);
    assert_eq!(bound::<f64>("pow", [4, 2], None), 2);
}
