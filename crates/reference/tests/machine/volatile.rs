//! Volatile data, which races only if the order of threads shows in an output.

use archsweep_reference::{HazardKind::*, Openness::ContendedAtomic};

use crate::{Ran, launch, module, run, run_modules};

/// Here `data` is an output too.
fn run_keeping_data(blocks: u32, threads: u32, body: &str) -> Ran {
    let mut launch = launch(blocks, threads);
    launch.buffers[0].output = true;
    run_modules(&[&module("", body)], launch)
}

#[test]
fn a_load_and_a_store_race_whichever_runs_first() {
    for (place, other) in [("shared.u32", 1), ("shared.u32", 40), ("u32", 1)] {
        let address = if place == "u32" { "[%data]" } else { "[tile]" };
        for (reader, writer) in [(0, other), (other, 0)] {
            let load =
                format!("setp.eq.u32 %p0, %t, {reader}; @%p0 ld.volatile.{place} %v, {address};");
            let store =
                format!("setp.eq.u32 %p1, %t, {writer}; @%p1 st.volatile.{place} {address}, 7;");
            let start =
                format!("setp.eq.u32 %p0, %t, 0; @%p0 st.{place} {address}, 1; bar.sync 0;");
            for (first, second) in [(&load, &store), (&store, &load)] {
                let body = format!("{start} {first} {second}");
                assert_eq!(run(1, 64, &body).hazards(), [Race], "{body}");
                run(1, 64, &format!("{body} mov.u32 %v, 0;")).gives(|_| 0);
                assert_eq!(run(1, 64, &format!("{start} {first} bar.sync 0; {second}")).open(), []);
            }
        }
    }
}

const FILLED: &str = "st.shared.u32 [%cell], %t; bar.sync 0;";

#[test]
fn an_overtaken_load_names_both_threads_and_lines() {
    let body = format!(
        "{FILLED} xor.b32 %r0, %cell, 4;\n.loc 1 4 1\n ld.volatile.shared.u32 %v, [%r0];
        .loc 1 5 1\n st.volatile.shared.u32 [%cell], 9;"
    );
    let ran = run(1, 2, &body);
    let text = "thread 0 of block 0 read byte 4 of shared `tile`, which thread 1 of block 0 wrote at \
        line 5, and nothing orders the two; such a value reaches the output `out` at byte 0";
    let hazard = &ran.0.hazards[0];
    assert_eq!((&*hazard.text, hazard.line.as_ref().unwrap().line), (text, 4));
    assert_eq!(ran.words(1), [1, 0]);
}

#[test]
fn only_the_loads_that_were_overtaken_count() {
    // Every thread reads its neighbour's word, and only thread 0's is written again.
    for (keeper, hazards) in [(0, vec![Race]), (2, vec![])] {
        let body = format!(
            "{FILLED} xor.b32 %r0, %cell, 4; ld.volatile.shared.u32 %r1, [%r0];
            setp.eq.u32 %p0, %t, 1; @%p0 st.volatile.shared.u32 [%cell], 9;
            setp.eq.u32 %p0, %t, {keeper}; selp.u32 %v, %r1, 0, %p0;"
        );
        assert_eq!(run(1, 32, &body).hazards(), hazards);
    }
}

#[test]
fn loads_and_stores_of_different_widths_race_where_they_overlap() {
    for (load, store, races) in [
        ("u32 %v, [tile+4]", "u64 [tile], -1", true),
        ("v2.u32 {%v, %r0}, [tile]", "u32 [tile], 9", true),
        ("u32 %v, [tile+4]", "u8 [tile+7], 9", true),
        ("u32 %v, [tile+4]", "u32 [tile], 9", false),
    ] {
        let body = format!(
            "{FILLED} setp.eq.u32 %p0, %t, 0; @%p0 ld.volatile.shared.{load}; @!%p0 st.volatile.shared.{store};"
        );
        assert_eq!(run(1, 2, &body).hazards().contains(&Race), races, "{body}");
    }
}

#[test]
fn the_second_run_starts_from_the_same_buffers() {
    let body = format!(
        "{FILLED} red.add.u32 [%data], 1; xor.b32 %r0, %cell, 4;
        ld.volatile.shared.u32 %v, [%r0]; st.volatile.shared.u32 [%cell], 99;"
    );
    let ran = run(3, 32, &body);
    assert_eq!((ran.hazards(), ran.words(0)[0]), (vec![Race], 96));
}

#[test]
fn a_volatile_reduction_needs_a_meeting_between_its_loads_and_stores() {
    let with = |between: &str| {
        let steps = [16, 8, 4, 2, 1].map(|step| {
            format!(
                "xor.b32 %r0, %cell, 4 * {step}; ld.volatile.shared.u32 %r1, [%r0]; add.u32 %v, %v, %r1;
                {between} st.volatile.shared.u32 [%cell], %v; bar.warp.sync -1;"
            )
        });
        run(1, 32, &format!("{FILLED} mov.u32 %v, %t; {}", steps.concat()))
    };
    with("bar.warp.sync -1;").gives(|_| 496);
    with("vote.sync.any.pred %p0, 1, -1;").gives(|_| 496);
    assert_eq!(with("").hazards(), [Race]);
}

