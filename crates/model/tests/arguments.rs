//! Layouts as nvcc gives them, and the mistakes that the check must catch.

use archsweep_model::{
    Argument, ElementType, ElementType::*, Launch, Parameter, ParameterKind, Value, arguments::*,
};
use archsweep_testkit::small_suites;

fn scalar(element: ElementType, lanes: &[u64]) -> Value {
    Value::Scalar { element, lanes: lanes.to_vec() }
}

/// Its first region holds f32, and its second u32.
fn launch(values: Vec<Value>) -> Launch {
    let args = values.into_iter().map(|value| Argument { name: "a".to_owned(), value }).collect();
    Launch { args, ..small_suites::launch([F32, U32].map(|it| small_suites::output(it, None))) }
}

fn pointer(region: u32) -> Value {
    Value::Pointer { region, offset: 0 }
}

fn structure(fields: Vec<Value>) -> Value {
    Value::Struct(launch(fields).args)
}

#[test]
fn pads_structs_as_cpp_does() {
    let inner = structure(vec![scalar(U16, &[3]), scalar(U8, &[4])]);
    let outer = structure(vec![
        scalar(U8, &[1]),
        Value::Pointer { region: 0, offset: 1 },
        inner,
        scalar(U8, &[5]),
    ]);
    let packed = pack(&launch(vec![pointer(0), outer]), &mut |index| 0x10 + index as u64);
    assert_eq!(packed[0], [0x10, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(
        packed[1],
        [1, 0, 0, 0, 0, 0, 0, 0, 0x11, 0, 0, 0, 0, 0, 0, 0, 3, 0, 4, 0, 5, 0, 0, 0]
    );
}

#[test]
fn aligns_vectors_as_cuda_does() {
    for (element, width, size) in [(F32, 2, 16), (F32, 3, 16), (F32, 4, 32), (F64, 4, 48)] {
        let value = structure(vec![scalar(U8, &[0]), scalar(element, &vec![0; width])]);
        assert_eq!(pack(&launch(vec![value]), &mut |_| 0)[0].len(), size, "{element} x {width}");
    }
}

#[test]
fn names_the_argument_that_does_not_fit() {
    use ParameterKind::*;
    let problem = |value, size, kind| mismatch(&launch(vec![value]), &[Parameter { size, kind }]);
    assert_eq!(
        problem(scalar(I32, &[1]), 4, Float).unwrap(),
        "argument 1 (`a`) is a value of type i32, and the kernel takes an f32"
    );
    assert_eq!(
        mismatch(&launch(vec![]), &[Parameter { size: 8, kind: Pointer(Some(F32)) }]).unwrap(),
        "the case gives 0 arguments, and the kernel takes 1 (a pointer to f32)"
    );
    for (value, size, kind, fits) in [
        (scalar(F64, &[1]), 4, Float, false),
        (scalar(F32, &[1]), 4, Integer, false),
        (scalar(U64, &[1]), 8, Pointer(None), false),
        (scalar(U32, &[1, 2]), 8, Integer, false),
        (pointer(0), 8, Pointer(Some(F64)), false),
        (pointer(0), 8, Pointer(Some(I32)), false),
        (pointer(0), 8, Integer, false),
        (pointer(0), 8, Pointer(Some(U8)), true),
        (pointer(1), 8, Pointer(Some(I32)), true),
        (scalar(F16, &[1]), 2, Aggregate, true),
        (scalar(U32, &[1, 2, 3]), 12, Aggregate, true),
        (Value::Null, 8, IntegerOrPointer, true),
    ] {
        assert_eq!(problem(value.clone(), size, kind).is_none(), fits, "{value:?} as {kind:?}");
    }
}
