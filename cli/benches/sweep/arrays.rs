//! Large arrays, checked on the device and on the host.

use archsweep_cuda::probe::Probe;
use archsweep_model::Digest;

use crate::{
    cells,
    common::{compare, sweep_seconds, timed},
};

const GIB: u64 = 1 << 30;

/// Gigabytes a second in the fastest of a few tries, and the digest.
fn best(len: u64, mut hash: impl FnMut(u64) -> Result<Digest, String>) -> (f64, Digest) {
    let tries = [(); 3].map(|()| timed(|| hash(len).unwrap()));
    let (seconds, digest) = tries.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    (len as f64 / seconds / 1e9, digest)
}

pub fn digest() {
    let mut bytes = vec![0; GIB as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let mut probe = Probe::open(&bytes).unwrap();
    for len in [GIB, 16 << 20, 1 << 20, 256 << 10, 64 << 10] {
        let (ours, on_device) = best(len, probe.on_device().unwrap());
        let (theirs, on_host) = best(len, |len| probe.on_host(len));
        assert_eq!(on_device, on_host);
        let measure = format!("digest of {} KiB", len >> 10);
        compare(&measure, "GB/s", ours, "pinned copy and host", theirs);
    }
}

/// A repeated sweep of one cell with an input and an output of 1 GiB each.
pub fn large() {
    let (site, toolkit) = cells::site();
    site.write(
        "twice.cu",
        "__global__ void twice(const unsigned* in, unsigned* out) {\n\
         unsigned i = blockIdx.x * 1024 + threadIdx.x; out[i] = 2 * in[i] + i; }",
    );
    site.write(
        "suite.toml",
        "name = 'bench'\n[[kernel]]\nname = 'twice'\nsources = ['twice.cu']\n\
         grid = [262144]\nblock = [1024]\nargs = [\n\
         { name = 'in', type = 'u32', count = 268435456, fill = 3 },\n\
         { name = 'out', type = 'u32', count = 268435456, output = true }]\n",
    );
    let words = format!("suite.toml {toolkit}");
    println!("a cell of 2 GiB, first sweep: {:.2} s", sweep_seconds(&site, &words, 1, 1));
    let ours = sweep_seconds(&site, &words, 1, 0);
    let theirs = sweep_seconds(&site.set("ARCHSWEEP_DEVICE_CHECKS", "0"), &words, 1, 0);
    compare("a cell of 2 GiB, repeated", "s", ours, "checked on the host", theirs);
}
