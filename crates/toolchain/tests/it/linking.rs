//! Kernels in several files.

use archsweep_model::{ImageKind, Status};

use crate::support::*;

fn pair(choice: Choice, flags: &[&str]) -> Job {
    Job::case(&["lto_pair.cu", "lto_pair_helper.cu"]).by(choice).flags(flags)
}

fn ptx_is_linked_by_the_driver_or_optimised_into_one_module(choice: Choice) {
    let image = |flag| pair(choice, &[flag]).target("compute_80").build().artifact.image;
    let (separate, optimised) = (image("-rdc=true"), image("-dlto"));
    assert_eq!(
        (separate.kind, separate.parts.len(), separate.needs_link),
        (ImageKind::Ptx, 2, true)
    );
    assert_eq!(
        (optimised.kind, optimised.parts.len(), optimised.needs_link),
        (ImageKind::Ptx, 1, false)
    );
}
by_each_compiler!(ptx_is_linked_by_the_driver_or_optimised_into_one_module, [NVRTC_12, NVRTC_13]);

#[test]
fn without_nvjitlink_the_driver_links_and_nothing_optimises() {
    let artifact = pair(NVRTC_11, &[]).build().artifact;
    assert_eq!((artifact.image.parts.len(), artifact.image.needs_link), (2, true));
    assert_says(&artifact.log.flag_notes[0], &["-rdc=true was added"]);
    assert_says(&pair(NVRTC_11, &["-dlto"]).fails(Status::Unsupported), &["nvJitLink"]);
}

fn an_undefined_function_fails_the_build(choice: Choice) {
    for flag in ["-rdc=true", "-dlto"] {
        let job = Job::case(&["lto_pair.cu"]).by(choice).flags(&[flag]);
        assert_says(&job.fails(Status::BuildFailed), &["product"]);
    }
}
by_each_compiler!(an_undefined_function_fails_the_build, [NVRTC_12]);

mod tooled {
    use super::*;

    /// The recorded outputs differ by whether the multiplication is fused into the addition.
    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn the_pair_is_fused_exactly_where_it_was_recorded_so() {
        for choice in [NVCC, NVRTC_12] {
            for (flags, fused) in [
                (&["-rdc=true"][..], false),
                (&["-dlto"], true),
                (&["-dlto", "-fmad=false"], true),
                (&["-dlto", "-Xnvlink=-Xnvvm=-fma=0"], false),
            ] {
                let job = pair(choice, flags);
                let built = job.build();
                assert_eq!(dump(&built, "-sass").contains("FFMA"), fused, "{}", job.label());
                assert!(!built.artifact.image.needs_link && built.artifact.resources.is_some());
                assert_says(&ptx(&built), &[".entry lto_pair"]);
                assert_eq!(built.artifact.log.text, "");
            }
        }
    }
}
