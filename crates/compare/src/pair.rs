//! Two arrays of one output, outside any run.

use archsweep_model::Buffer;

use crate::number::Scale;

/// How many elements lie outside the output's tolerance. `basis` is the expected output, if the
/// buffer has one.
pub fn differing_elements(buffer: &Buffer, array: &[u8], basis: &[u8]) -> usize {
    let output = buffer.output.unwrap_or_default();
    let scale = Scale::new(buffer.element, output.tolerance);
    let agrees = |&index: &usize| {
        scale.within(
            scale.key_at(array, index),
            scale.key_at(basis, index),
            output.expected.is_some(),
        )
    };
    let [ours, theirs] = [array, basis].map(|it| it.len() / buffer.element.size());
    ours.max(theirs) - (0..ours.min(theirs)).filter(agrees).count()
}
