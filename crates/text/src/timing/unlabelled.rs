//! Timings that no word or unit gives away, as in `memcopy: 2.61`.

use super::{
    MARK,
    evidence::ROUNDING,
    figure::Form,
    marks::{LineIds, Marks},
    reader,
    words::Label,
};

/// Of microseconds, or of turns of a loop that waits. A smaller whole number may name something.
const LEAST_COUNT: f64 = 100.0;

impl Marks {
    /// The texts are of two runs in which the GPU did the very same, so what differs between them is
    /// the host's doing. Of that, this adds the fractions and large counts that move by more than rounding and that no
    /// label or heading calls a result.
    pub fn add_unlabelled(&mut self, ours: &str, theirs: &str) {
        let (mut ids, mut above) = (<[LineIds; 2]>::default(), "");
        for (a, b) in reader::lines(ours).zip(reader::lines(theirs)) {
            let id = ids[0].next(&a.between);
            if id != ids[1].next(&b.between) {
                continue;
            }
            let has_words = a.between.iter().any(|it| it.contains(char::is_alphabetic));
            above = if has_words { a.text } else { above };
            let moves = |&at: &usize| match (a.figures[at].form, b.figures[at].form) {
                (Form::Number { value: x, is_whole, .. }, Form::Number { value: y, .. }) => {
                    x.min(y) >= if is_whole { LEAST_COUNT } else { 0.0 }
                        && (x + y).is_finite()
                        && (x - y).abs() > ROUNDING * x.max(y)
                }
                _ => false,
            };
            let mut moved = (0..a.figures.len()).filter(moves).peekable();
            let label = moved.peek().map(|_| Label::new(above));
            if label.is_some_and(|it| !it.names_result() && !it.names_fault()) {
                for at in moved {
                    self.places.entry((id, at)).or_insert(MARK);
                }
            }
        }
    }
}
