//! The functions that have one right answer.

use rustc_apfloat::Float;

use super::{
    Oracle::{
        Binary, Unary, {self},
    },
    oracle, spelled,
};
use crate::{
    kernel::{Bound, Kernel},
    real::Real,
    values::{Domain, ROWS, small},
};

const ANY: Domain = Domain::around(-100.0, 100.0);
const ORDINARY: Domain = ANY.only(|x| x.is_finite() && x != 0.0);

const FUNCTIONS: &[(&str, Oracle, Domain)] = &[
    ("sqrt", Unary(f64::sqrt), Domain::around(0.0, 100.0)),
    ("fabs", Unary(f64::abs), ANY),
    ("trunc", Unary(f64::trunc), ANY),
    ("round", Unary(f64::round), ANY),
    ("rint", Unary(f64::round_ties_even), ANY),
    ("nearbyint", Unary(f64::round_ties_even), ANY),
    ("ceil", Unary(f64::ceil), ANY),
    ("floor", Unary(f64::floor), ANY),
    ("logb", Unary(|x| x.soft().ilogb().into()), ORDINARY),
    ("fmod", Binary(|x, y| x % y), ANY),
    ("remainder", Binary(oracle::remainder), ANY),
    ("fdim", Binary(|x, y| if x <= y { 0.0 } else { x - y }), ANY),
    ("copysign", Binary(f64::copysign), ANY.only(|x| !x.is_nan())),
    // Which zero is the larger is left open.
    ("fmin", Binary(f64::min), ANY.only(|x| x.to_bits() != 1 << 63)),
    ("fmax", Binary(f64::max), ANY.only(|x| x.to_bits() != 1 << 63)),
];

/// In the statements, `F` stands for the function.
fn calling<T: Real>(name: &str, rows: &[[T; 4]], statements: &str) -> Kernel {
    let function = spelled::<T>(name);
    let statements = statements.replace('F', &function);
    Kernel::each(format!("math_{function}"), rows, &statements)
}

pub(super) fn kernels<T: Real>() -> Vec<Kernel> {
    let plain = FUNCTIONS
        .iter()
        .map(|&(name, oracle, domain)| oracle.function::<T>(name, domain, Bound::Exact));
    plain.chain(of_several::<T>()).chain(with_integers::<T>()).collect()
}

fn of_several<T: Real>() -> [Kernel; 3] {
    let triples = ANY.rows::<T>(3);
    let fused =
        triples.iter().map(|[x, y, z, _]| T::from_soft(x.soft().mul_add(y.soft(), z.soft()).value));

    let pairs = ANY.only(|x| x != 0.0).rows::<T>(2);
    let next = pairs.iter().map(|&[x, y, ..]| match x.wide().partial_cmp(&y.wide()) {
        Some(std::cmp::Ordering::Less) => T::from_soft(x.soft().next_up().value),
        Some(std::cmp::Ordering::Greater) => T::from_soft(x.soft().next_down().value),
        Some(std::cmp::Ordering::Equal) => y,
        None => T::narrow(f64::NAN),
    });

    let moderate = ANY.only(|x| (1e-30..1e30).contains(&x.abs())).rows::<T>(2);
    let eighths = moderate.iter().map(|[x, y, ..]| {
        let (x, y) = (x.wide().abs(), y.wide().abs());
        ((x % (8.0 * y) - oracle::remainder(x, y)) / y).round() as i32 % 8
    });
    let rests = moderate.iter().map(|[x, y, ..]| T::narrow(oracle::remainder(x.wide(), y.wide())));
    [
        calling("fma", &triples, "out[i] = F(x, y, z);").output("out", fused),
        calling("nextafter", &pairs, "out[i] = F(x, y);").output("out", next),
        calling("remquo", &moderate, "int whole;\nout[i] = F(x, y, &whole);\nquotient[i] = (whole < 0 ? 0u - whole : whole) % 8;")
            .output("out", rests)
            .output("quotient", eighths),
    ]
}

fn with_integers<T: Real>() -> Vec<Kernel> {
    let (any, ordinary) = (ANY.rows::<T>(1), ORDINARY.rows::<T>(1));
    let exponents = || ordinary.iter().map(|row| row[0].soft().ilogb());
    let fractions = ordinary
        .iter()
        .zip(exponents())
        .map(|(row, it)| T::from_soft(row[0].soft().scalbn(-it - 1)));
    let values = || any.iter().map(|row| row[0].wide());
    let part = |x: f64| T::narrow(if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x));
    let class = |x: f64| {
        u8::from(x.is_nan())
            | u8::from(x.is_infinite()) << 1
            | u8::from(x.is_finite()) << 2
            | u8::from(x.is_sign_negative()) << 3
    };
    let mut kernels = vec![
        calling("ilogb", &ordinary, "out[i] = F(x);").output("out", exponents()),
        calling("frexp", &ordinary, "out[i] = F(x, exponent + i);")
            .output("out", fractions)
            .output("exponent", exponents().map(|it| it + 1)),
        calling("modf", &any, "out[i] = F(x, whole + i);")
            .output("out", values().map(part))
            .output("whole", values().map(|x| T::narrow(x.trunc()))),
        calling("classify", &any, "out[i] = !!isnan(x) | !!isinf(x) << 1 | !!isfinite(x) << 2 | (!isnan(x) && signbit(x)) << 3;")
            .output("out", values().map(class)),
    ];
    let powers = small(1, ROWS, T::Soft::MAX_EXP * 5 / 4);
    for name in ["ldexp", "scalbn", "scalbln"] {
        let scaled =
            any.iter().zip(&powers).map(|(row, &it)| T::from_soft(row[0].soft().scalbn(it)));
        let kernel = calling(name, &any, "out[i] = F(x, powers[i]);");
        kernels.push(kernel.input("powers", powers.clone()).output("out", scaled));
    }
    let fitting = ANY.only(|x| x.abs() < 9e18).rows::<T>(1);
    for name in ["lrint", "llrint", "lround", "llround"] {
        let round = if name.ends_with("rint") { f64::round_ties_even } else { f64::round };
        let right = fitting.iter().map(|row| round(row[0].wide()) as i64);
        kernels.push(calling(name, &fitting, "out[i] = F(x);").output("out", right));
    }
    kernels
}
