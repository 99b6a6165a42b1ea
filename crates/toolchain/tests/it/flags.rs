//! Each flag takes effect, is noted, or stops the build.

use archsweep_model::{JitOptions, Status};

use crate::support::*;

fn device_flags_reach_the_compiler(choice: Choice) {
    let with = |flags| Job::new(PLAIN).by(choice).flags(flags).build();
    let plain = with(&[]);
    assert_says(&ptx(&plain), &["fma.rn.f32"]);
    assert_says(&ptx(&with(&["-fmad=true", "--fmad", "false"])), &["mul.rn.f32"]);
    assert_says(&ptx(&with(&["--use_fast_math"])), &["fma.rn.ftz.f32"]);
}
by_each_compiler!(device_flags_reach_the_compiler, [NVRTC_11, NVRTC_12, NVRTC_13]);

#[test]
fn host_flags_under_nvrtc_are_noted() {
    let job = || Job::new(PLAIN).by(NVRTC_12);
    let noted = job().flags(&["-O3", "-Xcompiler", "-fPIC", "-o", "k.o"]).build().artifact;
    assert_eq!(noted.image, job().build().artifact.image);
    assert_says(
        &noted.log.flag_notes.join("\n"),
        &["-O3 was left out", "-Xcompiler -fPIC was", "-o k.o was"],
    );
    job().flags(&["-Xcompiler=-DA=1"]).fails(Status::Unsupported);
}

fn back_end_flags_for_ptx_go_to_the_driver_or_are_unsupported(choice: Choice) {
    let job = |flags| Job::new(PLAIN).by(choice).target("compute_80").flags(flags);
    let artifact = job(&["-Xptxas=--opt-level,1,-v", "-maxrregcount=32"]).build().artifact;
    assert_eq!(
        artifact.image.jit,
        JitOptions { optimization_level: Some(1), max_registers: Some(32) }
    );
    assert_eq!(artifact.log.flag_notes.len(), 2);
    assert_says(&job(&["-Xptxas=-dlcm=cg"]).fails(Status::Unsupported), &["-dlcm=cg"]);
}
by_each_compiler!(back_end_flags_for_ptx_go_to_the_driver_or_are_unsupported, [NVRTC_12]);

fn wrong_flags_are_refused(choice: Choice) {
    let job = |flags| Job::new(PLAIN).by(choice).flags(flags);
    assert_says(&job(&["--use_fast_maths"]).fails(Status::BuildFailed), &["use_fast_maths"]);
    assert_says(&job(&["G"]).fails(Status::BuildFailed), &["`G` is not a flag"]);
    assert_says(&job(&["-arch=sm_80"]).fails(Status::Unsupported), &["as_built"]);
}
by_each_compiler!(wrong_flags_are_refused, [NVRTC_12]);

/// Reference cells are built with `-lineinfo`, and stand for the code without it.
fn source_lines_leave_the_instructions_as_they_are(choice: Choice) {
    for unit in ["warp_sum.cu", "libm_powf.cu", "shift_wide.cu"] {
        let [plain, lined] = [&[][..], &["-lineinfo"]]
            .map(|flags| ptx(&Job::case(&[unit]).by(choice).flags(flags).build()));
        let instructions = |text: &str| {
            let statements = text.lines().filter(|line| line.ends_with(';'));
            Vec::from_iter(statements.map(str::to_owned))
        };
        assert!(lined.contains(".loc\t") && !plain.contains(".loc\t"));
        assert_eq!(instructions(&plain), instructions(&lined), "{unit} by {choice:?}");
    }
}
by_each_compiler!(source_lines_leave_the_instructions_as_they_are, [NVRTC_11, NVRTC_12, NVRTC_13]);

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn back_end_flags_change_the_machine_code_alone() {
        for choice in EVERY {
            let with = |flags| Job::new(PLAIN).by(choice).flags(flags).build();
            let (plain, slow) = (with(&[]), with(&["-Xptxas", "-O0"]));
            assert_eq!(slow.artifact.ptx, plain.artifact.ptx);
            assert!(dump(&slow, "-sass").len() > dump(&plain, "-sass").len(), "{choice:?}");
        }
    }
}
