//! Conversions between types, in each rounding mode.

use half::{bf16, f16};
use rustc_apfloat::{Float, Round};

use crate::{
    integer::{Integer, rows},
    kernel::Kernel,
    real::Real,
    rounding::in_each_mode,
    values::Domain,
};

pub(crate) fn kernels() -> Vec<Kernel> {
    // Outside an integer's range the result is not defined.
    let int = Domain::around(-300.0, 300.0).only(|x| x.abs() < 2.1e9);
    let uint = Domain::around(0.0, 300.0).only(|x| (0.0..4.2e9).contains(&x));
    let long = Domain::around(-300.0, 300.0).only(|x| x.abs() < 9.2e18);
    let ulong = Domain::around(0.0, 300.0).only(|x| (0.0..1.8e19).contains(&x));
    vec![
        to_integer::<f32, i32>("float2int", int),
        to_integer::<f32, u32>("float2uint", uint),
        to_integer::<f32, i64>("float2ll", long),
        to_integer::<f32, u64>("float2ull", ulong),
        to_integer::<f64, i32>("double2int", int),
        to_integer::<f64, u32>("double2uint", uint),
        to_integer::<f64, i64>("double2ll", long),
        to_integer::<f64, u64>("double2ull", ulong),
        to_integer::<f16, i32>("half2int", int),
        to_integer::<bf16, i32>("bfloat162int", int).requires("8.0"),
        from_integer::<i32, f32>("int2float"),
        from_integer::<u32, f32>("uint2float"),
        from_integer::<i64, f32>("ll2float"),
        from_integer::<u64, f32>("ull2float"),
        from_integer::<i64, f64>("ll2double"),
        from_integer::<u64, f64>("ull2double"),
        from_integer::<i32, f16>("int2half"),
        from_integer::<i32, bf16>("int2bfloat16").requires("8.0"),
        narrowing::<f64, f32>("double2float"),
        narrowing::<f32, f16>("float2half"),
        narrowing::<f32, bf16>("float2bfloat16"),
        nearest::<f64, f16>("double2half", "__double2half(x)"),
        nearest::<f16, f32>("half2float", "__half2float(x)"),
        nearest::<bf16, f32>("bfloat162float", "__bfloat162float(x)"),
        nearest::<f32, f64>("float2double", "x"),
    ]
}

const ANY: Domain = Domain::around(-300.0, 300.0);

fn to_integer<T: Real, U: Integer>(name: &str, domain: Domain) -> Kernel {
    in_each_mode(
        format!("convert_{name}"),
        &domain.rows::<T>(1),
        &format!("__{name}_MODE(x)"),
        |[x, ..], mode| {
            let round = match mode {
                Round::TowardZero => f64::trunc,
                Round::TowardPositive => f64::ceil,
                Round::TowardNegative => f64::floor,
                _ => f64::round_ties_even,
            };
            U::wrap(round(x.wide()) as i128)
        },
    )
}

fn from_integer<T: Integer, U: Real>(name: &str) -> Kernel {
    in_each_mode(
        format!("convert_{name}"),
        &rows::<T>(0),
        &format!("__{name}_MODE(x)"),
        |[x, ..], mode| U::from_soft(U::Soft::from_i128_r(x.into(), mode).value),
    )
}

fn narrowing<T: Real, U: Real>(name: &str) -> Kernel {
    in_each_mode(
        format!("convert_{name}"),
        &ANY.rows::<T>(1),
        &format!("__{name}_MODE(x)"),
        |[x, ..], mode| U::rounded(x.wide(), mode),
    )
}

fn nearest<T: Real, U: Real>(name: &str, call: &str) -> Kernel {
    let rows = ANY.rows::<T>(1);
    Kernel::each(format!("convert_{name}"), &rows, &format!("out[i] = {call};"))
        .output("out", rows.iter().map(|row| U::narrow(row[0].wide())))
}
