//! What is told of arrays that lie within the tolerance of the expected output.

use archsweep_model::{NoteKind, Tolerance};
use archsweep_testkit::sketch::{Sketch, floats};

use super::sketch;

/// A hundred ones, of which the first `count` are `steps` ULP too large.
fn off(count: usize, steps: u32) -> Vec<u8> {
    let mut values = [1.0_f32; 100];
    values[..count].fill(f32::from_bits(1.0_f32.to_bits() + steps));
    floats(&values)
}

fn within_two_ulp(old: &[u8], new: &[u8]) -> Sketch {
    let tolerance = Tolerance { ulp: Some(2), ..Tolerance::default() };
    let mut sketch = sketch(100, Some(tolerance), Some(&off(0, 0)));
    sketch.ran("toolkit=12.4", &[old]);
    sketch.ran("toolkit=13.0", &[new]);
    sketch
}

fn notes(sketch: &Sketch) -> Vec<(NoteKind, String)> {
    let comparison = sketch.compare();
    assert_eq!(comparison.findings, []);
    comparison.notes.into_iter().map(|it| (it.kind, it.text)).collect()
}

#[test]
fn a_change_gives_its_share_and_the_error_on_each_side() {
    let text = "`out` changed in 3% of values and stays within its bound of 2 ULP \
                (toolkit 12.4: off by 2 ULP; toolkit 13.0: off by 1 ULP)";
    let sketch = within_two_ulp(&off(3, 2), &off(1, 1));
    assert_eq!(notes(&sketch), [(NoteKind::WithinTolerance, text.to_owned())]);
}

#[test]
fn an_error_that_every_cell_shares_is_no_change() {
    let text = "`out` is off by up to 1 ULP, within its bound of 2 ULP";
    let sketch = within_two_ulp(&off(50, 1), &off(50, 1));
    assert_eq!(notes(&sketch), [(NoteKind::Accuracy, text.to_owned())]);
}

#[test]
fn one_value_past_the_bound_is_a_finding() {
    assert_eq!(within_two_ulp(&off(1, 2), &off(1, 3)).compare().findings.len(), 1);
}

#[test]
fn the_bits_of_an_expected_nan_do_not_matter() {
    let mut sketch = sketch(1, None, Some(&floats(&[f32::NAN])));
    sketch.ran("toolkit=12.4", &[floats(&[-f32::NAN])]);
    assert_eq!(notes(&sketch), []);
}
