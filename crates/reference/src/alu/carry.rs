//! Extended-precision arithmetic through the carry flag.
//!
//! GPUs subtract by adding the complement, so after `sub.cc` the flag is set when nothing was
//! borrowed. The specification calls it a borrow; the two differ only where a chain mixes additions
//! with subtractions, and big-number libraries that do so rely on the hardware's meaning.

use super::{
    Operation, Type,
    form::{Form, LONG_TYPES},
};

pub(super) fn decode(form: &mut Form) -> Option<Operation> {
    let (reads_carry, writes_carry) = (form.opcode.ends_with('c'), form.flag("cc"));
    let (subtracts, multiplies) = (form.opcode.starts_with("sub"), form.opcode.starts_with("mad"));
    let high = multiplies && form.one_of(&["lo", "hi"])? == "hi";
    let int = form.int(LONG_TYPES)?;

    let named_sources = 2 + usize::from(multiplies);
    let mut sources = vec![int.ty; named_sources];
    sources.extend(reads_carry.then_some(Type::Pred));
    let destinations = &[int.ty, Type::Pred][..1 + usize::from(writes_carry)];
    let function = move |values @ [a, b, c, _]: [u64; 4]| {
        let (left, right) = match multiplies {
            true if high => (int.high_product(a, b), c),
            true => (a.wrapping_mul(b) & int.mask, c),
            false if subtracts => (a, !b & int.mask),
            false => (a, b),
        };
        let carry = if reads_carry { values[named_sources] } else { u64::from(subtracts) };
        let sum = u128::from(left) + u128::from(right) + u128::from(carry);
        [sum as u64, (sum >> int.bits) as u64, 0, 0]
    };
    let mut operation = Operation::several(destinations, &sources, Box::new(function));
    (operation.reads_carry, operation.writes_carry) = (reads_carry, writes_carry);
    Some(operation)
}
