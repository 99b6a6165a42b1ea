//! State spaces, bounds and uninitialised values.

use archsweep_reference::{Buffer, HazardKind::*, SourceLine};

use crate::{launch, module, run, run_modules};

#[test]
fn generic_vectors_reach_shared_and_local_memory() {
    run(2, 32, ".local .align 8 .b8 own[8]; cvta.local.u64 %d0, own; st.v2.u32 [%d0], {%i, -2};
        cvt.u64.u32 %d1, %cell; cvta.shared.u64 %d1, %d1; ld.local.s8 %r0, [own+4]; st.u32 [%d1], %r0;
        ld.shared.u32 %r1, [%cell]; ld.v2.u32 {%r2, _}, [%d0]; mul.lo.u32 %v, %r1, %r2;
        isspacep.shared %p0, %d1; isspacep.global %p1, %d0; @!%p0 trap; @%p1 trap;")
    .gives(|i| i.wrapping_mul(2).wrapping_neg());
}

#[test]
fn a_buffer_can_stand_for_a_variable() {
    let mut launch = launch(1, 1);
    let variable = Some("scale".to_owned());
    launch.buffers.push(Buffer { bytes: vec![6, 0, 0, 0], variable, ..Buffer::default() });
    let body = "ld.const.v2.u32 {%r0, %r1}, [scale]; mul.lo.u32 %v, %r0, %r1;";
    run_modules(&[&module(".const .align 8 .u32 scale[2] = {1, 7};", body)], launch).gives(|_| 42);
}

#[test]
fn a_bad_access_is_skipped_and_named() {
    let ran = run(1, 4, ".loc 1 9 1\n st.global.u32 [%out+8], 1; ret;");
    let hazard = &ran.0.hazards[0];
    assert_eq!((hazard.kind, hazard.count), (OutOfBounds, 2));
    assert_eq!(
        hazard.text,
        "thread 2 of block 0 wrote 4 bytes at byte 16 of `out`, which has 16 bytes"
    );
    assert_eq!(hazard.line, Some(SourceLine { file: "k.cu".into(), line: 9 }));
    assert!(ran.0.buffers[1].is_unwritten(0..8) && !ran.0.buffers[1].is_unwritten(8..9));
    for (body, kind) in [
        ("ld.global.u32 %v, [%data+-4];", OutOfBounds),
        ("ld.u32 %v, [0];", OutOfBounds),
        (".shared .b32 next; st.shared.u32 [tile+512], 1;", OutOfBounds),
        (
            ".local .b32 own[4]; .param .b32 p; mov.u64 %d0, own; st.local.u32 [%d0+16], 1;",
            OutOfBounds,
        ),
        ("ld.global.v2.u32 {%v, %r0}, [%data+4];", Misaligned),
    ] {
        assert_eq!(run(1, 1, body).hazards(), [kind], "{body}");
    }
}

#[test]
fn the_heap_knows_what_was_freed() {
    let run = |end: &str| {
        let heap = ".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);";
        let body = format!("call (%d0), malloc, (8); st.u32 [%d0+4], %t; {end}");
        run_modules(&[&module(heap, &body)], launch(1, 32))
    };
    run("ld.u32 %v, [%d0+4]; call free, (%d0);").gives(|t| t);
    assert_eq!(run("call free, (%d0); ld.u32 %v, [%d0+4];").hazards(), [OutOfBounds]);
    assert_eq!(run("ld.u32 %v, [%d0];").hazards(), [Uninitialised]);
}

#[test]
fn an_uninitialised_value_counts_only_where_it_matters() {
    let with = |end: &str| run(1, 32, &format!("ld.shared.u32 %r0, [%cell]; {end}"));
    for end in [
        "add.u32 %v, %r0, 1;",
        "setp.eq.u32 %p0, %r0, 0; @%p0 bra skip; skip:",
        "setp.eq.u32 %p0, %r0, 0; @%p0 mov.u32 %v, 1;",
        "and.b32 %r0, %r0, 4; cvt.u64.u32 %d0, %r0; add.u64 %d0, %d0, %data; ld.u32 %r1, [%d0];",
        "st.shared.u8 [%cell], 1; ld.shared.u16 %v, [%cell];",
        "mov.u32 %v, %r5;",
    ] {
        assert_eq!(with(end).hazards(), [Uninitialised], "{end}");
    }
    with("mad.wide.u32 %d0, %t, 4, %data; st.global.u32 [%d0], %r0;").gives(|_| 0);
    with("setp.lt.u32 %p0, %t, 32; selp.b32 %v, 3, %r0, %p0;").gives(|_| 3);
    with("or.b32 %r0, %r0, 6; st.shared.u32 [%cell], %r0; ld.shared.u8 %v, [%cell]; and.b32 %v, %v, 2;")
        .gives(|_| 2);
}

#[test]
fn an_asynchronous_copy_arrives_when_its_group_is_awaited() {
    let with = |pending: u32| {
        run(1, 32, &format!("mad.wide.u32 %d0, %t, 4, %data; add.u32 %r0, %t, 0x500; st.u32 [%d0], %r0;
            cp.async.ca.shared.global [%cell], [%d0], 4, 1; cp.async.commit_group; cp.async.commit_group;
            cp.async.wait_group {pending}; ld.shared.u32 %v, [%cell];"))
    };
    with(1).gives(|t| t);
    assert_eq!(with(2).hazards(), [Uninitialised]);
}

#[test]
fn wide_shifts_and_divisions_by_zero_are_noted_only_if_used() {
    let shift = "mul.lo.u32 %r0, %t, 2; shl.b32 %v, 1, %r0;";
    assert_eq!(run(1, 32, shift).hazards(), [WideShift]);
    run(1, 32, &format!("{shift} setp.lt.u32 %p0, %r0, 32; selp.b32 %v, %v, 7, %p0;"))
        .gives(|t| 1_u32.checked_shl(2 * t).unwrap_or(7));
    let divide = "div.u32 %v, 100, %t;";
    assert_eq!(run(1, 32, divide).hazards(), [DivisionByZero]);
    run(1, 32, &format!("{divide} setp.eq.u32 %p0, %t, 0; selp.b32 %v, 7, %v, %p0;"))
        .gives(|t| 100_u32.checked_div(t).unwrap_or(7));
}

#[test]
fn a_cast_that_does_not_fit_is_noted_only_if_used() {
    let with = |value: f32, cast: &str| {
        run(1, 1, &format!("mov.f32 %f0, 0f{:08x}; {cast}", value.to_bits())).hazards()
    };
    let (byte, half) = (
        "cvt.rzi.u32.f32 %r0, %f0; st.u8 [%out], %r0; ret;",
        ".reg .b16 %h;
        cvt.rzi.s32.f32 %r0, %f0; cvt.u16.u32 %h, %r0; cvt.s32.s16 %v, %h;",
    );
    for (cast, fits, does_not) in [
        ("cvt.rzi.u32.f32 %v, %f0;", -0.9, -1.0),
        ("cvt.rzi.s32.f32 %v, %f0;", -2_147_483_648.0, 2_147_483_648.0),
        ("cvt.rzi.ftz.s32.f32 %v, %f0;", 0.0, f32::NAN),
        ("cvt.rzi.s64.f32 %d0, %f0; cvt.u32.u64 %v, %d0;", -(2_f32.powi(63)), f32::INFINITY),
        ("cvt.rzi.u8.f32 %v, %f0;", 255.9, 256.0),
        (byte, 255.9, 256.0),
        (half, -32768.0, -32769.0),
    ] {
        assert_eq!(
            (with(fits, cast), with(does_not, cast)),
            (vec![], vec![FloatToInteger]),
            "{cast}"
        );
    }
    for cast in [
        "cvt.rzi.u32.f32 %r0, %f0; setp.lt.f32 %p0, %f0, 0f00000000; selp.u32 %v, 0, %r0, %p0;",
        "cvt.rni.u32.f32 %v, %f0;",
        "cvt.rzi.sat.u32.f32 %v, %f0;",
        "cvt.rzi.s32.f32 %v, %f0; st.u8 [%data], %v;",
    ] {
        assert_eq!(with(-500.0, cast), [], "{cast}");
    }
}

#[test]
fn a_branch_that_only_chooses_a_value_hands_on_what_was_never_set() {
    // Lanes from 4 on have no `%r0`.
    let with = |way: &str, then: &str| {
        let body = format!(
            "setp.lt.u32 %p0, %t, 4; @%p0 mov.u32 %r0, %t; mov.u32 %r1, 7;
            setp.lt.u32 %p1, %r0, 2; @%p1 bra met; mov.u32 %r1, 8;
            way: setp.eq.u32 %p2, %r0, 2; @%p2 bra met; {way} mov.u32 %r1, 9; met: {then}"
        );
        run(1, 32, &body)
    };
    let drops = "and.b32 %r2, %t, 3; shfl.sync.idx.b32 %v, %r1, %r2, 31, -1;";
    with("", drops).gives(|it| [7, 7, 8, 9][it as usize % 4]);
    for (way, then) in [
        ("", "mov.u32 %v, %r1;"),
        ("", "shfl.sync.idx.b32 %v, %r1, 4, 31, -1;"),
        ("", "setp.eq.u32 %p3, %r1, 9; @%p3 st.shared.u32 [%cell], 1;"),
        ("mov.u32 %v, 1;", ""),
        ("st.shared.u32 [%cell], 1;", drops),
        ("ld.u32 %r3, [%data];", drops),
        ("sub.u32 %r0, %r0, 1; setp.eq.u32 %p3, %r0, 2; @%p3 bra way;", drops),
    ] {
        assert_eq!(with(way, then).hazards(), [Uninitialised], "{way} {then}");
    }
}
