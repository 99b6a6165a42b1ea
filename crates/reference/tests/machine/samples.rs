//! Runs of some blocks only, within a bound of work.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use archsweep_reference::{Sampled, Source};

use super::*;

const MANY: u32 = 1 << 20;

fn sample_of(launch: Launch, body: &str) -> Ran {
    Ran(Program::link(&[&module("", body)]).unwrap().sample(launch, &|| false).unwrap())
}

/// With an output for every thread, of which only the pages that are used take memory.
fn large(grid: [u32; 3]) -> Launch {
    let mut launch = Launch { grid, ..launch(1, 32) };
    let source = Source { bytes: 4 * 32 * grid[0] as usize, fill: Arc::new(|_, _| ()) };
    (launch.buffers[1].bytes, launch.buffers[1].source) = (Vec::new(), Some(source));
    launch
}

fn sample(blocks: u32, body: &str) -> Ran {
    sample_of(large([blocks, 1, 1]), body)
}

const OVERRUN: &str = "@%p1 st.shared.u32 [tile+512], %t;";

#[test]
fn a_small_launch_runs_whole_and_as_it_always_does() {
    let body = format!("setp.eq.u32 %p1, %b, 37; {OVERRUN}");
    let (sampled, whole) = (sample(100, &body).0, run(100, 32, &body).0);
    assert_eq!((sampled.sampled, sampled.instructions), (None, whole.instructions));
    assert_eq!((sampled.hazards.len(), &sampled.hazards), (1, &whole.hazards));
}

#[test]
fn the_ends_and_the_middle_of_a_large_launch_run() {
    for block in [0, 1, MANY / 2, MANY - 2, MANY - 1] {
        let ran = sample(MANY, &format!("setp.eq.u32 %p1, %b, {block}; {OVERRUN}"));
        assert_eq!(ran.hazards(), [HazardKind::OutOfBounds], "{block}");
        let Sampled { blocks, finished, abandoned } = ran.0.sampled.unwrap();
        assert!(blocks == u64::from(MANY) && finished < 1000 && abandoned == 0);
    }
}

#[test]
fn the_last_block_with_work_runs_in_a_grid_that_is_too_large() {
    for (blocks, last) in [(24, 2), (24, 21), (5000, 1234), (MANY, 777_777), (MANY, 3)] {
        let body = format!(
            ".reg .u32 %turn; setp.gt.u32 %p1, %b, {last}; @%p1 ret; mov.u32 %turn, 0;
             again: add.u32 %turn, %turn, 1; setp.lt.u32 %p1, %turn, 5000; @%p1 bra again;
             setp.eq.u32 %p1, %b, {last}; {OVERRUN}"
        );
        let ran = sample(blocks, &body);
        assert_eq!(ran.hazards(), [HazardKind::OutOfBounds], "{last} of {blocks}");
    }
}

#[test]
fn each_corner_of_a_grid_runs() {
    for corner in 0..8 {
        let [x, y, z] = [0, 1, 2].map(|axis| (corner >> axis & 1) * 999);
        let body = format!(
            ".reg .u32 %y, %z; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z; setp.eq.u32 %p1, %b, {x};
             setp.eq.and.u32 %p1, %y, {y}, %p1; setp.eq.and.u32 %p1, %z, {z}, %p1; {OVERRUN} ret;"
        );
        let found = sample_of(large([1000; 3]), &body).hazards();
        assert_eq!(found, [HazardKind::OutOfBounds], "{corner}");
    }
}

#[test]
fn what_a_block_that_was_left_out_would_have_written_is_not_uninitialised() {
    let body = "setp.ne.u32 %p1, %b, 0; @%p1 ld.global.u32 %v, [%out+-128]; add.u32 %v, %v, 1;";
    assert_eq!(run(8, 32, body).hazards(), [HazardKind::Race]);
    assert_eq!(sample(MANY, body).hazards(), [HazardKind::Race]);
}

#[test]
fn a_sample_still_follows_uninitialised_values_to_the_output() {
    let body = format!("setp.eq.u32 %p1, %b, {}; @%p1 ld.shared.u32 %v, [%cell];", MANY - 1);
    assert_eq!(sample(MANY, &body).hazards(), [HazardKind::Uninitialised]);
}

#[test]
fn blocks_that_wait_for_others_raise_no_alarm() {
    let barrier = |blocks: u32| {
        let body = format!(
            "setp.eq.u32 %p1, %t, 0; @%p1 red.global.add.u32 [%data], 1;
             wait: ld.volatile.global.u32 %v, [%data]; setp.lt.u32 %p1, %v, {blocks}; @%p1 bra wait;"
        );
        sample(blocks, &body).clean().0.sampled
    };
    assert_eq!(barrier(40), None);
    assert!(barrier(MANY).is_some_and(|it| it.finished == 0 && it.abandoned > 0));
}

#[test]
fn an_endless_block_leaves_work_for_the_last_and_its_unfinished_output_is_no_hazard() {
    let body = format!(
        "ld.shared.u32 %v, [%cell]; st.global.u32 [%out], %v; mov.u32 %v, 0;
         setp.eq.u32 %p1, %b, 0; again: @%p1 bra again; setp.eq.u32 %p1, %b, 99; {OVERRUN}"
    );
    let ran = sample(100, &body);
    assert_eq!(ran.hazards(), [HazardKind::OutOfBounds]);
    assert_eq!(ran.0.sampled.unwrap().abandoned, 1);
}

#[test]
fn only_the_pages_that_are_used_are_filled() {
    let (mut launch, filled) = (large([MANY, 1, 1]), Arc::new(AtomicUsize::new(0)));
    let count = filled.clone();
    let fill = move |offset: u64, page: &mut [u8]| {
        count.fetch_add(page.len(), Ordering::Relaxed);
        for (word, index) in page.as_chunks_mut().0.iter_mut().zip(offset as u32 / 4..) {
            *word = index.to_le_bytes();
        }
    };
    launch.buffers[0].source = Some(Source { bytes: 1 << 30, fill: Arc::new(fill) });
    let body = format!(
        "mad.wide.u32 %data, %i, 4, %data; ld.global.u32 %v, [%data]; setp.ne.u32 %p1, %v, %i; {OVERRUN}"
    );
    sample_of(launch, &body).clean();
    assert!((1..1 << 20).contains(&filled.load(Ordering::Relaxed)));
}

#[test]
fn the_joining_of_clocks_counts_against_a_sample() {
    let finished = |fence: &str| {
        let body = format!("{fence} atom.add.u32 %r0, [%data], 1; {fence}");
        let mut launch = Launch { block: [1024, 1, 1], ..large([32 * 4096, 1, 1]) };
        launch.grid[0] = 4096;
        sample_of(launch, &body).0.sampled.unwrap().finished
    };
    assert!(finished("membar.gl;") * 4 < finished(""));
}
