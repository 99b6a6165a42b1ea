//! What a GPU did in one run but for reading its clock. Where that is equal, what varies is the host's doing.

use std::collections::HashSet;

use archsweep_model::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GpuWork {
    /// Its kernels touch no memory, or are one thread that watches the clock, as where launches are timed.
    OnlyWaits,
    Digest(Digest),
}

impl GpuWork {
    /// `None` unless there were launches, and each of them and each copy to the host is in the trace.
    pub fn of(kernels: &[RecordedKernel], trace: &[Traced]) -> Option<Self> {
        let is_whole = trace.iter().any(|it| it.number > 0)
            && kernels.iter().map(|it| it.launches).sum::<u64>() == trace.len() as u64;
        // No hash covers an array that the host reads.
        if !is_whole || kernels.iter().flat_map(|it| &it.code).any(|it| it.has_textures) {
            return None;
        }
        let waits = |it: &Traced| it.ranges.is_empty() || is_timer(&kernels[it.kernel as usize]);
        Some(match trace.iter().all(waits) && kernels.iter().any(is_timer) {
            true => Self::OnlyWaits,
            false => Self::Digest(without_times(kernels, trace)),
        })
    }
}

/// With atomics, the clock is not all that can move its outputs.
fn is_timed(kernel: &RecordedKernel) -> bool {
    kernel.code.iter().any(|it| it.reads_clock && !it.has_atomics)
}

fn is_timer(kernel: &RecordedKernel) -> bool {
    is_timed(kernel)
        && [kernel.grid, kernel.block] == [[1; 3]; 2]
        && kernel.code.iter().all(|it| it.floats.is_empty())
}

/// Only what a timed launch wrote is left out: its inputs and the other copies still count.
fn without_times(kernels: &[RecordedKernel], trace: &[Traced]) -> Digest {
    let (mut steady, mut timed) = (trace.to_vec(), HashSet::new());
    for launch in &mut steady {
        let kernel = &kernels[launch.kernel as usize];
        if is_timed(kernel) {
            for [_, before, after] in &mut launch.ranges {
                timed.extend((*before != *after && *after != 0).then_some(*after));
                (*before, *after) = (if timed.contains(&*before) { 0 } else { *before }, 0);
            }
        } else if kernel.is_copy() && launch.ranges.iter().any(|it| timed.contains(&it[1])) {
            launch.ranges.clear();
        }
    }
    steady.sort_by_key(|it| it.occurrence / RANK_STEP);
    Digest::of(&archsweep_formats::encode_trace(&steady))
}
