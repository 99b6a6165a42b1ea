//! The lanes of a warp access memory together, and each still gets its own checks and marks.

use super::*;

fn counts(ran: &Ran) -> Vec<(HazardKind, u64)> {
    ran.0.hazards.iter().map(|it| (it.kind, it.count)).collect()
}

#[test]
fn lanes_cross_a_page_and_only_those_past_the_end_are_out_of_bounds() {
    let through = |word: u32| {
        let body = format!(
            "mad.wide.u32 %d0, %t, 4, %data; add.u32 %r0, %t, 1;
             st.global.u32 [%d0 + {0}], %r0; ld.global.u32 %v, [%d0 + {0}];",
            4 * word
        );
        run(1, 32, &body)
    };
    (992..=1024).for_each(|word| through(word).gives(|t| t + 1));
    for inside in 1..32 {
        let ran = through(4096 - inside);
        assert_eq!(counts(&ran), [(HazardKind::OutOfBounds, u64::from(32 - inside)); 2]);
        assert_eq!(ran.words(1), Vec::from_iter((1..=32).map(|it| it * u32::from(it <= inside))));
    }
}

#[test]
fn one_racing_lane_is_found_wherever_it_is() {
    for lane in 0..32 {
        // Only the second warp's lane loads a word of the first warp's.
        let body = format!(
            "st.shared.u32 [%cell], %t; setp.eq.u32 %p0, %t, {};
             @%p0 sub.u32 %cell, %cell, 128; ld.shared.u32 %v, [%cell];",
            32 + lane
        );
        let ran = run(1, 64, &body);
        assert_eq!(counts(&ran), [(HazardKind::Race, 1)]);
        assert!(ran.0.hazards[0].text.starts_with(&format!("thread {} of", 32 + lane)));
    }
}

#[test]
fn an_output_is_uninitialised_just_where_nothing_was_stored() {
    // The second store gives the page marks, which must agree with what was written before it.
    for marked in
        ["", "mov.u32 %r0, %warpid; setp.eq.u32 %p1, %t, 0; @%p1 st.global.u32 [%out], %r0;"]
    {
        let body = format!(
            "setp.ne.u32 %p0, %t, 9; @%p0 st.global.u32 [%out], %t; @!%p0 st.global.u16 [%out], %t;
             {marked} ld.global.u32 %v, [%out];"
        );
        let ran = run(1, 32, &body);
        assert_eq!(counts(&ran), [(HazardKind::Uninitialised, 1)]);
        assert!(ran.0.hazards[0].text.ends_with("at byte 36"), "{}", ran.0.hazards[0].text);
    }
}

#[test]
fn a_mark_stays_with_its_lane_through_memory() {
    let kept_by = |lane: u32| {
        let body = format!(
            "setp.eq.u32 %p0, %t, 5; @%p0 mov.u32 %v, %warpid; st.shared.u32 [%cell], %v;
             bar.sync 0; xor.b32 %cell, %cell, 4; ld.shared.u32 %v, [%cell];
             setp.ne.u32 %p1, %t, {lane}; @%p1 mov.u32 %v, 0;"
        );
        run(1, 32, &body).open()
    };
    assert_eq!((kept_by(4), kept_by(5)), (vec![Openness::Placement], vec![]));
}

#[test]
fn an_unset_value_is_not_laid_to_the_load_of_an_earlier_instruction() {
    for using in [
        "@%p0 red.global.add.u32 [%out], %r0;",
        "@%p0 shfl.sync.idx.b32 %r0, %r0, 0, 31, 1; @%p0 mov.u32 %v, %r0;",
    ] {
        let body = format!(
            "ld.shared.u32 %r0, [first]; ld.shared.u32 %r1, [second]; setp.eq.u32 %p0, %t, 0;
             st.global.u32 [%out], 0; shfl.sync.idx.b32 %r2, %r1, 0, 31, -1;
             red.global.add.u32 [%data], %r1; {using} @%p0 ld.global.u32 %r3, [%out];
             @%p0 add.u32 %v, %v, %r3;"
        );
        let variables = ".shared .u32 first; .shared .u32 second;";
        let ran = run_modules(&[&module(variables, &body)], launch(1, 32));
        let names = |name| ran.0.hazards.iter().any(|it| it.text.contains(name));
        assert!(names("`first`"), "{:?}", ran.0.hazards);
    }
}
