//! Kernels that invite a pass, or blame for the wrong thing.

use crate::{site, write_suite};

const KERNELS: &str = "
#define KERNEL(name) extern \"C\" __global__ void name(int* out)
KERNEL(last_wins) { __shared__ volatile int s; s = threadIdx.x; __syncthreads(); out[threadIdx.x] = s; }
KERNEL(all_agree) { __shared__ volatile int s; s = 1; __syncthreads(); out[threadIdx.x] = s; }
KERNEL(old_only) {
#if __CUDA_ARCH__ < 900
  out[threadIdx.x] = 1;
#endif
}
KERNEL(by_version) { out[threadIdx.x] = __CUDACC_VER_MAJOR__ >= 13 ? 2 : 1; }
KERNEL(by_target) { out[threadIdx.x] = __CUDA_ARCH__ >= 900 ? 4321 : 1; }
KERNEL(neighbour) { out[threadIdx.x] = __CUDA_ARCH__ >= 900 ? 8765 : 1; }
";

#[test]
fn each_fault_is_found_and_laid_where_it_belongs() {
    let site = site();
    site.write("k.cu", KERNELS);
    let cases = ["last_wins", "all_agree", "old_only", "by_version", "by_target"].map(|name| {
        format!(
            "[[kernel]]\nname = '{name}'\nsources = ['k.cu']\ngrid = [1]\nblock = [64]\n\
             args = [{{ name = 'out', type = 'i32', count = 64, output = true }}]\n"
        )
    });
    write_suite(&site, "toolkits = ['12.4', '13.0']", &cases.concat());
    let swept = site.sweep("run suite.toml --reference 8.0,9.0 --compiler nvrtc").expect(1, "");
    let causes = ["last_wins", "all_agree", "by_version"].map(|it| swept.causes(it));
    assert_eq!(causes, ["race", "", "other_source"], "{}", swept.ran.stdout);

    let findings = swept.of_case("findings", "old_only");
    let groups = findings.iter().flat_map(|it| it["groups"].as_array().unwrap());
    let blamed = groups.filter(|it| it["messages"].to_string().contains("unwritten"));
    let blamed = Vec::from_iter(blamed.map(|it| it["when"].to_string()));
    assert!(!blamed.is_empty() && blamed.iter().all(|it| it.contains("9.0")), "{blamed:?}");

    let code = swept.of_case("findings", "by_target")[0]["explanation"]["code"][0].to_string();
    assert!(code.contains("4321") && !code.contains("8765"), "{code}");
}
