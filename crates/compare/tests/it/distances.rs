//! Tolerances, expected outputs, special values, and how arrays are read.

use archsweep_model::{
    Digest, ElementType, GroupVerdict, NoteKind, Output, OutputResult, Symptom, Tolerance,
};
use archsweep_testkit::sketch::{Sketch, floats};

use super::{abs, only_finding, outlines, sketch, typed_sketch};

fn pair(mut sketch: Sketch, old: &[u8], new: &[u8]) -> Sketch {
    sketch.ran("toolkit=12.4", &[old]);
    sketch.ran("toolkit=13.0", &[new]);
    sketch
}

#[track_caller]
fn only_notes(sketch: &Sketch) -> Vec<NoteKind> {
    let comparison = sketch.compare();
    assert_eq!(comparison.findings, []);
    comparison.notes.iter().map(|note| note.kind).collect()
}

#[test]
fn the_spread_counts_distances_and_places() {
    for (count, stretch) in [(6, 1), (64, 1), (65, 2), (1000, 16), (300_001, 8192)] {
        let old = vec![1.0f32; count];
        let mut new = old.clone();
        for (index, steps) in [(1, 1), (2, 4), (count - 1, 7)] {
            new[index] = f32::from_bits(old[index].to_bits() + steps);
        }
        new[3] = f32::NAN;
        let sketch = pair(sketch(count as u64, None, None), &floats(&old), &floats(&new));
        let spread = only_finding(&sketch).groups[1].differences[0].spread.clone().unwrap();
        assert_eq!(spread.ulp, [1, 0, 2]);
        assert_eq!((spread.stretch, spread.span), (stretch as u64, [1, count as u64 - 1]));
        let mut places = vec![0; count.div_ceil(stretch)];
        [1, 2, 3, count - 1].into_iter().for_each(|index| places[index / stretch] += 1);
        assert_eq!(spread.places, places);
    }
}

#[test]
fn special_values_are_told_apart() {
    let old = floats(&[1.0, f32::NAN, 0.0, 1.0, f32::MAX, 4.0]);
    let new = floats(&[1.0, -f32::NAN, -0.0, f32::NAN, f32::INFINITY, 5.0]);
    let finding = only_finding(&pair(sketch(6, None, None), &old, &new));
    let it = &finding.groups[1].differences[0];
    assert_eq!(
        (it.differing, it.nan, it.infinity, it.signed_zero, it.nan_payload),
        (4, 1, 1, 1, 1)
    );
    assert_eq!((it.max_ulp, it.max_abs, it.max_rel), (1 << 21, 1.0, 0.2));
    let first = it.first.as_ref().unwrap();
    assert_eq!((first.index, &*first.value, &*first.basis_value), (2, "-0.0", "0.0"));
}

#[test]
fn a_changed_nan_payload_is_a_note() {
    let sketch = pair(sketch(1, None, None), &floats(&[f32::NAN]), &0x7fff_ffff_u32.to_le_bytes());
    assert_eq!(only_notes(&sketch), [NoteKind::NanPayload]);
}

#[test]
fn no_tolerance_reaches_an_infinity_or_a_nan() {
    let any = Tolerance { ulp: Some(u64::MAX), abs: Some(f64::INFINITY), rel: Some(9.0) };
    for special in [f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
        let sketch = pair(sketch(1, Some(any), None), &floats(&[f32::MAX]), &floats(&[special]));
        assert_eq!(only_finding(&sketch).symptom, Symptom::Differs);
    }
}

#[test]
fn ulps_cross_zero_in_every_type() {
    for &element in ElementType::ALL.iter().filter(|it| it.is_float() || it.is_signed_integer()) {
        let size = element.size();
        let below: u64 = if element.is_float() { 1 << (size * 8 - 1) | 1 } else { u64::MAX };
        let within = |ulp| {
            let tolerance = Some(Tolerance { ulp: Some(ulp), ..Tolerance::default() });
            let sketch = typed_sketch(element, 1, tolerance, None);
            outlines(&pair(sketch, &below.to_le_bytes()[..size], &1u64.to_le_bytes()[..size]))
                .is_empty()
        };
        assert_eq!((within(1), within(2)), (false, true), "{element}");
    }
}

#[test]
fn closeness_is_not_transitive() {
    let mut sketch = pair(sketch(1, abs(1.0), None), &floats(&[2.0]), &floats(&[3.0]));
    assert_eq!(only_notes(&sketch), [NoteKind::WithinTolerance]);
    sketch.ran("toolkit=13.5", &[floats(&[1.0])]);
    assert_eq!(
        outlines(&sketch),
        ["differs [toolkit]: toolkit 12.4 | toolkit 13.0 | toolkit 13.5"]
    );
}

