//! Targets, and what is read from compiled code.

use std::sync::LazyLock;

use archsweep_image::loaded::Loaded;
use archsweep_model::{Capability, ElementType, ImageKind, ParameterKind as Kind, Status};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::support::{Built, *};

const SIGNATURE: &str = "void k(long n, float a, const double* __restrict__ x, char* raw, int3 v, bool on) \
    { *raw = n + a + *x + v.y + on; }";
const SIZES: [u32; 6] = [8, 4, 8, 8, 12, 1];

fn with_c_name() -> Job {
    Job::new(&format!("extern \"C\" __global__ {SIGNATURE}"))
}

fn sizes(built: &Built) -> Vec<u32> {
    built.artifact.parameters.iter().flatten().map(|it| it.size).collect()
}

fn parameters_have_the_types_that_the_code_shows(choice: Choice) {
    let kinds = |job: Job| {
        Vec::from_iter(job.build().artifact.parameters.unwrap().iter().map(|it| it.kind))
    };
    let wide = Kind::IntegerOrPointer;
    assert_eq!(
        kinds(with_c_name().by(choice)),
        [wide, Kind::Float, wide, wide, Kind::Aggregate, Kind::Integer]
    );
    let to_doubles = Kind::Pointer(Some(ElementType::F64));
    assert_eq!(
        kinds(Job::new(&format!("__global__ {SIGNATURE}")).by(choice)),
        [
            Kind::Integer,
            Kind::Float,
            to_doubles,
            Kind::Pointer(None),
            Kind::Aggregate,
            Kind::Integer
        ]
    );
}
by_each_compiler!(parameters_have_the_types_that_the_code_shows, [NVRTC_12]);

#[test]
fn only_writable_variables_count() {
    for target in ["sm_90", "compute_90"] {
        let has =
            |source| Job::new(source).by(NVRTC_12).target(target).build().artifact.has_variables;
        assert!(has("__global__ void k(int* p) { static int calls; *p = calls++; }"));
        assert!(!has("__constant__ int c; __global__ void k() { printf(\".global x %d\", c); }"));
    }
}

fn the_same_build_gives_the_same_bytes(choice: Choice) {
    let source = "namespace { __device__ int n; } __global__ void k(int* p) { *p = n++; }";
    let job = Job::new(source).by(choice).flags(&["-G", "-rdc=true"]);
    let [first, second] = std::thread::scope(|s| {
        [(); 2].map(|()| s.spawn(|| job.build())).map(|it| it.join().unwrap())
    });
    assert_eq!(first.artifact, second.artifact);
    assert_says(&ptx(&first), &["1 \"k.cu\""]);
}
by_each_compiler!(the_same_build_gives_the_same_bytes, [NVRTC_12]);

