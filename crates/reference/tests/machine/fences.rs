//! The fences that a flag, a ticket or a lock needs on each side, and how far they reach.

use archsweep_reference::{HazardKind::Race, Lack};

use crate::{Ran, launch, module, run, run_modules};

/// What each race lacks.
#[track_caller]
fn lacks(ran: Ran) -> Vec<Option<Lack>> {
    assert!(ran.hazards().iter().all(|&it| it == Race), "{:?}", ran.0.hazards);
    let mut all = Vec::from_iter(ran.0.hazards.iter().map(|it| it.lacks));
    all.dedup();
    all
}

/// Block 1 does `give` and sets the flag; block 0 waits for it with `wait` and does `take`.
fn hand_over(give: &str, wait: &str, take: &str) -> Ran {
    let body = format!(
        "setp.eq.u32 %p0, %b, 0; @%p0 bra wait; {give} st.volatile.u32 [%data], 1; bra done;
        wait: {wait}.u32 %r0, [%data]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait; {take} done:"
    );
    run_modules(&[&module(".global .u32 kept;", &body)], launch(2, 1))
}

#[test]
fn a_plain_load_from_another_block_needs_the_reader_to_acquire() {
    let give = "st.u32 [%data+4], 9; membar.gl;";
    for (wait, fence, load, is_enough) in [
        ("ld.volatile", "", "ld", false),
        ("ld.relaxed.gpu", "", "ld.global.nc", false),
        ("ld.volatile", "membar.cta;", "ld", false),
        ("ld.volatile", "fence.release.gpu;", "ld", false),
        ("ld.volatile", "st.release.gpu.u32 [%data+8], 1;", "ld", false),
        ("membar.gl; ld.volatile", "", "ld", false),
        ("ld.volatile", "membar.gl;", "ld", true),
        ("ld.volatile", "fence.acquire.gpu;", "ld", true),
        ("ld.volatile", "fence.acq_rel.sys;", "ld", true),
        ("ld.acquire.gpu", "", "ld", true),
        ("ld.volatile", "", "ld.volatile", true),
        ("ld.volatile", "", "ld.cg", true),
    ] {
        let ran = hand_over(give, wait, &format!("{fence} {load}.u32 %v, [%data+4];"));
        let expected = Vec::from_iter((!is_enough).then_some(Some(Lack::Acquire)));
        assert_eq!(lacks(ran), expected, "{wait} {fence} {load}");
    }
    hand_over(give, "ld.volatile", "st.u32 [%data+4], 3;").clean();
}

#[test]
fn one_thread_acquires_for_those_that_come_after_it() {
    let tell = "@%p0 membar.cta; @%p0 st.volatile.shared.u32 [tile], 1;
        hear: ld.volatile.shared.u32 %r0, [tile]; setp.eq.u32 %p1, %r0, 0; @%p1 bra hear;";
    for (threads, after, is_enough) in [
        (64, "@%p0 membar.gl; bar.sync 0;", true),
        (64, "bar.sync 0; membar.gl;", true),
        (64, &*format!("@%p0 membar.gl; {tell}"), true),
        (32, "shfl.sync.idx.b32 %r0, %t, 0, 31, -1; membar.gl;", true),
        (64, "bar.sync 0; @%p0 membar.gl;", false),
        (64, tell, false),
    ] {
        let body = format!(
            "st.shared.u32 [%cell], 0; bar.sync 0; setp.eq.u32 %p0, %t, 0;
            setp.eq.u32 %p1, %b, 1; @%p1 bra take;
            @%p0 st.u32 [%data+4], 9; membar.gl; @%p0 st.volatile.u32 [%data], 1; bra done;
            take: @!%p0 bra heard;
            wait: ld.volatile.u32 %r0, [%data]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait;
            heard: {after} ld.u32 %v, [%data+4]; done:"
        );
        let expected = Vec::from_iter((!is_enough).then_some(Some(Lack::Acquire)));
        assert_eq!(lacks(run(2, threads, &body)), expected, "{after}");
    }
}

#[test]
fn data_needs_a_fence_before_the_flag_even_if_it_is_volatile() {
    for kind in ["", ".volatile"] {
        for (fence, expected) in
            [("", Some(Lack::Release)), ("membar.cta;", Some(Lack::Release)), ("membar.gl;", None)]
        {
            let give = format!("st{kind}.u32 [%data+4], 9; {fence}");
            let ran = hand_over(&give, "ld.acquire.gpu", &format!("ld{kind}.u32 %v, [%data+4];"));
            assert_eq!(lacks(ran), Vec::from_iter(expected.map(Some)), "{give}");
        }
    }
}

