//! What the device says of large arrays is what the host would say.

use archsweep_cuda::probe::Probe;
use archsweep_model::Digest;
use serde_json::Value;

use crate::gpu_site;

#[test]
#[ignore = "needs a GPU"]
fn the_digest_kernel_matches_the_host_around_every_boundary() {
    const GIB: usize = 1 << 30;
    let _gpu = gpu_site();
    let mut bytes = vec![0; 3 * GIB + 1025];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let probe = Probe::open(&bytes).unwrap();
    let on_device = probe.on_device().unwrap();

    let trees = (1..=260).map(|chunks| chunks << 10).chain((18..=31).map(|power| 1 << power));
    let edges = trees.chain([3 << 20, 3 * GIB]);
    let around = edges.flat_map(|at: usize| [at - 64, at - 1, at, at + 1, at + 64, at + 1025]);
    let mut sizes = Vec::from_iter((1..=4200).chain(around));
    sizes.sort_unstable();
    let (mut hasher, mut wrong) = (blake3::Hasher::new(), Vec::new());
    for &len in &sizes {
        hasher.update(&bytes[hasher.count() as usize..len]);
        if on_device(len as u64) != Ok(Digest::from(hasher.finalize())) {
            wrong.push(len);
        }
    }
    assert!(wrong.is_empty(), "wrong at {wrong:?}");
    assert!(probe.refuses_a_miscompile());
}

/// Each body gets `in` and `out`, of 1,048,576 integers each, and its thread's `i`.
const KERNELS: [(&str, &str, &str); 6] = [
    ("right", "ok", "out[i] = in[i] + i;"),
    ("spoils_its_input", "ok", "out[i] = ++in[i];"),
    ("leaves_one", "ok", "if (i != 70000) out[i] = i;"),
    ("adds_to_poison", "ok", "out[i] = i == 70000 ? out[i] + 1 : i;"),
    ("past_the_end", "fault", "out[i] = i; if (!i) out[1048576] = 0;"),
    ("before_the_input", "fault", "out[i] = i; if (!i) in[-1] = 0;"),
];

#[test]
#[ignore = "needs a GPU"]
fn cells_end_alike_whoever_checks_them() {
    let (site, _gpu) = gpu_site();
    let (mut source, mut suite) = (String::new(), "name = 'large'\n".to_owned());
    for (name, _, body) in KERNELS {
        source += &format!(
            "__global__ void {name}(int* in, int* out) {{\n\
             int i = blockIdx.x * 1024 + threadIdx.x; {body} }}\n"
        );
        suite += &format!(
            "[[kernel]]\nname = '{name}'\nsources = ['k.cu']\ngrid = [1024]\nblock = [1024]\n\
             args = [{{ name = 'in', type = 'i32', count = 1048576, fill = 3 }},\n\
             {{ name = 'out', type = 'i32', count = 1048576, output = true }}]\n"
        );
    }
    site.write("k.cu", source);
    site.write("suite.toml", suite);
    let endings = |site: &archsweep_testkit::Site, falls_back: bool| -> Vec<[Value; 2]> {
        let swept = site.sweep("run suite.toml --toolkit 13.0 --no-explain").expect(1, "");
        let warnings = &swept.ran.stderr;
        assert_eq!(warnings.contains("the host hashes all arrays"), falls_back, "{warnings}");
        let ending = |(name, status, _)| {
            assert_eq!(swept.statuses(name), status, "{name}");
            ["outputs", "reason"].map(|key| swept.of_case("cells", name)[0][key].clone())
        };
        KERNELS.map(ending).to_vec()
    };
    // The second sweep finds its arrays in the store.
    let (first, second) = (endings(&site, false), endings(&site, false));
    // The cells are cubins and still load, but the driver will not build the checking kernels.
    let site = site.set("CUDA_DISABLE_PTX_JIT", "1");
    let taken_over = endings(&site, true);
    let on_host = endings(&site.set("ARCHSWEEP_DEVICE_CHECKS", "0"), false);
    assert_eq!(first, on_host);
    assert_eq!(second, on_host);
    assert_eq!(taken_over, on_host);
}