#[test]
fn a_store_of_the_same_value_overtakes_nothing() {
    let body = format!(
        "{FILLED} xor.b32 %r0, %cell, 4; ld.volatile.shared.u32 %v, [%r0]; st.volatile.shared.u32 [%cell], %t;"
    );
    assert_eq!(run(1, 64, &body).hazards(), []);
}

#[test]
fn threads_may_read_back_a_value_that_all_stored() {
    let with = |value| {
        format!("st.volatile.shared.u32 [tile], {value}; ld.volatile.shared.u32 %v, [tile];")
    };
    assert_eq!(run(1, 96, &with("3")).hazards(), []);
    assert_eq!(run(1, 96, &with("%t")).hazards(), [Race]);
    let counted =
        "st.volatile.shared.u32 [tile], 0; red.shared.add.u32 [tile], 1; ld.shared.u32 %v, [tile];";
    assert_eq!(run(1, 32, counted).hazards(), [Race]);
}

#[test]
fn stores_from_different_warps_or_blocks_race_if_the_last_one_is_kept() {
    let leaders = "and.b32 %r0, %t, 31; setp.eq.u32 %p0, %r0, 0;";
    for (blocks, threads) in [(2, 1), (1, 64), (5, 96)] {
        let body = format!("{leaders} @%p0 st.volatile.u32 [%data], %i;");
        assert_eq!(run_keeping_data(blocks, threads, &body).hazards(), [Race]);
        run(blocks, threads, &body).gives(|_| 0);
    }
    let copied =
        format!("{leaders} @%p0 st.volatile.u32 [%data], %i; bar.sync 0; ld.u32 %v, [%data];");
    assert_eq!(run(1, 64, &copied).hazards(), [Race]);
    let sum = "ld.volatile.u32 %r0, [%data]; add.u32 %r0, %r0, 1; st.volatile.u32 [%data], %r0;";
    assert_eq!(run_keeping_data(4, 1, sum).hazards(), [Race]);
}

#[test]
fn a_store_that_agrees_with_the_last_hides_no_earlier_one() {
    let hazards =
        run_keeping_data(4, 1, "min.u32 %r0, %b, 1; st.volatile.u32 [%data], %r0;").0.hazards;
    let text = "thread 0 of block 1 wrote byte 0 of `data`, which thread 0 of block 0 wrote, and \
        nothing orders the two; such a value reaches the output `data` at byte 0";
    assert_eq!(Vec::from_iter(hazards.iter().map(|it| &*it.text)), [text]);
}

#[test]
fn any_thread_may_say_that_it_found_something() {
    let body = "and.b32 %r0, %i, 7; setp.eq.u32 %p0, %r0, 3; @%p0 st.volatile.u32 [%data], 1;";
    assert_eq!(run_keeping_data(4, 96, body).open(), []);
    // Which value wins does not matter to a thread that only tests it.
    for copy in ["ld.u32 %r1, [%data];", "ld.u32 %r2, [%data]; mov.b32 %r1, %r2;"] {
        let body = format!(
            "and.b32 %r0, %t, 31; setp.eq.u32 %p0, %r0, 3; @%p0 st.volatile.u32 [%data], %t;
            bar.sync 0; {copy} setp.ne.u32 %p0, %r1, 0; selp.u32 %v, 1, 0, %p0;"
        );
        assert_eq!(run(1, 96, &body).open(), [ContendedAtomic]);
    }
}

#[test]
fn threads_that_end_on_one_value_do_not_race() {
    // With the longer pause, warps take turns between their stores.
    for pause in [1, 1000] {
        let body = format!(
            "and.b32 %r0, %t, 31; setp.ne.u32 %p0, %r0, 0; @%p0 bra done; mov.u32 %r0, 0;
            next: mov.u32 %r1, 0;
            idle: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, {pause}; @%p0 bra idle;
            add.u32 %r0, %r0, 1; st.volatile.u32 [%data], %r0; setp.lt.u32 %p0, %r0, 4; @%p0 bra next; done:"
        );
        assert_eq!(run_keeping_data(3, 96, &body).clean().words(0)[0], 4);
    }
}

#[test]
fn a_store_that_is_ordered_after_the_others_settles_the_value() {
    let body = "and.b32 %r0, %t, 31; setp.eq.u32 %p0, %r0, 0; @%p0 st.volatile.u32 [%data], %t;
        bar.sync 0; @%p0 st.volatile.u32 [%data], 5;";
    assert_eq!(run_keeping_data(1, 96, body).clean().words(0)[0], 5);
}

#[test]
fn blocks_may_take_turns_by_a_volatile_counter() {
    let body = "wait: ld.volatile.u32 %r0, [%data]; setp.ne.u32 %p0, %r0, %b; @%p0 bra wait;
        bar.sync 0; add.u32 %r0, %b, 1; setp.eq.u32 %p0, %t, 40; @%p0 st.volatile.u32 [%data], %r0;";
    assert_eq!(run_keeping_data(6, 64, body).clean().words(0)[0], 6);
}