static PREBUILT: LazyLock<[(&str, Vec<u8>); 3]> = LazyLock::new(|| {
    let cubin = with_c_name().by(NVCC).build();
    let targets =
        ["-gencode", "arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=compute_80"];
    let fatbin = with_c_name().by(NVCC).target("as_built").flags(&targets).build();
    assert_eq!(fatbin.artifact.image.kind, ImageKind::Fatbin);
    [
        ("k.ptx", ptx(&cubin).into()),
        ("k.cubin", image(&cubin).into()),
        ("k.fatbin", image(&fatbin).into()),
    ]
});

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn kepler_to_blackwell_are_built_and_read_back() {
        for (choice, target) in [
            (NVRTC_11, "sm_35"),
            (NVRTC_12, "sm_50"),
            (NVRTC_12, "sm_90a"),
            (NVCC, "sm_100f"),
            (NVRTC_13, "sm_120"),
        ] {
            let built = with_c_name().by(choice).target(target).build();
            assert_says(&ptx(&built), &[&format!(".target {target}\n")]);
            let alone = Job::of(&[("k.cubin", image(&built))]).build();
            assert_eq!(sizes(&alone), SIZES, "{target}");
            assert!(
                alone.artifact.resources.unwrap().registers > 0 && !alone.artifact.has_variables
            );
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_target_that_the_toolkit_lacks_is_unsupported() {
        for (choice, target) in
            [(NVCC, "sm_70"), (NVRTC_12, "compute_120"), (NVRTC_11, "sm_90a"), (NVCC, "sm_80a")]
        {
            let message = Job::new(PLAIN).by(choice).target(target).fails(Status::Unsupported);
            assert_says(&message, &[&format!("CUDA {} cannot build", choice.0)]);
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn resources_are_those_of_the_kernel() {
        let source = "__global__ void other(int* p) { *p = 1; }\n\
        __global__ void k(int* p) { __shared__ int s[100]; volatile int own[64];\n\
        s[*p] = own[p[1]]; own[p[2]] = 1; __syncthreads(); *p = s[p[3]]; }";
        for (choice, target, flags) in [
            (NVRTC_11, "sm_35", &[][..]),
            (NVRTC_11, "sm_90", &[]),
            (NVRTC_12, "sm_80", &[]),
            (NVRTC_12, "sm_90", &[]),
            (NVRTC_12, "sm_90", &["-rdc=true"]),
            (NVRTC_13, "sm_80", &[]),
            (NVRTC_13, "sm_90", &["-dlto"]),
            (NVRTC_13, "sm_120", &[]),
            (NVCC, "sm_90", &[]),
            (NVCC, "sm_90", &["-rdc=true"]),
        ] {
            let job = Job::new(source).by(choice).target(target).flags(flags);
            let found = job.build().artifact.resources.unwrap();
            assert_eq!(
                (found.shared_bytes, found.stack_bytes, found.spill_bytes),
                (400, 256, Some(0)),
                "{}",
                job.label()
            );
        }

        let crowded = "__global__ void k(volatile float* p) { float v[64];\n#pragma unroll\n\
        for (int i = 0; i < 64; i++) v[i] = p[i];\n#pragma unroll\nfor (int i = 0; i < 64; i++) p[i] = v[63 - i]; }";
        let found = Job::new(crowded)
            .by(NVRTC_12)
            .flags(&["-maxrregcount=32"])
            .build()
            .artifact
            .resources
            .unwrap();
        assert!(found.registers == 32 && found.spill_bytes > Some(0), "{found:?}");
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn prebuilt_images_are_read_and_kept_as_they_are() {
        for (name, bytes) in &*PREBUILT {
            let job = Job::of(&[(name, bytes)]);
            let built = job.clone().flags(&["-O3"]).build();
            assert_eq!((sizes(&built), image(&built)), (SIZES.into(), &bytes[..]));
            assert_says(&built.artifact.log.flag_notes[0], &["-O3 was left out"]);
            assert_says(
                &job.clone().flags(&["-G"]).fails(Status::Unsupported),
                &["`-G` cannot apply"],
            );
            assert_says(&job.entry("q").fails(Status::BuildFailed), &["the kernels are: k"]);
            assert_says(&Job::of(&[(name, &bytes[..100])]).fails(Status::BuildFailed), &[name]);
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn compressed_fatbins_are_read() {
        for mode in ["-compress-mode=speed", "-compress-mode=size"] {
            let flags = ["-arch=sm_80", "-Xfatbin=-compress-all", mode];
            assert_eq!(
                sizes(&with_c_name().by(NVCC).target("as_built").flags(&flags).build()),
                SIZES
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        #[ignore = "needs micromamba and g++; .ci/run has them"]
        fn a_damaged_image_is_read_or_refused(which in 0..3usize, changes in prop::collection::vec(any::<(Index, u8)>(), 1..12)) {
            let (name, mut bytes) = PREBUILT[which].clone();
            for (at, byte) in changes {
                *at.get_mut(&mut bytes) = byte;
            }
            if let Err(failure) = Job::of(&[(name, bytes)]).attempt(&ALL, &|| false) {
                prop_assert_eq!(failure.status, Status::BuildFailed);
            }
        }
    }
}

#[test]
fn a_cubin_with_line_information_gives_its_ptx_back() {
    let instructions = |flags: &[&str]| {
        let built = Job::new(PLAIN).by(NVRTC_12).target("sm_90").flags(flags).build();
        let (code, blobs) =
            Loaded::of_image(image(&built), Capability::new(9, 0))[0].kernel("k")?;
        let words = |text: &str| {
            let module = archsweep_ptx::parse(text.trim_end_matches('\0')).unwrap();
            Vec::from_iter(module.instructions().map(|it| it.mnemonic.clone()))
        };
        let found = blobs.last().filter(|_| !code.artifact.ptx.is_empty())?;
        Some(words(str::from_utf8(found).unwrap()) == words(&ptx(&built)))
    };
    assert_eq!([instructions(&["-lineinfo"]), instructions(&[])], [Some(true), None]);
}
