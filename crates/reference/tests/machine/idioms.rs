//! Correct ways for threads to hand data over, none of which may be called a race.

use archsweep_reference::HazardKind::*;

use crate::run;

#[test]
fn the_last_block_adds_up_and_clears_the_counter() {
    let with = |fence: &str| {
        run(6, 64, &format!("setp.eq.u32 %p0, %t, 0; mad.wide.u32 %d0, %b, 4, %data; @%p0 st.u32 [%d0+4], %b;
            {fence} @!%p0 bra told;
            atom.inc.u32 %r0, [%data], 6; setp.eq.u32 %p1, %r0, 5; selp.u32 %r0, 1, 0, %p1; st.shared.u32 [tile], %r0;
            told: bar.sync 0; ld.shared.u32 %r0, [tile]; setp.eq.u32 %p1, %r0, 0; @%p1 bra done;
            membar.gl; mad.wide.u32 %d0, %t, 4, %data; ld.u32 %v, [%d0+4]; @%p0 st.u32 [%data], 0; done:"))
    };
    let later = "membar.gl; bar.sync 0; vote.sync.any.pred %p1, 1, -1; bar.sync 0;";
    for fence in ["membar.gl;", "@%p0 membar.gl;", "membar.gl; bar.sync 0;", later] {
        assert_eq!(with(fence).clean().words(1)[320..326], [0, 1, 2, 3, 4, 5]);
    }
    assert_eq!(with("").hazards(), [Race]);
}

#[test]
fn the_last_block_may_clear_a_counter_that_hands_no_data_over() {
    let body = "atom.add.u32 %r0, [%data], 1; setp.eq.u32 %p0, %r0, 4; @%p0 st.u32 [%data], 0;";
    assert_eq!(run(5, 1, body).clean().words(0)[0], 0);
}

#[test]
fn near_threads_take_turns_by_a_volatile_counter_with_no_fence() {
    for (space, turn, sum, threads) in
        [(".shared", "tile", "tile+4", 96), ("", "%data", "%data+4", 32)]
    {
        let ran = run(1, threads, &format!("st.shared.u32 [%cell], 0; bar.sync 0;
            wait: ld.volatile{space}.u32 %r0, [{turn}]; setp.ne.u32 %p0, %r0, %t; @%p0 bra wait;
            ld.volatile{space}.u32 %r1, [{sum}]; add.u32 %r1, %r1, 2; st.volatile{space}.u32 [{sum}], %r1;
            ld.volatile{space}.u32 %r2, [{turn}]; add.u32 %r2, %r2, 1; st.volatile{space}.u32 [{turn}], %r2;
            bar.sync 0; ld{space}.u32 %r3, [{turn}]; ld{space}.u32 %r4, [{sum}]; add.u32 %v, %r3, %r4;"));
        assert_eq!(ran.clean().words(1)[0], 3 * threads);
    }
}

#[test]
fn an_atomic_that_is_no_ticket_still_races_with_a_plain_access() {
    let count = "atom.add.u32 %r0, [%data], 1; setp.gt.u32 %p0, %r0, 99; @%p0 ret;";
    for before in [
        count.to_owned(),
        format!("membar.gl; bar.sync 0; bar.sync 0; {count}"),
        "membar.gl; red.add.u32 [%data], 1;".to_owned(),
    ] {
        for plain in ["ld.u32 %v, [%data];", "st.u32 [%data], 0;"] {
            let body = format!("{before} setp.eq.u32 %p0, %b, 3; @%p0 {plain}");
            assert_eq!(run(4, 1, &body).hazards(), [Race], "{body}");
        }
    }
    let early = format!("membar.gl; {count} setp.eq.u32 %p0, %r0, 2; @%p0 st.u32 [%data], 0;");
    assert_eq!(run(4, 1, &early).hazards(), [Race]);
}

#[test]
fn a_block_looks_back_for_the_sum_before_it() {
    let ran = run(
        9,
        1,
        "mad.wide.u32 %d0, %b, 8, %data; mov.u64 %d1, %d0; mov.u32 %r2, %b;
        st.volatile.v2.u32 [%d0], {1, 3};
        back: setp.eq.u32 %p0, %r2, 0; @%p0 bra known; sub.u32 %r2, %r2, 1; sub.u64 %d1, %d1, 8;
        wait: ld.volatile.v2.u32 {%r0, %r1}, [%d1]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;
        add.u32 %v, %v, %r1; setp.eq.u32 %p0, %r0, 1; @%p0 bra back;
        known: add.u32 %r1, %v, 3; st.volatile.v2.u32 [%d0], {2, %r1};",
    );
    assert_eq!(ran.clean().words(1), Vec::from_iter((0..9).map(|it| 3 * it)));
}

#[test]
fn a_lock_guards_volatile_data() {
    for (blocks, space, lock, sum) in
        [(1, ".shared", "tile", "tile+4"), (3, "", "%data", "%data+4")]
    {
        let ran = run(blocks, 64, &format!("st.shared.u32 [%cell], 0; bar.sync 0;
            wait: atom{space}.cas.b32 %r0, [{lock}], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra wait;
            ld.volatile{space}.u32 %v, [{sum}]; add.u32 %v, %v, 1; st.volatile{space}.u32 [{sum}], %v;
            membar.gl; st.volatile{space}.u32 [{lock}], 0;"));
        assert_eq!(ran.clean().words(1).into_iter().max(), Some(64 * blocks));
    }
}

/// The reader frees the slot with no fence.
#[test]
fn a_slot_is_filled_again_once_its_reader_says_so() {
    let ran = run(1, 33, "st.shared.u32 [%cell], 0; bar.sync 0; mov.u32 %r2, 0;
        setp.eq.u32 %p0, %t, 32; @%p0 bra take; setp.ne.u32 %p0, %t, 0; @%p0 bra done;
        give: ld.volatile.shared.u32 %r0, [tile+4]; setp.ne.u32 %p0, %r0, %r2; @%p0 bra give;
        add.u32 %r2, %r2, 1; st.volatile.shared.u32 [tile+8], %r2; membar.cta; st.volatile.shared.u32 [tile], %r2;
        setp.lt.u32 %p0, %r2, 4; @%p0 bra give; bra done;
        take: ld.volatile.shared.u32 %r0, [tile]; setp.eq.u32 %p0, %r0, %r2; @%p0 bra take;
        ld.volatile.shared.u32 %r1, [tile+8]; add.u32 %v, %v, %r1;
        add.u32 %r2, %r2, 1; st.volatile.shared.u32 [tile+4], %r2; setp.lt.u32 %p0, %r2, 4; @%p0 bra take; done:");
    assert_eq!(ran.clean().words(1)[32], 10);
}

#[test]
fn a_reader_checks_by_a_version_that_nothing_changed() {
    for writer in [0, 32] {
        run(1, 33, &format!("st.shared.u32 [%cell], 0; bar.sync 0;
            setp.eq.u32 %p0, %t, {writer}; @%p0 bra write;
            read: ld.volatile.shared.u32 %r0, [tile]; membar.cta; ld.volatile.shared.u32 %v, [tile+4];
            membar.cta; ld.volatile.shared.u32 %r1, [tile];
            and.b32 %r0, %r0, -2; setp.ne.u32 %p0, %r0, %r1; @%p0 bra read; bra done;
            write: st.volatile.shared.u32 [tile], 1; membar.cta; st.volatile.shared.u32 [tile+4], 7;
            membar.cta; st.volatile.shared.u32 [tile], 2; done:"))
        .clean();
    }
}

#[test]
fn a_barrier_of_the_grid_orders_round_after_round() {
    let meet = |name: &str| {
        format!("add.u32 %r2, %r2, 5; bar.sync 0; setp.ne.u32 %p0, %t, 0; @%p0 bra met_{name};
            membar.gl; red.add.u32 [%data], 1;
            wait_{name}: ld.volatile.u32 %r0, [%data]; setp.lt.u32 %p1, %r0, %r2; @%p1 bra wait_{name};
            membar.gl; met_{name}: bar.sync 0;")
    };
    let ran = run(
        5,
        64,
        &format!(
            "mov.u32 %r2, 0;
        again: ld.u32 %v, [%data+4]; {}
        add.u32 %v, %v, 1; setp.eq.u32 %p0, %i, 70; @%p0 st.u32 [%data+4], %v; {}
        setp.lt.u32 %p0, %v, 3; @%p0 bra again;",
            meet("read"),
            meet("written")
        ),
    );
    assert_eq!(ran.clean().words(0)[1], 3);
}

#[test]
fn a_tile_that_went_into_shared_memory_may_be_overwritten_after_a_flag_with_no_fence() {
    let with = |before: &str, wait: &str| {
        run(
            2,
            64,
            &format!(
                "mad.wide.u32 %d0, %t, 4, %data; setp.eq.u32 %p0, %t, 0;
            setp.eq.u32 %p1, %b, 1; @%p1 bra wait;
            {before} @%p0 st.relaxed.gpu.u32 [%data], 1; bra done;
            wait: {wait} st.u32 [%d0+4], 5; done:"
            ),
        )
    };
    let (load, stage) = ("ld.u32 %v, [%d0+4];", "st.shared.u32 [%cell], %v;");
    let wait = "ld.relaxed.gpu.u32 %r0, [%data]; setp.eq.u32 %p2, %r0, 0; @%p2 bra wait;";
    with(&format!("{load} {stage} bar.sync 0;"), wait).clean();
    for (before, wait) in [
        (format!("{load} {stage} bar.sync 0;"), ""),
        (
            format!("{load} {stage} bar.sync 0;"),
            "atom.add.u32 %r0, [%data+512], 1; setp.gt.u32 %p2, %r0, 999; @%p2 bra done;",
        ),
        (format!("{load} {stage}"), wait),
        (format!("bar.sync 0; {load} {stage}"), wait),
        (format!("{load} bar.sync 0; {stage}"), wait),
        (format!("{load} {stage} st.u32 [%d0+4], 3; bar.sync 0;"), wait),
    ] {
        assert_eq!(with(&before, wait).hazards(), [Race], "{before} {wait}");
    }
}

#[test]
fn a_flag_may_be_set_and_first_looked_at_with_plain_accesses() {
    let with = |writer: u32, set: &str, look: &str| {
        run(
            2,
            1,
            &format!(
                "setp.ne.u32 %p0, %b, {writer}; @%p0 bra reader;
            st.u32 [%data+4], 7; {set} bra done;
            reader: {look}
            wait: ld.relaxed.gpu.u32 %r1, [%data]; ld.relaxed.gpu.u32 %r3, [%data+12];
            setp.eq.u32 %p2, %r1, %r3; @%p2 bra wait;
            ready: membar.gl; ld.u32 %r2, [%data+4]; add.u32 %v, %v, %r2; done:"
            ),
        )
    };
    let (set, peek) = ("membar.gl; st.u32 [%data], 1;", "ld.u32 %r0, [%data];");
    let skip = "setp.ne.u32 %p1, %r0, 0; @%p1 bra ready;";
    for writer in [0, 1] {
        for look in [String::new(), format!("{peek} {skip}")] {
            assert_eq!(with(writer, set, &look).clean().words(1)[1 - writer as usize], 7);
        }
        for (set, look) in [
            ("st.u32 [%data], 1;", String::new()),
            ("membar.cta; st.u32 [%data], 1;", String::new()),
            ("membar.gl; st.u32 [%data+4], 8; st.u32 [%data], 1;", String::new()),
            (set, "ld.u32 %v, [%data];".to_owned()),
            (set, "red.add.u32 [%data], 2;".to_owned()),
            (set, "membar.gl; st.u32 [%data], 2;".to_owned()),
            (set, format!("{peek} setp.eq.u32 %p1, %r0, 9; @%p1 bra done;")),
            ("membar.gl; red.add.u32 [%data], 1;", format!("{peek} {skip}")),
            (set, format!("{peek} setp.ne.u32 %p1, %r0, 0; @%p1 st.u32 [%data+8], 1;")),
            (set, format!("ld.u32 %r0, [%data+4]; {skip}")),
        ] {
            assert_eq!(with(writer, set, &look).hazards(), [Race], "{writer} {set} {look}");
        }
    }
    assert_eq!(with(0, set, &format!("{peek} mov.u32 %v, %r0; {skip}")).hazards(), [Race]);
}
