//! Tells a difference that the host hands to the GPU from one that the GPU makes.

use archsweep_model::{Arrays, Recording, Traced};

use super::{AFTER, BEFORE, are_equal, trace_of};

/// The number and the kernel of the first launch that left other results in two runs, if it was
/// given other memory or parameters though all launches before it had agreed.
pub fn first_with_other_inputs<'a>(
    runs: [&'a Recording; 2],
    arrays: &dyn Arrays,
) -> Option<(u64, &'a str)> {
    let [ours, theirs] = runs.map(|it| trace_of(it, arrays));
    let kernel = |side: usize, it: &Traced| runs[side].kernels.get(it.kernel as usize);
    for (position, (a, b)) in (0..).zip(ours.iter().zip(theirs.iter())) {
        let (own, other) = (kernel(0, a)?, kernel(1, b)?);
        // A launch that was not hashed, or one of another kernel, may have made the difference.
        if own.signature != other.signature || a.number != b.number || a.number > position + 1 {
            return None;
        }
        if !are_equal(a, b, AFTER) {
            // Padding can make equal parameters seem to differ, and atomics equal launches.
            let is_steady = own.code.iter().all(|it| !it.has_atomics && !it.reads_clock);
            let was_given = !are_equal(a, b, BEFORE) || is_steady && a.parameters != b.parameters;
            // Two images may hold other variables, as where only one is linked yet.
            let [ours, theirs] = [own, other].map(|it| it.code.as_ref().map(|it| &it.variables));
            return (was_given && ours == theirs && !own.is_copy())
                .then_some((a.number, &*own.name));
        }
    }
    None
}
