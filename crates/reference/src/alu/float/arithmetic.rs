//! The correctly rounded instructions: `add`, `sub`, `mul`, `fma`, `mad`, `div`, `rcp` and `sqrt`.

use Function::{Add, Div, Fma, Mul, Rcp, Sqrt, Sub};

use crate::alu::{
    Events, Fusion, Lanes, Operation, Type,
    form::Form,
    format::{BRAIN, DOUBLE, Float, Format, HALF, Rounding, SINGLE},
    operation::Values,
};
use crate::vector::lanes_where;

#[derive(Clone, Copy, PartialEq)]
enum Function {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Rcp,
    Sqrt,
}

impl Function {
    fn sources(self) -> usize {
        match self {
            Rcp | Sqrt => 1,
            Add | Sub | Mul | Div => 2,
            Fma => 3,
        }
    }

    fn apply(self, format: Format, [a, b, c, _]: Values, rounding: Rounding) -> u64 {
        match self {
            Add => format.add(a, b, rounding),
            Sub => format.sub(a, b, rounding),
            Mul => format.mul(a, b, rounding),
            Fma => format.fma(a, b, c, rounding),
            Div => format.div(a, b, rounding),
            Rcp => format.div(format.one(), a, rounding),
            Sqrt => format.sqrt(a, rounding),
        }
    }
}

pub(super) fn decode(form: &mut Form, float: Float) -> Option<Operation> {
    let Float { format, count } = float;
    let divides = matches!(float.ty(), Type::F32 | Type::F64);
    let function = match form.opcode {
        "add" => Add,
        "sub" => Sub,
        "mul" => Mul,
        "fma" | "mad" => Fma,
        "div" if divides => Div,
        "rcp" if divides => Rcp,
        "sqrt" if divides => Sqrt,
        _ => return None,
    };
    let named_rounding = form.take(Rounding::named);
    let fusion = match (named_rounding, function) {
        (Some(_), _) => Fusion::Never,
        (None, Add | Sub) => Fusion::Sum,
        (None, Mul) => Fusion::Product,
        (None, _) => return None,
    };
    let rounding = named_rounding.unwrap_or(Rounding::NearestEven);
    let saturates = matches!(format, HALF | SINGLE) && form.flag("sat");
    let rectifies = function == Fma && matches!(format, HALF | BRAIN) && form.flag("relu");
    let compute = move |values| match function.apply(format, values, rounding) {
        result if saturates => format.saturate(result),
        result if rectifies => format.rectify(result),
        result => result,
    };
    if let Some(narrow) = form.take(Float::named) {
        return Some(mixed(function, float, narrow, compute)?.with_fusion(fusion));
    }

    let flushes = float.flushes(form);
    let on_host = rounding == Rounding::NearestEven && count == 1 && !saturates;
    let operation = match format {
        SINGLE if on_host => host_single(function, flushes),
        DOUBLE if on_host => host_double(function),
        _ => float.elementwise(function.sources(), flushes, compute),
    };
    let operation = operation.with_fusion(fusion);
    if flushes && matches!(function, Mul | Fma | Div | Rcp) {
        let find = move |sources: &[&Lanes], results: &Lanes| {
            barely_normal(function, float, sources, results)
        };
        return Some(operation.reporting(Events::unspecified, find));
    }
    Some(operation)
}

/// The lanes whose result is normal only by rounding up. The specification does not say whether
/// `.ftz` looks before or after rounding.
fn barely_normal(function: Function, float: Float, sources: &[&Lanes], results: &Lanes) -> u32 {
    let format = float.format;
    let in_element = |index| {
        lanes_where(|lane| {
            format.magnitude(float.element(results[lane], index)) == format.smallest_normal() && {
                let mut values = Values::default();
                for (value, source) in values.iter_mut().zip(&sources[..function.sources()]) {
                    *value = format.flush_if(true, float.element(source[lane], index));
                }
                format.is_subnormal(function.apply(format, values, Rounding::Zero))
            }
        })
    };
    (0..float.count).fold(0, |lanes, index| lanes | in_element(index))
}

/// Forms such as `fma.rn.f32.f16`, where all sources but the last are half precision.
fn mixed(
    function: Function,
    wide: Float,
    narrow: Float,
    compute: impl Fn(Values) -> u64 + Send + Sync + 'static,
) -> Option<Operation> {
    if !matches!(
        (function, wide.ty(), narrow.ty()),
        (Add | Sub | Fma, Type::F32, Type::F16 | Type::Bf16)
    ) {
        return None;
    }
    let last = function.sources() - 1;
    let mut sources = vec![narrow.ty(); last];
    sources.push(Type::F32);
    Some(Operation::sparse(Type::F32, &sources, move |mut values| {
        for value in &mut values[..last] {
            *value = SINGLE.convert(narrow.format, *value, Rounding::Zero);
        }
        compute(values)
    }))
}

fn host_single(function: Function, flushes: bool) -> Operation {
    fn each<const N: usize>(
        flushes: bool,
        function: impl Fn([f32; N]) -> f32 + Send + Sync + 'static,
    ) -> Operation {
        Operation::dense(
            Type::F32,
            [Type::F32; N],
            #[inline(always)]
            move |values| {
                let mut operands = [0.0; N];
                for (slot, operand) in operands.iter_mut().enumerate() {
                    *operand = f32::from_bits(SINGLE.flush_if(flushes, values[slot]) as u32);
                }
                let result = function(operands);
                if result.is_nan() {
                    SINGLE.nan()
                } else {
                    SINGLE.flush_if(flushes, result.to_bits().into())
                }
            },
        )
    }
    match function {
        Add => each(flushes, |[a, b]| a + b),
        Sub => each(flushes, |[a, b]| a - b),
        Mul => each(flushes, |[a, b]| a * b),
        Fma => each(flushes, |[a, b, c]| a.mul_add(b, c)),
        Div => each(flushes, |[a, b]| a / b),
        Rcp => each(flushes, |[a]| 1.0 / a),
        Sqrt => each(flushes, |[a]| a.sqrt()),
    }
}

fn host_double(function: Function) -> Operation {
    fn each<const N: usize>(
        function: impl Fn([f64; N]) -> f64 + Send + Sync + 'static,
    ) -> Operation {
        Operation::dense(
            Type::F64,
            [Type::F64; N],
            #[inline(always)]
            move |values| {
                let result = function(values.map(f64::from_bits));
                let nan = DOUBLE.nan_from(&values);
                if result.is_nan() { nan } else { result.to_bits() }
            },
        )
    }
    match function {
        Add => each(|[a, b]| a + b),
        Sub => each(|[a, b]| a - b),
        Mul => each(|[a, b]| a * b),
        Fma => each(|[a, b, c]| a.mul_add(b, c)),
        Div => each(|[a, b]| a / b),
        Rcp => each(|[a]| 1.0 / a),
        Sqrt => each(|[a]| a.sqrt()),
    }
}
