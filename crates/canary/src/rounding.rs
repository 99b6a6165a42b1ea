//! IEEE arithmetic in each of the four rounding modes.

use rustc_apfloat::{Float, Round};

use crate::{
    kernel::{Element, Kernel},
    real::{MODES, Real, quad},
    values::Domain,
};

/// A kernel with an output for each mode. `call` is an intrinsic with `MODE` for its suffix.
pub(crate) fn in_each_mode<T: Element, U: Element>(
    name: String,
    rows: &[[T; 4]],
    call: &str,
    right: impl Fn([T; 4], Round) -> U,
) -> Kernel {
    let statements = MODES.map(|(mode, _)| format!("{mode}[i] = {};", call.replace("MODE", mode)));
    let kernel = Kernel::each(name, rows, &statements.join("\n"));
    MODES.into_iter().fold(kernel, |kernel, (suffix, mode)| {
        kernel.output(suffix, rows.iter().map(|&row| right(row, mode)))
    })
}

pub(crate) fn kernels() -> Vec<Kernel> {
    arithmetic::<f32>("__f", "__fmaf")
        .into_iter()
        .chain(arithmetic::<f64>("__d", "__fma"))
        .collect()
}

fn arithmetic<T: Real>(prefix: &str, fma: &str) -> [Kernel; 7] {
    let kernel = |name: &str, operands: usize, right: fn([T::Soft; 4], Round) -> T::Soft| {
        let function = if name == "fma" { fma.to_owned() } else { format!("{prefix}{name}") };
        let call = format!("{function}_MODE({})", ["x", "y", "z"][..operands].join(", "));
        let rows = Domain::around(-10.0, 100.0).rows::<T>(operands);
        in_each_mode(format!("round_{name}_{}", T::TYPE), &rows, &call, |row, mode| {
            T::from_soft(right(row.map(T::soft), mode))
        })
    };
    [
        kernel("add", 2, |[x, y, ..], mode| x.add_r(y, mode).value),
        kernel("sub", 2, |[x, y, ..], mode| x.sub_r(y, mode).value),
        kernel("mul", 2, |[x, y, ..], mode| x.mul_r(y, mode).value),
        kernel("div", 2, |[x, y, ..], mode| x.div_r(y, mode).value),
        kernel("fma", 3, |[x, y, z, _], mode| x.mul_add_r(y, z, mode).value),
        kernel("rcp", 1, |[x, ..], mode| T::narrow(1.0).soft().div_r(x, mode).value),
        kernel("sqrt", 1, |[x, ..], mode| root::<T>(T::from_soft(x).wide(), mode)),
    ]
}

/// The nearest root, moved by a step if its exact square lies on the wrong side.
fn root<T: Real>(x: f64, mode: Round) -> T::Soft {
    let nearest = T::narrow(x.sqrt());
    let square = (quad(nearest.wide()) * quad(nearest.wide())).value;
    match mode {
        Round::TowardPositive if square < quad(x) => nearest.soft().next_up().value,
        Round::TowardZero | Round::TowardNegative if square > quad(x) => {
            nearest.soft().next_down().value
        }
        _ => nearest.soft(),
    }
}
