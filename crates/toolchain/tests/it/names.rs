//! Entries and symbols as C++ spells them.

use archsweep_model::Status;

use crate::support::*;

const SOURCE: &str = r#"
namespace blas {
template <class T, int N = 3> __global__ void scale(T* p) { static_assert(N > 0, "empty tile"); *p *= N; }
template <class T> __device__ T seed;
__constant__ float weights[4];
__global__ void plain(float* p) { *p = weights[1] + seed<float>; }
}
__device__ int count;
namespace { __global__ void hidden(int* p) { *p = 1; } }
static __global__ void local(int* p) { *p = count++; }
__global__ void twice(int* p) { *p = 2; }
__global__ void twice(float* p) { *p = 2; }
extern "C" __global__ void f(int* p) { *p = 3; }
#define ALIAS f
"#;

fn templates_and_namespaces_are_lowered(choice: Choice) {
    let job = Job::new(SOURCE).by(choice).entry("blas::scale<unsigned>");
    let artifact = job.symbols(&["count", "blas::weights", "blas::seed<float>"]).build().artifact;
    assert_eq!(artifact.lowered_name, "_ZN4blas5scaleIjLi3EEEvPT_");
    assert_eq!(artifact.lowered_symbols, ["count", "_ZN4blas7weightsE", "_ZN4blas4seedIfEE"]);
}
by_each_compiler!(templates_and_namespaces_are_lowered, [NVRTC_11, NVRTC_12, NVRTC_13]);

fn every_kind_of_kernel_can_be_named(choice: Choice) {
    for (entry, flags, ending) in [
        ("hidden", &[][..], "6hiddenEPi"),
        ("local", &["-rdc=true"], "_Z5localPi"),
        ("twice(float *)", &[], "_Z5twicePf"),
        ("ALIAS", &[], "f"),
    ] {
        let name =
            Job::new(SOURCE).by(choice).entry(entry).flags(flags).build().artifact.lowered_name;
        assert!(name.ends_with(ending), "{entry} is {name}");
    }
}
by_each_compiler!(every_kind_of_kernel_can_be_named, [NVRTC_12]);

fn a_wrong_name_lists_those_that_exist(choice: Choice) {
    let job = || Job::new(SOURCE).by(choice);
    let fails = |job: Job| job.fails(Status::BuildFailed);
    assert_says(&fails(job().entry("plan")), &["no kernel `plan` in k.cu", "blas::plain, f"]);
    assert_says(&fails(job().entry("twice")), &["twice(float*), twice(int*)"]);
    assert_says(&fails(job().entry("blas::scale<int, 0>")), &["empty tile"]);
    assert_says(&fails(job().entry("f").symbols(&["weights"])), &["no variable", "blas::weights"]);
}
by_each_compiler!(a_wrong_name_lists_those_that_exist, [NVRTC_12]);

fn a_template_may_be_in_any_unit(choice: Choice) {
    let job = Job::of(&[
        ("a.cu", PLAIN),
        ("b.cu", "template <int N> __global__ void t(int* p) { *p = N; }"),
    ]);
    assert_eq!(job.by(choice).entry("t<2>").build().artifact.lowered_name, "_Z1tILi2EEvPi");
}
by_each_compiler!(a_template_may_be_in_any_unit, [NVRTC_12]);
