//! The intrinsics that `--use_fast_math` puts in place of functions, where they have a bound.

use std::f64::consts::PI;

use pxfm::{f_cos, f_exp, f_exp10, f_log, f_log2, f_log10, f_pow, f_rsqrt, f_sin, f_tan};

use super::Oracle::{
    Binary, Unary, {self},
};
use crate::{
    kernel::{
        Bound::{
            Absolute, Either, Exact, Ulp, {self},
        },
        Kernel,
    },
    values::Domain,
};

const TURN: Domain = Domain::around(-PI, PI).only(|x| x.abs() <= PI);
const TO_TEN: Domain = Domain::around(-10.0, 10.0).only(|x| x.abs() <= 10.0);
const NORMAL: Domain = Domain::around(0.1, 8.0).only(|x| (1e-18..1e18).contains(&x));

const INTRINSICS: &[(&str, Oracle, Domain, Bound)] = &[
    ("fdividef", Binary(|x, y| x / y), NORMAL, Ulp(2)),
    // 2 + floor(|1.173 x|), and 2 + floor(|2.97 x|).
    ("expf", Unary(f_exp), TO_TEN, Ulp(13)),
    ("exp10f", Unary(f_exp10), TO_TEN, Ulp(31)),
    // From 0.5 to 2 the bounds are 2^-21.41, 2^-22 and 2^-24. An absolute bound is on the distance
    // from the true value, so each has half an ULP added for the rounding of the right answer.
    ("logf", Unary(f_log), NORMAL, Either(3, 3.59e-7 + 3e-8)),
    ("log2f", Unary(f_log2), NORMAL, Either(2, 2.39e-7 + 3e-8)),
    ("log10f", Unary(f_log10), NORMAL, Either(3, 5.97e-8 + 1.5e-8)),
    // 2^-21.41 and 2^-21.19.
    ("sinf", Unary(f_sin), TURN, Absolute(3.59e-7 + 3e-8)),
    ("cosf", Unary(f_cos), TURN, Absolute(4.18e-7 + 3e-8)),
    // These two are defined by the ones above, whose errors add up to less than this.
    ("tanf", Unary(f_tan), Domain::around(-1.0, 1.0).only(|x| x.abs() <= 1.0), Absolute(2.5e-6)),
    ("powf", Binary(f_pow), Domain::around(0.5, 2.0).only(|x| (0.5..=2.0).contains(&x)), Ulp(12)),
    ("frsqrt_rn", Unary(f_rsqrt), Domain::around(0.0, 100.0), Exact),
    (
        "saturatef",
        Unary(|x| if x > 0.0 { x.min(1.0) } else { 0.0 }),
        Domain::around(-0.5, 1.5),
        Ulp(0),
    ),
];

pub(super) fn kernels() -> Vec<Kernel> {
    let kernel = |&(name, oracle, domain, bound): &(&str, Oracle, Domain, Bound)| {
        oracle.kernel::<f32>(
            format!("fast_{name}"),
            &oracle.call(&format!("__{name}")),
            domain,
            bound,
        )
    };
    INTRINSICS.iter().map(kernel).collect()
}
