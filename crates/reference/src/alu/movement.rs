//! Copying, packing, permuting and choosing values.

use super::{
    Events, Fusion, Operation, Type,
    form::Form,
    format::SINGLE,
    types::{B32, S32, pack},
    unknown::Flow,
};

fn value_type(form: &mut Form) -> Option<Type> {
    form.number().map(|number| number.ty()).filter(|ty| ty.bits() >= 16)
}

pub(super) fn mov(form: &mut Form) -> Option<Operation> {
    if form.flag("pred") {
        return Some(Operation::dense(Type::Pred, [Type::Pred], |[a]| a).with_flow(Flow::Bitwise));
    }
    let ty = value_type(form)?;
    let parts = |count: u32| {
        let width = ty.bits() / count;
        (width >= 8).then(|| (vec![Type::Bits(width); count as usize], width))
    };
    let operation = if let Some(count) = form.vector(1) {
        let (parts, width) = parts(count)?;
        match parts[..] {
            [half, _] => Operation::dense(ty, [half; 2], move |[low, high]| high << width | low),
            _ => Operation::sparse(ty, &parts, move |values| {
                pack(count, width, |i| values[i as usize])
            }),
        }
    } else if let Some(count) = form.vector(0) {
        let (parts, width) = parts(count)?;
        let unpack = move |[a, ..]: [u64; 4]| [0, 1, 2, 3].map(|i| a.unbounded_shr(i * width));
        match parts[..] {
            [half, _] => Operation::dense_reporting(
                [half; 2],
                [ty],
                move |[a], i| a >> (i as u32 * width),
                |_, _| Events::default(),
            ),
            _ => Operation::several(&parts, &[ty], Box::new(unpack)),
        }
    } else {
        Operation::dense(ty, [ty], |[a]| a)
    };
    Some(operation.with_flow(Flow::COPIED).with_fusion(Fusion::Passes))
}

/// `prmt`. Each special mode is a table of four ordinary selectors.
pub(super) fn permute(form: &mut Form) -> Option<Operation> {
    form.int(&["b32"])?;
    let table = form.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    let operation = Operation::dense(B32, [B32; 3], move |[a, b, c]| {
        let selectors = table.map_or(c, |table| table[c as usize & 3]);
        pack(4, 8, |index| {
            let selector = selectors >> (4 * index);
            let byte = (b << 32 | a) >> (8 * (selector & 7));
            if selector & 8 == 0 { byte } else { (byte >> 7 & 1).wrapping_neg() }
        })
    });
    Some(operation.with_flow(Flow::steered_by(&[2])))
}

/// `selp` and `slct`.
pub(super) fn select(form: &mut Form) -> Option<Operation> {
    let ty = value_type(form)?;
    if form.opcode == "selp" {
        return Some(choice(ty, Type::Pred, |p| p & 1 == 1));
    }
    if form.one_of(&["s32", "f32"])? == "s32" {
        return Some(choice(ty, S32, |c| c as i32 >= 0));
    }
    let flushes = form.flag("ftz");
    Some(choice(ty, Type::F32, move |c| f32::from_bits(SINGLE.flush_if(flushes, c) as u32) >= 0.0))
}

fn choice(
    ty: Type,
    decider: Type,
    first: impl Fn(u64) -> bool + Copy + Send + Sync + 'static,
) -> Operation {
    Operation::dense(ty, [ty, ty, decider], move |[a, b, c]| if first(c) { a } else { b })
        .selecting(first)
}
