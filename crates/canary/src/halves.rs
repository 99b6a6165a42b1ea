//! Arithmetic in half precision and bfloat16, on single values and on pairs.

use half::{bf16, f16};
use pxfm::{f_cos, f_exp, f_exp2, f_exp10, f_log, f_log2, f_log10, f_rsqrt, f_sin};
use rustc_apfloat::Float;

use crate::{
    kernel::{Bound, Kernel},
    real::Real,
    values::Domain,
};

pub(crate) fn kernels() -> Vec<Kernel> {
    let halves = of_format::<f16>("half", "__halves2half2").map(|it| it.requires("5.3"));
    halves
        .into_iter()
        .chain(of_format::<bf16>("bfloat16", "__halves2bfloat162").map(|it| it.requires("8.0")))
        .collect()
}

type Function = (&'static str, fn(f64) -> f64);

/// Their headers are slow to compile, so each kernel has several outputs.
fn of_format<T: Real>(format: &str, pack: &str) -> [Kernel; 7] {
    let rows = Domain::around(-8.0, 8.0).rows::<T>(3);
    let wide = |right: fn(f64, f64) -> f64| {
        rows.iter().map(move |[x, y, ..]| T::narrow(right(x.wide(), y.wide())))
    };
    let fused = |[x, y, z]: [T; 3]| T::from_soft(x.soft().mul_add(y.soft(), z.soft()).value);

    let arithmetic = "
        sum[i] = __hadd(x, y);
        difference[i] = __hsub(x, z);
        product[i] = __hmul(y, z);
        fused[i] = __hfma(x, y, z);";
    let arithmetic = Kernel::each(format!("{format}_arithmetic"), &rows, arithmetic)
        .output("sum", wide(|x, y| x + y))
        .output("difference", rows.iter().map(|[x, _, z, _]| T::narrow(x.wide() - z.wide())))
        .output("product", rows.iter().map(|[_, y, z, _]| T::narrow(y.wide() * z.wide())))
        .output("fused", rows.iter().map(|&[x, y, z, _]| fused([x, y, z])));

    let pairs = format!(
        "const auto both = __hfma2({pack}(x, y), {pack}(y, z), {pack}(z, x));\n\
         low[i] = both.x;\nhigh[i] = both.y;"
    );
    let pairs = Kernel::each(format!("{format}_pairs"), &rows, &pairs)
        .output("low", rows.iter().map(|&[x, y, z, _]| fused([x, y, z])))
        .output("high", rows.iter().map(|&[x, y, z, _]| fused([y, z, x])));

    let order = |[x, y, ..]: &[T; 4]| {
        let (x, y) = (x.wide(), y.wide());
        let is_unordered = x.is_nan() || y.is_nan();
        u8::from(x == y)
            | u8::from(x < y) << 1
            | u8::from(x >= y) << 2
            | u8::from(x > y || is_unordered) << 3
    };
    let compare = "out[i] = __heq(x, y) | __hlt(x, y) << 1 | __hge(x, y) << 2 | __hgtu(x, y) << 3;";
    let compare = Kernel::each(format!("{format}_compare"), &rows, compare)
        .output("out", rows.iter().map(order));

    let functions = |name: &str, domain: Domain, bound, functions: &[Function]| {
        let rows = domain.rows::<T>(1);
        let calls = functions
            .iter()
            .map(|(output, _)| format!("{output}[i] = h{}(x);", &output["of_".len()..]));
        let kernel =
            Kernel::each(format!("{format}_{name}"), &rows, &Vec::from_iter(calls).join("\n"));
        functions.iter().fold(kernel, |kernel, &(output, right)| {
            kernel
                .output(output, rows.iter().map(|row| T::narrow(right(row[0].wide()))))
                .within(bound)
        })
    };
    let integral: [Function; 4] = [
        ("of_trunc", f64::trunc),
        ("of_ceil", f64::ceil),
        ("of_floor", f64::floor),
        ("of_rint", f64::round_ties_even),
    ];
    let roots: [Function; 3] =
        [("of_sqrt", f64::sqrt), ("of_rsqrt", f_rsqrt), ("of_rcp", f64::recip)];
    let logarithms: [Function; 3] = [("of_log", f_log), ("of_log2", f_log2), ("of_log10", f_log10)];
    let others: [Function; 5] = [
        ("of_exp", f_exp),
        ("of_exp2", f_exp2),
        ("of_exp10", f_exp10),
        ("of_sin", f_sin),
        ("of_cos", f_cos),
    ];
    let positive = Domain::around(0.01, 8.0).only(|x| (1e-30..1e30).contains(&x));
    let moderate = Domain::around(-4.0, 4.0).only(|x| (0.01..=4.0).contains(&x.abs()));
    [
        arithmetic,
        pairs,
        compare,
        functions("integral", Domain::around(-100.0, 100.0), Bound::Exact, &integral),
        functions("roots", positive, Bound::Ulp(1), &roots),
        functions("logarithms", positive, Bound::Ulp(1), &logarithms),
        functions("exponentials", moderate, Bound::Ulp(1), &others),
    ]
}
