//! Boolean functions of bits and predicates.

use super::{
    Operation, Type,
    form::{BIT_TYPES, Form},
    types::B32,
    unknown::Flow,
};

pub(super) fn decode(form: &mut Form) -> Option<Operation> {
    let ty = if form.flag("pred") { Type::Pred } else { form.int(BIT_TYPES)?.ty };
    let operation = match form.opcode {
        "and" => Operation::dense(ty, [ty; 2], |[a, b]| a & b),
        "or" => Operation::dense(ty, [ty; 2], |[a, b]| a | b),
        "xor" => Operation::dense(ty, [ty; 2], |[a, b]| a ^ b),
        "not" => Operation::dense(ty, [ty], |[a]| !a),
        "lop3" if ty == B32 => Operation::dense(ty, [ty; 4], look_up),
        "cnot" if ty != Type::Pred => {
            return Some(Operation::sparse(ty, &[ty], |[a, ..]| u64::from(a == 0)));
        }
        _ => return None,
    };
    Some(operation.with_flow(Flow::Bitwise))
}

/// Bit `4a + 2b + c` of the table, for each bit of the three sources.
#[inline]
fn look_up([a, b, c, table]: [u64; 4]) -> u64 {
    let choose = |by: u64, set: u64, clear: u64| by & set | !by & clear;
    let entry = |row: u32| (table >> row & 1).wrapping_neg();
    let by_c = |row| choose(c, entry(row + 1), entry(row));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}
