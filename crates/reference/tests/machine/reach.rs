//! Which outputs a hazard can alter.

use archsweep_model::Writers::*;
use archsweep_reference::{HazardKind, HazardKind::*, Program, Reach};

use crate::{launch, module};

fn reach(blocks: u32, threads: u32, body: &str) -> Reach {
    let program = Program::link(&[&module("", body)]).unwrap();
    let report = program.run(launch(blocks, threads), &|| false).unwrap();
    assert!(!report.hazards.is_empty(), "{body}");
    program.reach(&report, || launch(blocks, threads), &|| false)
}

/// The threads whose words of `out` it reaches; `None` for anything.
fn threads(kind: HazardKind, body: &str) -> Option<Vec<u64>> {
    let outputs = reach(1, 8, body).followed.remove(&kind)?;
    Some(outputs.into_values().flatten().flat_map(|it| it[0] / 4..it[1] / 4).collect())
}

#[test]
fn a_race_reaches_only_what_is_computed_from_its_words() {
    assert_eq!(threads(Race, "st.u32 [%data], %t; ld.u32 %v, [%data+4];"), Some(vec![]));
    // Thread 2 reads the word before thread 3 writes it, and the others read words of their own.
    let read_first = "mad.wide.u32 %d0, %t, 4, %data; ld.u32 %v, [%d0];
        setp.eq.u32 %p0, %t, 3; @%p0 st.u32 [%data+8], 1;";
    assert_eq!(threads(Race, read_first), Some(vec![2]));
    let passed_on = format!(
        "{read_first} st.shared.u32 [%cell], %v; bar.sync 0;
        xor.b32 %r0, %cell, 16; ld.shared.u32 %v, [%r0];"
    );
    assert_eq!(threads(Race, &passed_on), Some(vec![6]));
}

#[test]
fn what_decides_a_branch_an_address_or_a_swap_may_alter_anything() {
    for decision in [
        "setp.eq.u32 %p0, %r0, 99; @%p0 exit;",
        "mad.wide.u32 %d0, %r0, 4, %data; ld.u32 %v, [%d0+64];",
        "atom.cas.b32 %v, [%data+64], %r0, 1;",
    ] {
        let body = format!("st.u32 [%data], %t; ld.u32 %r0, [%data]; {decision}");
        assert_eq!(threads(Race, &body), None, "{decision}");
    }
}

#[test]
fn marked_values_reach_their_own_elements() {
    assert_eq!(threads(WideShift, "mul.lo.u32 %r0, %t, 6; shl.b32 %v, 1, %r0;"), Some(vec![6, 7]));
    assert_eq!(threads(DivisionByZero, "div.u32 %v, 8, %t;"), Some(vec![0]));
}

#[test]
fn a_stray_access_reaches_what_it_loads_and_whatever_it_may_land_on() {
    let last = "mad.wide.u32 %d0, %t, 4, %data;";
    assert_eq!(threads(OutOfBounds, &format!("{last} ld.u32 %v, [%d0+16356];")), Some(vec![7]));
    assert_eq!(threads(OutOfBounds, &format!("{last} st.u32 [%d0+16356], 1;")), Some(vec![]));
    assert_eq!(threads(OutOfBounds, &format!("{last} st.u32 [%d0+99996], 1;")), None);
    assert_eq!(threads(OutOfBounds, "st.shared.u32 [%cell+484], 1;"), None);
}

#[test]
fn many_spans_are_joined_and_still_cover_every_element() {
    let body = "and.b32 %r0, %i, 1; div.u32 %v, 8, %r0;";
    let spans = &reach(32, 256, body).followed[&DivisionByZero]["out"];
    assert!(spans.len() <= 2048);
    assert!((0..4096).all(|even| spans.iter().any(|it| (it[0]..it[1]).contains(&(8 * even)))));
}

#[test]
fn an_element_that_is_written_twice_tells_how_far_apart_the_writers_are() {
    let by = |wrapped| reach(2, 4, &format!("{wrapped} mad.wide.s32 %out, %r0, -4, %out;"));
    assert_eq!(
        Vec::from_iter(by("and.b32 %r0, %i, 4;").written_twice),
        [("out".into(), TwoBlocks)]
    );
    assert_eq!(Vec::from_iter(by("and.b32 %r0, %i, 1;").written_twice), [("out".into(), OneBlock)]);
}