#[test]
fn with_an_expected_output_the_tolerance_is_measured_from_it() {
    let expecting = || sketch(1, abs(1.0), Some(&floats(&[2.0])));
    let either_side = pair(expecting(), &floats(&[1.0]), &floats(&[3.0]));
    assert_eq!(only_notes(&either_side), [NoteKind::WithinTolerance]);
    let all_wrong = pair(expecting(), &floats(&[7.0]), &floats(&[7.0]));
    assert_eq!(outlines(&all_wrong), ["unexpected []: every cell"]);

    let mut outvoted = pair(expecting(), &floats(&[3.25]), &floats(&[3.25]));
    outvoted.ran("toolkit=13.5", &[floats(&[3.0])]);
    assert_eq!(outlines(&outvoted), ["unexpected [toolkit]: toolkit 12.4 to 13.0 | toolkit 13.5"]);
    let verdicts: Vec<_> = only_finding(&outvoted).groups.iter().map(|it| it.verdict).collect();
    assert_eq!(verdicts, [GroupVerdict::Wrong, GroupVerdict::Right]);
}

#[test]
fn agreeing_digests_need_no_array() {
    let (zeros, ones) = (vec![0; 100_000], floats(&[1.0]));
    for (sketch, notes) in [
        (pair(sketch(25_000, None, None), &zeros, &zeros), &[NoteKind::AllZero][..]),
        (pair(sketch(25_000, None, Some(&zeros)), &zeros, &zeros), &[]),
        (pair(sketch(1, abs(1.0), None), &ones, &ones), &[]),
    ] {
        assert_eq!(only_notes(&sketch), notes);
        assert_eq!(sketch.opened(), 0);
    }
}

#[test]
fn an_array_that_is_missing_short_or_long_never_agrees() {
    let new = floats(&[1.5]);
    for stored in [None, Some(vec![0; 3]), Some(floats(&[1.5, 1.5]))] {
        let mut sketch = pair(sketch(1, abs(1.0), None), &floats(&[1.0]), &new);
        sketch.arrays.remove(&Digest::of(&new));
        sketch.arrays.extend(stored.map(|array| (Digest::of(&new), array)));
        assert_eq!(outlines(&sketch), ["unreadable [toolkit]: toolkit 12.4 | toolkit 13.0"]);
    }
}

#[test]
fn a_difference_is_found_in_the_last_chunk() {
    let old = vec![1; 600_001];
    let new = [&old[1..], &[3]].concat();
    let finding =
        only_finding(&pair(typed_sketch(ElementType::U8, 600_001, None, None), &old, &new));
    let difference = &finding.groups[1].differences[0];
    assert_eq!((difference.differing, difference.first.as_ref().unwrap().index), (1, 600_000));
}

#[test]
fn a_thousand_groups_are_each_read_a_few_times() {
    let mut sketch = sketch(16, abs(500.0), None);
    for cell in 0..1000u16 {
        let at = format!("toolkit=12.{} cc=8.{}", cell / 10, cell % 10);
        sketch.ran(&at, &[floats(&[cell.into(); 16])]);
    }
    assert_eq!(only_finding(&sketch).groups.len(), 1000);
    assert!(sketch.opened() <= 5000, "{}", sketch.opened());
}

#[test]
fn outputs_that_split_the_cells_alike_share_a_finding() {
    let mut sketch = Sketch::new("suite");
    sketch.case("case", &["a", "b", "c"].map(|name| (name, ElementType::U8, 1, Output::default())));
    for (at, a, b, c) in [("toolkit=12.4", 1, 1, 1), ("flags=debug", 2, 2, 3), ("", 2, 1, 3)] {
        let digests = [b, c].map(|value| vec![sketch.store(&[value])]);
        let outputs = digests.map(|digests| OutputResult { digests, unwritten: None });
        sketch.ran(at, &[[a]]).outcome.outputs.extend(outputs);
    }
    let outputs: Vec<_> = sketch.compare().findings.iter().map(|it| it.outputs.concat()).collect();
    assert_eq!(outputs, ["ac", "b"]);
}

#[test]
fn arrays_too_many_to_keep_open_are_resumed_at_the_right_place() {
    const COUNT: usize = (1 << 18) + 1;
    let mut sketch = typed_sketch(ElementType::U8, COUNT as u64, None, None);
    let mut array = vec![0; COUNT];
    for cell in 0..130u8 {
        array[COUNT - 1] = cell;
        sketch.ran(&format!("toolkit=12.{cell}"), &[&array]);
    }
    let finding = only_finding(&sketch);
    let last = &finding.groups[129].differences[0];
    assert_eq!((last.differing, last.max_ulp), (1, 129));
}