#[test]
fn a_flag_may_be_its_own_data() {
    hand_over("", "ld.volatile", "ld.volatile.u32 %v, [%data];").clean();
    let packed = "again: ld.volatile.u32 %v, [%data+4]; shr.u32 %r0, %v, 3;
        setp.eq.u32 %p1, %r0, 0; @%p1 bra again;";
    hand_over("st.volatile.u32 [%data+4], 9;", "ld.volatile", packed).clean();
}

#[test]
fn a_volatile_load_after_giving_way_races_if_its_value_is_kept() {
    let with = |before: &str, after: &str| {
        let body = format!(
            "setp.eq.u32 %p0, %b, 1; @%p0 bra wait;
            {before} membar.gl; st.volatile.u32 [%data], 1; {after} bra done;
            wait: ld.volatile.u32 %r0, [%data]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait;
            st.volatile.u32 [%data+4], 9; done:"
        );
        run_modules(&[&module(".global .u32 kept;", &body)], launch(2, 1)).hazards()
    };
    let load = "ld.volatile.u32 %r1, [%data+4]; st.u32 [kept], %r1;";
    assert_eq!(with(load, ""), []);
    assert_eq!(with("", load), [Race]);
    assert_eq!(with("", "ld.volatile.u32 %r1, [%data+4];"), []);
}

/// Thread 0 has these fences and does `work`; the last thread has both fences.
fn locked(blocks: u32, threads: u32, [after_take, before_giving]: [&str; 2], work: &str) -> Ran {
    let body = format!(
        "and.b32 %r0, %t, 31; setp.ne.u32 %p0, %r0, 0; @%p0 bra done; setp.eq.u32 %p0, %i, 0;
        wait: atom.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra wait;
        @%p0 bra first; membar.gl; {work} membar.gl; bra give;
        first: {after_take} {work} {before_giving}
        give: atom.exch.b32 %r1, [%data], 0; done:"
    );
    run(blocks, threads, &body)
}

#[test]
fn a_store_under_a_lock_needs_both_fences_whoever_is_first() {
    let (wide, narrow, store) = ("membar.gl;", "membar.cta;", "st.volatile.u32 [%data+4], %i;");
    for (blocks, threads, enough, too_little) in [(2, 1, wide, narrow), (1, 33, narrow, "")] {
        let with = |fences| lacks(locked(blocks, threads, fences, store));
        assert_eq!(with([enough, enough]), []);
        assert_eq!(with([too_little, enough]), [Some(Lack::Acquire)]);
        assert_eq!(with([enough, too_little]), [Some(Lack::Release)]);
    }
    locked(2, 1, ["", ""], "st.volatile.u32 [%data+4], 1;").clean();
    locked(2, 1, ["", ""], "red.add.u32 [%data+4], 1;").clean();
}

#[test]
fn stores_that_follow_a_volatile_load_need_no_fence_after_the_lock() {
    let best = "ld.volatile.u32 %r2, [%data+4]; setp.ge.u32 %p2, %i, %r2;
        @%p2 st.volatile.u32 [%data+4], %i; @%p2 st.volatile.u32 [%data+8], %b;";
    locked(3, 64, ["", "membar.gl;"], best).clean();
}

#[test]
fn a_word_that_is_claimed_for_good_is_no_lock() {
    let body = "mad.wide.u32 %d0, %i, 4, %data; atom.cas.b32 %r0, [%d0+4], 0, 1;
        setp.eq.u32 %p0, %r0, 0; @%p0 st.volatile.u32 [%data], %i;";
    run(3, 1, body).clean();
}

#[test]
fn an_atomic_and_a_volatile_store_race_if_the_last_is_kept() {
    let (store, exchange) = ("st.volatile.u32 [%data], 2;", "atom.exch.b32 %r1, [%data], 1;");
    for (first, second, races) in [
        (store, exchange, true),
        (exchange, store, true),
        ("red.add.u32 [%data], 1;", store, true),
        (exchange, "atom.exch.b32 %r1, [%data], 2;", false),
        (store, "red.or.b32 [%data], 2;", false),
    ] {
        let mut launch = launch(2, 1);
        launch.buffers[0].output = true;
        let body = format!("setp.eq.u32 %p0, %b, 0; @%p0 {first} @!%p0 {second}");
        let ran = run_modules(&[&module("", &body)], launch);
        assert_eq!(ran.hazards() == [Race], races, "{body}");
    }
}

#[test]
fn an_atomic_of_the_block_says_that_its_scope_is_short() {
    assert_eq!(lacks(run(2, 1, "red.cta.add.u32 [%data], 1;")), [Some(Lack::Scope)]);
    assert_eq!(lacks(run(2, 1, "add.u32 %r0, %b, 1; st.u32 [%data], %r0;")), [None]);
}
