//! Races, the patterns that are none, and threads that wait for each other.

use archsweep_reference::HazardKind::*;

use crate::run;

#[test]
fn only_a_barrier_that_has_both_threads_orders_them() {
    let halves = "and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; bar.warp.sync %r1;";
    let shuffle = "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1;";
    for (between, reach) in [
        ("", 0),
        (shuffle, 0),
        ("membar.gl;", 0),
        (halves, 8),
        ("bar.warp.sync -1;", 16),
        ("bar.sync 0;", 32),
    ] {
        for distance in [1, 8, 16, 32] {
            let ran = run(
                2,
                64,
                &format!(
                    "st.shared.u32 [%cell], %t; {between}
                xor.b32 %r0, %cell, 4 * {distance}; ld.shared.u32 %v, [%r0];"
                ),
            );
            if distance <= reach {
                ran.gives(|i| (i % 64) ^ distance);
            } else {
                assert!(ran.hazards().contains(&Race), "{between} {distance}");
            }
        }
    }
}

#[test]
fn a_race_names_both_threads_and_lines() {
    let body = "setp.eq.u32 %p0, %b, 1;\n.loc 1 4 1\n ld.u32 %v, [%data+8];\n.loc 1 5 1\n @%p0 st.u32 [%data+8], 1;";
    let hazards = run(2, 1, body).0.hazards;
    let text = "thread 0 of block 1 wrote byte 8 of `data`, which thread 0 of block 0 read at line 4, \
        and nothing orders the two";
    assert_eq!((&*hazards[0].text, hazards[0].line.as_ref().unwrap().line), (text, 5));
}

#[test]
fn a_later_access_by_the_same_thread_hides_no_race() {
    let (first, last) = ("setp.eq.u32 %p0, %t, 0;", "setp.eq.u32 %p0, %t, 63;");
    for body in [
        format!("{first} @%p0 st.u32 [%data], 5; red.add.u32 [%data], 1;"),
        format!("{last} red.add.u32 [%data], 1; @%p0 ld.u32 %v, [%data];"),
        format!("{last} ld.u32 %v, [%data]; bar.warp.sync -1; @%p0 st.u32 [%data], 1;"),
        format!("{last} st.u32 [%data], 1; @%p0 st.u32 [%data], 2;"),
    ] {
        assert!(run(1, 64, &body).hazards().contains(&Race), "{body}");
    }
}

#[test]
fn neighbouring_bytes_do_not_race_but_overlapping_ones_do() {
    let bytes = "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %data; st.u8 [%d0], 1;";
    run(1, 64, bytes).gives(|_| 0);
    assert_eq!(run(1, 64, &format!("ld.u64 %d1, [%data]; {bytes}")).hazards(), [Race]);
}

#[test]
fn writes_of_one_value_are_a_note() {
    let body = "st.shared.u32 [tile], 3; ld.shared.u32 %v, [tile];";
    assert_eq!(run(1, 96, body).hazards(), [SameValueRace]);
}

#[test]
fn volatile_data_does_not_make_lanes_run_in_step() {
    let body = "st.volatile.shared.u32 [%cell], %t; xor.b32 %r0, %cell, 4; ld.volatile.shared.u32 %v, [%r0];";
    assert_eq!(run(1, 32, body).hazards(), [Race]);
}

#[test]
fn a_block_scope_does_not_reach_other_blocks() {
    run(1, 64, "red.cta.add.u32 [%data], 1;").gives(|_| 0);
    assert_eq!(run(2, 64, "red.cta.add.u32 [%data], 1;").hazards(), [Race]);
}

/// The first thread waits for the last, which a machine that ran them in order would never reach.
#[test]
fn a_flag_needs_a_fence_of_the_right_scope() {
    for (blocks, threads) in [(1, 2), (1, 96), (40, 32)] {
        let with = |fence: &str| {
            run(blocks, threads, &format!("setp.eq.u32 %p0, %i, {blocks} * {threads} - 1; @%p0 bra give;
                wait: ld.volatile.u32 %r0, [%data]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait;
                membar.gl; ld.u32 %v, [%data+4]; bra done;
                give: mov.u32 %v, 9; st.u32 [%data+4], 9; {fence} st.volatile.u32 [%data], 1; done:"))
        };
        assert!(with("membar.gl;").clean().words(1).iter().all(|&it| it == 9));
        assert_eq!(with("").hazards(), [Race]);
        assert_eq!(with("membar.cta;").hazards().is_empty(), blocks == 1);
    }
}

#[test]
fn every_thread_gets_a_spin_lock() {
    let ran = run(5, 96, "wait: atom.acquire.gpu.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra wait;
        ld.u32 %r1, [%data+4]; add.u32 %r1, %r1, 1; st.u32 [%data+4], %r1; st.release.gpu.u32 [%data], 0;");
    assert_eq!(ran.clean().words(0)[1], 480);
}

#[test]
fn a_wait_that_never_reads_the_same_twice_still_ends() {
    run(1, 2, "setp.eq.u32 %p0, %t, 1; @%p0 bra give;
        wait: atom.add.u32 %r0, [%data], 2; and.b32 %r0, %r0, 1; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait;
        give: red.add.u32 [%data], 1;")
    .clean();
}

#[test]
fn blocks_meet_at_a_counter() {
    let ran = run(48, 64, "mad.wide.u32 %d0, %i, 4, %data; st.u32 [%d0+4], %i; bar.sync 0;
        setp.ne.u32 %p0, %t, 0; @%p0 bra met; membar.gl; red.add.u32 [%data], 1;
        wait: ld.volatile.u32 %r0, [%data]; setp.lt.u32 %p1, %r0, 48; @%p1 bra wait;
        membar.gl; met: bar.sync 0; sub.u32 %r1, 3071, %i; mad.wide.u32 %d0, %r1, 4, %data; ld.u32 %v, [%d0+4];");
    assert_eq!(ran.clean().words(1), Vec::from_iter((0..3072).rev()));
}

#[test]
fn a_plain_load_may_begin_a_loop_of_compare_and_swap() {
    let ran = run(
        3,
        64,
        "ld.u32 %r0, [%data];
        again: add.u32 %r1, %r0, 2; atom.cas.b32 %r2, [%data], %r0, %r1;
        setp.ne.u32 %p0, %r2, %r0; mov.u32 %r0, %r2; @%p0 bra again;",
    );
    assert_eq!(ran.clean().words(0)[0], 384);
    assert_eq!(run(3, 64, "red.max.u32 [%data], %i; ld.u32 %v, [%data];").hazards(), [Race]);
}
