//! Refuses a launch whose kernel needs more than a block of this capability has.
//!
//! The figures are those that `ptxas` wrote into the cubin. PTX alone has none, and nothing is guessed.

use archsweep_launcher::limits::{Limits, threads};
use archsweep_model::{Capability, KernelArtifact, Launch};

/// A thread gets registers, and a block gets warps, in these units, as `cuda_occupancy.h` has it.
const REGISTER_UNIT: u128 = 8;
const WARP_UNIT: u128 = 4;
const STACK_BYTES: u32 = 512 << 10;

fn parameter_bytes(capability: Capability) -> u64 {
    if capability < Capability::new(7, 0) { 4096 } else { 32764 }
}

pub(super) fn check(
    limits: &Limits,
    artifact: &KernelArtifact,
    launch: &Launch,
) -> Result<(), String> {
    let given: u64 = artifact.parameters.iter().flatten().map(|it| u64::from(it.size)).sum();
    let most = parameter_bytes(limits.capability);
    if given > most {
        return Err(format!("the parameters take {given} bytes, but this GPU allows {most}"));
    }
    let Some(resources) = artifact.resources else { return Ok(()) };
    let (threads, most) = (threads(launch), most_threads(limits.registers, resources.registers));
    if threads > most {
        return Err(format!(
            "the block has {threads} threads, but the kernel's registers allow {most}: it uses {} \
             registers for each thread, and a block of this GPU has {}",
            resources.registers, limits.registers
        ));
    }
    let (fixed, dynamic) = (resources.shared_bytes, launch.shared_bytes);
    let shared = fixed.saturating_add(dynamic);
    if dynamic > 0 && shared > limits.shared {
        return Err(format!(
            "the kernel needs {shared} bytes of shared memory ({fixed} static and {dynamic} \
             dynamic), but this GPU allows {} for a block",
            limits.shared
        ));
    }
    if resources.stack_bytes > STACK_BYTES {
        let stack = resources.stack_bytes;
        return Err(format!(
            "a thread's stack is {stack} bytes, but this GPU allows {STACK_BYTES}"
        ));
    }
    Ok(())
}

fn most_threads(for_block: u32, for_thread: u32) -> u128 {
    let for_warp = 32 * u128::from(for_thread.max(1)).next_multiple_of(REGISTER_UNIT);
    u128::from(for_block) / for_warp / WARP_UNIT * WARP_UNIT * 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_and_warps_come_in_units() {
        let most = [64, 65, 72, 73, 128, 129, 168, 169, 255].map(|it| most_threads(65536, it));
        assert_eq!(most, [1024, 896, 896, 768, 512, 384, 384, 256, 256]);
    }
}
