//! Sources as people write them for nvcc build under NVRTC too.

use archsweep_model::Status;

use crate::support::*;

const STANDARD: &str = r#"
#include <cuda_runtime.h>
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <math.h>
#include <stdint.h>
#include <type_traits>
#include <utility>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>
struct Pair { int a; double b; };
static_assert(std::is_same_v<decltype(std::sqrt(1.f)), float> && offsetof(Pair, b) == 8, "");
static_assert(sizeof(std::uintptr_t) == 8 && UINT32_MAX == ~0u && INT_MAX == INT32_MAX, "");
constexpr float far = INFINITY;
constexpr int twice(int n) { return 2 * n; }
__global__ void k(const __half* h, std::uint64_t* bits, float* out, std::size_t n) {
    assert(n > 0);
    float x = __half2float(*h) + __bfloat162float(__float2bfloat16(*out));
    out[0] = std::exp(x) + std::abs(x) + std::pow(x, 2) + M_PI + FLT_EPSILON + CUDART_INF_F;
    out[1] = std::isnan(x) ? NAN : std::max(std::move(x), std::numeric_limits<float>::lowest());
    using namespace std;
    out[3] = pow(x, x) + pow(2.0, x) + sqrt(x) + sqrt(n) + fmax(x, 0) + max(x, 1.f);
    out[2] = far + HUGE_VALF + twice(n);
    std::memcpy(bits, out, sizeof(uint32_t));
    if (*bits == UINT64_C(1)) printf("one\n");
}
"#;

fn standard_and_cuda_headers_are_there(choice: Choice) {
    let built = Job::new(STANDARD).by(choice).flags(&["--expt-relaxed-constexpr"]).build();
    assert_eq!(built.artifact.log.text, "", "{choice:?}");
}
by_each_compiler!(standard_and_cuda_headers_are_there, [NVRTC_11, NVRTC_12, NVRTC_13]);

#[test]
fn cudas_own_libraries_are_there() {
    let source = "#include <cuda_runtime.h>\n#include <cstdint>\n#include <cooperative_groups.h>\n#include <mma.h>\n\
        __global__ void k(uint32_t* p) { *p = cooperative_groups::this_thread_block().thread_rank(); }";
    for choice in [NVRTC_11, NVRTC_12, NVRTC_13] {
        assert_says(&ptx(&Job::new(source).by(choice).build()), &["%tid.x"]);
    }
    let source = "#include <cmath>\n#include <cub/warp/warp_reduce.cuh>\n__global__ void k(int* p) {\n\
        __shared__ cub::WarpReduce<int>::TempStorage room; *p = cub::WarpReduce<int>(room).Sum(*p); }";
    for choice in [NVRTC_12, NVRTC_13] {
        assert_says(&ptx(&Job::new(source).by(choice).build()), &["redux.sync"]);
    }
}

fn tree(inner: &str) -> Job {
    let main = "\u{feff}#include \"math.h\"\r\n#include <tile.h>\r\n__global__ void k(int* p) { *p = A + B + C; }";
    let files = [
        ("src/my k.cu", main),
        ("src/math.h", "#define A 100\n"),
        ("suite/include/tile.h", "#include \"detail/inner.h\"\n"),
        ("suite/include/detail/inner.h", inner),
    ];
    Job::of(&files).in_folder("suite", &["../src/my k.cu"]).flags(&["-I", "include", "-DC=3"])
}

fn a_cases_own_headers_are_found(choice: Choice) {
    assert_says(&ptx(&tree("#define B 20\n").by(choice).build()), &[" 123;"]);
}
by_each_compiler!(a_cases_own_headers_are_found, [NVRTC_11, NVRTC_12, NVRTC_13]);

fn messages_have_the_suites_paths(choice: Choice) {
    let message = tree("\n__device__ int B = nowhere;\n").by(choice).fails(Status::BuildFailed);
    assert!(message.starts_with("include/detail/inner.h(2): error"), "{message}");
    assert!(!message.contains("archsweep-builds"), "{message}");
}
by_each_compiler!(messages_have_the_suites_paths, [NVRTC_12]);

#[test]
fn host_code_under_nvrtc_points_to_nvcc() {
    let job = Job::new(&format!("#include <vector>\n{PLAIN}")).by(NVRTC_12);
    assert_says(&job.fails(Status::BuildFailed), &["vector", "compiler = \"nvcc\""]);
}

#[test]
fn a_name_that_nvcc_knows_by_itself_points_to_its_header() {
    let code = "__global__ void k(float* p, uint n) { *p = n < INT_MAX ? M_PI : -INFINITY; }";
    let message = Job::new(code).by(NVRTC_12).fails(Status::BuildFailed);
    assert_says(&message, &["include <climits> and <cmath> and <sys/types.h>."]);
    let mended = format!("#include <climits>\n#include <cmath>\n#include <sys/types.h>\n{code}");
    assert_eq!(Job::new(&mended).by(NVRTC_12).build().artifact.log.text, "");
}

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn math_under_std_is_the_code_that_nvcc_gives() {
        let source = "#include <cmath>\n__global__ void k(float* p) { *p = std::pow(*p, p[1]) + std::sin(*p) + std::fabs(*p); p[2] = NAN; p[3] = -INFINITY; p[4] = std::pow(p[4], 2) + std::sqrt(threadIdx.x); }";
        let [by_nvrtc, by_nvcc] = [NVRTC_13, NVCC].map(|it| {
            dump(&Job::new(source).by(it).flags(&["--expt-relaxed-constexpr"]).build(), "-sass")
        });
        assert_eq!(by_nvrtc.lines().zip(by_nvcc.lines()).find(|(a, b)| a != b), None);
    }
}
