//! Locations that many threads share, of which one may be left out of the order.

use archsweep_reference::HazardKind::*;

use crate::run;

#[test]
fn a_lane_that_is_left_out_of_a_meeting_races() {
    for (shared, last) in [
        ("ld.u32 %v, [%data];", "st.u32 [%data], 1;"),
        ("ld.volatile.u32 %v, [%data];", "st.volatile.u32 [%data], 1;"),
        ("ld.volatile.u32 %v, [%data];", "st.u8 [%data+1], 1;"),
        ("red.add.u32 [%data], 1;", "ld.u32 %v, [%data];"),
        ("st.u32 [%data], 2;", "st.u32 [%data], 1;"),
    ] {
        for absent in 0..=8 {
            let body = format!(
                "{shared} setp.eq.u32 %p0, %t, {absent}; @%p0 bra done; bar.warp.sync ~(1 << {absent});
                setp.eq.u32 %p0, %t, ({absent} + 1) & 7; @%p0 {last} done:"
            );
            assert_eq!(run(1, 8, &body).hazards().contains(&Race), absent < 8, "{body}");
        }
    }
}

#[test]
fn a_warp_that_is_left_out_of_a_barrier_races() {
    for absent in 0..=4 {
        let body = format!(
            "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [tile], 0; bar.sync 0; ld.shared.u32 %v, [tile];
            shr.u32 %r0, %t, 5; setp.eq.u32 %p0, %r0, {absent}; @!%p0 bar.sync 1, {};
            setp.eq.u32 %p0, %t, (32 * {absent} + 96) & 127; @%p0 st.shared.u32 [tile], 1; bar.sync 0;",
            if absent < 4 { 96 } else { 128 }
        );
        assert_eq!(run(1, 128, &body).hazards().contains(&Race), absent < 4, "{body}");
    }
}

#[test]
fn a_block_that_takes_no_ticket_races_with_the_last() {
    for absent in [0, 1, 3, 6] {
        let body = format!(
            "ld.u32 %v, [%data+4]; bar.sync 0; setp.eq.u32 %p0, %b, {absent}; @%p0 bra done;
            setp.ne.u32 %p0, %t, 0; @%p0 bra done; membar.gl; atom.add.u32 %r0, [%data], 1;
            setp.eq.u32 %p0, %r0, {}; @%p0 st.u32 [%data+4], 1; done:",
            if absent < 6 { 4 } else { 5 }
        );
        assert_eq!(run(6, 64, &body).hazards().contains(&Race), absent < 6, "{body}");
    }
}

#[test]
fn rounds_of_shared_reads_do_not_use_up_the_memory_of_them() {
    let body = "mov.u32 %r0, 0;
        again: ld.u32 %v, [%data]; bar.sync 0; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 20000; @%p0 bra again;
        ld.u32 %v, [%data]; setp.eq.u32 %p0, %t, 5; @%p0 bra done; bar.warp.sync ~32;
        setp.eq.u32 %p0, %t, 0; @%p0 st.u32 [%data], 1; done:";
    assert_eq!(run(1, 32, body).hazards(), [Race]);
}

#[test]
fn a_write_after_more_readers_than_can_be_kept_is_told() {
    let has_forgotten = |blocks: u32, last: &str| {
        let body = format!(
            "ld.u32 %v, [%data+4]; bar.sync 0; setp.ne.u32 %p0, %t, 0; @%p0 bra done; membar.gl;
            atom.add.u32 %r0, [%data], 1; setp.eq.u32 %p0, %r0, {}; membar.gl; {last} done:",
            blocks - 1
        );
        run(blocks, 1024, &body).0.has_forgotten
    };
    let store = "@%p0 st.u32 [%data+4], 1;";
    assert_eq!(
        [(2, store), (300, ""), (300, store)].map(|it| has_forgotten(it.0, it.1)),
        [false, false, true]
    );
}
