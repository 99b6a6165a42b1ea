//! Whether an output's values say anything, so that agreeing on them is a result.

use std::io::{
    Read, {self},
};

use archsweep_model::{
    Arrays, Buffer, Digest, Init, Output, ProgramOutput, Tolerance, Void, limits::TEXT_BYTES,
    words::gist,
};
use archsweep_text::{nan, text};

use crate::number::Scale;

const WINDOW_ELEMENTS: u64 = 1 << 14;
/// An absolute tolerance this large, and this many times every value, accepts anything. A small
/// one may dwarf its values, as it does those of a residual.
const DWARFS: f64 = 1000.0;

pub fn of_array(arrays: &dyn Arrays, digest: Digest, buffer: &Buffer) -> io::Result<Option<Void>> {
    let Output { tolerance, allow_nan, .. } = buffer.output.unwrap_or_default();
    let (scale, mut nans) = (Scale::new(buffer.element, None), 0);
    let keys = |window: &[u8]| {
        let count = window.len() / buffer.element.size();
        Vec::from_iter((0..count).map(|at| scale.key_at(window, at)))
    };
    let is_mostly_nan = buffer.element.is_float()
        && !allow_nan
        && holds_throughout(arrays, digest, buffer, |first, window| {
            let keys = keys(window);
            nans += keys.iter().filter(|&&key| scale.is_nan(key)).count() as u64;
            2 * (first + keys.len() as u64 - nans) < buffer.count
        })?;
    if is_mostly_nan {
        return Ok(Some(Void::MostlyNan));
    }
    if is_unchanged(arrays, digest, buffer)? {
        return Ok(Some(Void::Unchanged));
    }
    let Some(bound) = dwarfed_below(tolerance) else { return Ok(None) };
    let is_small = |&key: &u64| !scale.is_finite(key) || scale.value(key).abs() <= bound;
    let is_loose =
        holds_throughout(arrays, digest, buffer, |_, window| keys(window).iter().all(is_small))?;
    Ok(is_loose.then_some(Void::LooseTolerance))
}

pub fn of_text(
    arrays: &dyn Arrays,
    digest: Digest,
    output: &ProgramOutput,
) -> io::Result<Option<Void>> {
    let text = io::read_to_string(arrays.open(digest)?.take(TEXT_BYTES + 1))?;
    if !output.allow_nan
        && let Some(line) = nan::result_line(&text)
    {
        return Ok(Some(Void::PrintsNan(gist(line.trim()).to_owned())));
    }
    let is_loose = dwarfed_below(output.tolerance).is_some_and(|bound| {
        let mut numbers = text.lines().flat_map(|line| text::split(line).1).peekable();
        numbers.peek().is_some()
            && numbers.all(|it| !it.value.is_finite() || it.value.abs() <= bound)
    });
    Ok(is_loose.then_some(Void::LooseTolerance))
}

fn dwarfed_below(tolerance: Option<Tolerance>) -> Option<f64> {
    tolerance?.abs.filter(|&it| it >= DWARFS).map(|it| it / DWARFS)
}

fn is_unchanged(arrays: &dyn Arrays, digest: Digest, buffer: &Buffer) -> io::Result<bool> {
    let size = buffer.element.size();
    match buffer.init {
        Init::Poison => Ok(false),
        Init::Blob(input) => Ok(input == digest),
        Init::Fill(bits) => holds_throughout(arrays, digest, buffer, |_, window| {
            window.chunks_exact(size).all(|it| it == &bits.to_le_bytes()[..size])
        }),
        Init::Random(random) => holds_throughout(arrays, digest, buffer, |first, window| {
            let mut input = vec![0; window.len()];
            random.fill(buffer.element, first, &mut input);
            input == window
        }),
    }
}

/// Gives `holds` each window with the index of its first element, and reads no further than it must.
fn holds_throughout(
    arrays: &dyn Arrays,
    digest: Digest,
    buffer: &Buffer,
    mut holds: impl FnMut(u64, &[u8]) -> bool,
) -> io::Result<bool> {
    let (mut reader, mut window) = (arrays.open(digest)?, Vec::new());
    for first in (0..buffer.count).step_by(WINDOW_ELEMENTS as usize) {
        let count = (buffer.count - first).min(WINDOW_ELEMENTS);
        window.resize(count as usize * buffer.element.size(), 0);
        reader.read_exact(&mut window)?;
        if !holds(first, &window) {
            return Ok(false);
        }
    }
    Ok(buffer.count > 0)
}
