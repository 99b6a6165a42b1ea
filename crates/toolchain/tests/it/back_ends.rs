//! PTX through a chosen back end, and machine code as text.

use archsweep_model::{ImageKind, Status};
use archsweep_toolchain::Toolchain;

use crate::support::{Built, *};

const SCALE: &str = "namespace n { __constant__ float factor; }
template <class T> __global__ void scale(T* p) { *p = *p * n::factor + p[1]; }";

fn listing(built: &Built) -> String {
    let read = |digest| Ok(blob(built, digest).to_vec());
    ALL.disassemble(&built.artifact.image, &read, &|| false).unwrap()
}

/// The PTX of a build as the sources of another, with its lowered names.
fn again(built: &Built) -> Job {
    let artifact = &built.artifact;
    let names = ["a.ptx", "b.ptx"].into_iter();
    let files = Vec::from_iter(names.zip(artifact.ptx.iter().map(|&it| blob(built, it))));
    let symbols = Vec::from_iter(artifact.lowered_symbols.iter().map(String::as_str));
    Job::of(&files).entry(&artifact.lowered_name).symbols(&symbols).target("sm_90")
}

fn scale(choice: Choice) -> Job {
    Job::new(SCALE).entry("scale<float>").symbols(&["n::factor"]).by(choice)
}

fn ptx_that_a_back_end_cannot_take_is_unsupported_and_broken_ptx_fails(choice: Choice) {
    let module = |version, target, body| {
        let text = format!(
            ".version {version}\n.target {target}\n.address_size 64\n.entry k() {{ {body}; }}"
        );
        Job::of(&[("k.ptx", text)])
    };
    let new = module("99.0", "sm_90", "not.yet.invented").by(choice).target("sm_90");
    assert_says(&new.fails(Status::Unsupported), &["too new"]);
    module("7.8", "sm_90", "ret").by(choice).target("sm_80").fails(Status::Unsupported);
    module("7.8", "sm_90", "rte").by(choice).target("sm_90").fails(Status::BuildFailed);
}
by_each_compiler!(ptx_that_a_back_end_cannot_take_is_unsupported_and_broken_ptx_fails, [NVRTC_12]);

fn contraction_can_be_turned_off_however_the_units_are_linked(choice: Choice) {
    let pair = |linking| {
        let flags = [linking, "-fmad=false", "-Xnvlink=-Xnvvm=-fma=0"];
        Job::case(&["lto_pair.cu", "lto_pair_helper.cu"]).by(choice).flags(&flags)
    };
    let text = ptx(&pair("-dlto").target("compute_80").build());
    assert!(text.contains("mul.rn.f32") && !text.contains("fma."), "{text}");
    let separate = pair("-rdc=true").target("compute_80").build().artifact;
    assert_says(&separate.log.flag_notes.concat(), &["only with -dlto"]);
}
by_each_compiler!(contraction_can_be_turned_off_however_the_units_are_linked, [NVRTC_12, NVRTC_13]);

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_compiler_assembles_newer_ptx_exactly_if_it_says_so() {
        let written = scale(NVRTC_13).build();
        for choice in EVERY {
            let job = again(&written).by(choice);
            let offer =
                ALL.offers().into_iter().find(|it| Some(&it.id) == job.spec.compiler.as_ref());
            if !offer.unwrap().assembles_ptx {
                assert_eq!(choice, NVRTC_11);
                assert_says(&job.fails(Status::NotRun), &["neither ptxas nor nvJitLink"]);
                continue;
            }
            let built = job.build();
            let (artifact, label) = (&built.artifact, job.label());
            assert_eq!((artifact.image.kind, artifact.image.needs_link), (ImageKind::Cubin, false));
            assert_eq!(artifact.lowered_symbols, written.artifact.lowered_symbols);
            assert_eq!(artifact.parameters, written.artifact.parameters);
            assert_eq!(artifact.ptx, written.artifact.ptx);
            let was_lowered = artifact.log.flag_notes.concat().contains(".version was lowered");
            assert_eq!(was_lowered, choice.0 != "13.0", "{label}");
            let unoptimised = listing(&job.flags(&["-Xptxas=-O0"]).build());
            assert!(unoptimised.len() > listing(&built).len(), "{label}");
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_toolkits_own_ptx_gives_the_code_of_an_ordinary_build() {
        for flags in [&[][..], &["-G"], &["-lineinfo", "-fmad=false"]] {
            let written = scale(NVCC).flags(flags).build();
            assert_eq!(listing(&again(&written).by(NVCC).flags(flags).build()), listing(&written));
            assert_says(&listing(&again(&written).by(NVRTC_12).flags(flags).build()), &["EXIT"]);
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn several_modules_are_linked_or_left_to_the_driver() {
        let written = Job::case(&["lto_pair.cu", "lto_pair_helper.cu"]).by(NVRTC_13).build();
        for choice in BOTH {
            let built = again(&written).by(choice).flags(&["-rdc=true"]).build();
            assert_eq!(
                (built.artifact.image.parts.len(), built.artifact.image.needs_link),
                (1, false)
            );
            assert_says(&listing(&built), &["FMUL", "FADD"]);
        }
        let job = again(&written).by(NVCC).target("compute_90").flags(&["-Xptxas=-O0"]);
        let image = job.build().artifact.image;
        assert_eq!((image.kind, image.needs_link), (ImageKind::Ptx, true));
        assert_eq!((image.parts, image.jit.optimization_level), (written.artifact.ptx, Some(0)));
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_listing_needs_machine_code_and_a_tool_that_knows_its_target() {
        let fatbin = Job::new(PLAIN).by(NVCC).target("as_built").flags(&["-arch=sm_80"]).build();
        assert_says(&listing(&fatbin), &["sm_80", "FFMA"]);
        let refusal = |toolchain: &Toolchain, built: Built| {
            let read = |digest| Ok(blob(&built, digest).to_vec());
            toolchain.disassemble(&built.artifact.image, &read, &|| false).unwrap_err().status
        };
        let plain = |target| Job::new(PLAIN).by(NVRTC_11).target(target).build();
        assert_eq!(refusal(&ALL, plain("compute_80")), Status::Unsupported);
        assert_eq!(refusal(&ALL, plain("sm_35")), Status::NotRun);
        let bare = Toolchain::discover(&search(&[]));
        assert!(ALL.can_disassemble() && !bare.can_disassemble());
        assert_eq!(refusal(&bare, fatbin), Status::NotRun);
    }
}
