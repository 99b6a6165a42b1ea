//! Every kind of argument reaches the kernel, and nothing carries over between repeats.

use archsweep_model::Digest;

use crate::gpu_site;

const KERNELS: &str = r#"
#include <cstdint>
#include <cuda_fp16.h>
namespace app {
struct Params { std::uint8_t tag; const int* in; uint3 size; double scale; };
__constant__ int weights[4];
__device__ int calls = 100;
template <typename T>
__global__ void kinds(Params p, __half h, bool flag, const void* nothing, T* out) {
  out[0] = p.tag; out[1] = p.in[3]; out[2] = p.size.z; out[3] = p.scale;
  out[4] = __half2float(h); out[5] = flag && !nothing; out[6] = weights[2]; out[7] = ++calls;
  printf("this goes nowhere near the worker's protocol\n");
}
}
__global__ void roomy(int* out) {
  extern __shared__ int tile[];
  tile[15000 + threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] += tile[15007 - threadIdx.x];
}
__global__ void large(int* out) { out[blockIdx.x * 1024 + threadIdx.x] = blockIdx.x; }
"#;

/// A launch with an argument of each kind, for a kernel whose symbol and output are as given.
pub fn launch_of_kinds(weights: &str, count: u32) -> String {
    format!(
        r#"
grid = [1]
block = [1]
symbols = [{{ name = "{weights}", type = "i32", count = 4, fill = 6 }}]
args = [
  {{ name = "p", fields = [
    {{ name = "tag", type = "u8", value = 1 }},
    {{ name = "in", type = "i32", count = 4, fill = 2 }},
    {{ name = "size", type = "u32", value = [7, 8, 3] }},
    {{ name = "scale", type = "f64", value = 4.0 }},
  ] }},
  {{ name = "h", type = "f16", value = 5.0 }},
  {{ name = "flag", type = "bool", value = true }},
  {{ name = "nothing", null = true }},
  {{ name = "out", type = "i32", count = {count}, output = true }},
]
"#
    )
}

const SUITE: &str = r#"
name = "arguments"
[matrix]
toolkits = ["13.0"]
targets = ["native", "compute_75"]

[[kernel]]
name = "roomy"
sources = ["k.cu"]
grid = [1]
block = [8]
shared_bytes = 60032
args = [{ name = "out", type = "i32", count = 8, fill = 10, output = true }]

[[kernel]]
name = "large"
sources = ["k.cu"]
grid = [40000]
block = [1024]
args = [{ name = "out", type = "i32", count = 40960000, output = true }]

[[kernel]]
name = "kinds"
sources = ["k.cu"]
entry = "app::kinds<int>"
"#;

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_argument_arrives() {
    let (site, _gpu) = gpu_site();
    site.write("k.cu", format!("#include <cstdio>\n{KERNELS}"));
    site.write("suite.toml", SUITE.to_owned() + &launch_of_kinds("app::weights", 8));
    let digest = |values: Vec<i32>| {
        Digest::of(&values.into_iter().flat_map(i32::to_le_bytes).collect::<Vec<_>>()).to_string()
    };
    let wanted = [
        ("kinds", digest(vec![1, 2, 3, 4, 5, 1, 6, 101])),
        ("roomy", digest((10..18).rev().collect())),
        ("large", digest((0..40_960_000).map(|index| index / 1024).collect())),
    ];
    for compiler in ["nvrtc", "nvcc"] {
        let swept = site.sweep(&format!("run suite.toml --compiler {compiler}")).expect(0, "");
        for (case, digest) in &wanted {
            let cells = swept.of_case("cells", case);
            assert_eq!(cells.len(), 2);
            for cell in cells {
                assert_eq!(cell["outputs"]["out"], serde_json::json!([digest]), "{cell}");
            }
        }
    }
}
