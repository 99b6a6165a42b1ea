//! The faults that `archsweep hunt` has found, each as the kernel that it was reduced to.
//!
//! A line of `hunted.txt` is a name, and the `fault` that `baseline save` writes for a hunt's case.

use archsweep_generate::{Embedded, LANES, UNIFORMS, UNWRITTEN};
use archsweep_model::Release;

use crate::kernel::Kernel;

const UNIFORM_NAMES: [&str; UNIFORMS.len()] = ["u0", "u1", "u2", "u3", "u4", "u5"];

/// Without those that the `oldest` toolkit could not build, or that one might not if it is unknown.
pub(crate) fn kernels(oldest: Option<Release>) -> Vec<Kernel> {
    let kernel = |line: &str| {
        let (name, stored) = line.split_once(' ').expect("a line has a name and a kernel");
        let kernel = archsweep_generate::Kernel::from_stored(stored).expect("it is a valid kernel");
        let Embedded { body, inputs, capability, toolkit } = kernel.embedded();
        if toolkit.is_some_and(|least| oldest.is_none_or(|it| it < least)) {
            return None;
        }
        let expected = kernel.answered().expect("it has one answer").expected;
        let kernel = Kernel::new(format!("hunted_{name}"), LANES, &body)
            .block(LANES)
            .input("in", words(&inputs))
            .updated("out", UNWRITTEN, words(&expected));
        let uniforms = UNIFORM_NAMES.into_iter().zip(UNIFORMS);
        let kernel = uniforms.fold(kernel, |kernel, (name, value)| kernel.scalar(name, value));
        Some(Kernel { requires: capability.map(|it| it.to_string()), ..kernel })
    };
    include_str!("hunted.txt").lines().filter_map(kernel).collect()
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect()
}
