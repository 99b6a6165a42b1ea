//! No text makes the parser panic, hang or run out of stack.

use archsweep_ptx::{MAX_BYTES, MAX_NESTING, parse};
use fastrand::Rng;

use crate::{HEADER, NEWEST, OLDEST, module};

const PIECES: &str = "{ } [ ] ( ) < > , ; : :: @ ! | - + / % ? = << \" \\ /* // . \n \0 é _ x %r1 0 -1 \
    0x 0f 1e .5 0xFF 4294967296 9223372036854775808 generic call WARP_SZ inlined_at .entry .func .reg \
    .global .param .b8 .v4 .texref .align .ptr .loc .file .section .callprototype .attribute .s64";

fn piece(rng: &mut Rng) -> &'static str {
    rng.choice(PIECES.split(' ').collect::<Vec<_>>()).unwrap()
}

/// Whether it was refused. A refusal must name a line of the text, in a message of bounded length.
fn is_refused(text: &str) -> bool {
    let Err(error) = parse(text) else { return false };
    let lines = 1..=text.split('\n').count();
    assert!(lines.contains(&(error.line as usize)) && error.message.len() < 200, "{error}\n{text}");
    true
}

#[test]
fn damaged_modules_are_refused_with_a_line() {
    let mut refused = 0;
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let mut text = [OLDEST, NEWEST, NEWEST][rng.usize(..3)].to_owned();
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let reach = rng.choice([0, 1, 8, 200, usize::MAX / 2]).unwrap();
            let end = text.floor_char_boundary(start + rng.usize(..=reach));
            text.replace_range(start..end, piece(&mut rng));
        }
        refused += usize::from(is_refused(&text));
    }
    assert!((300..600).contains(&refused), "{refused}");
}

#[test]
fn jumbled_tokens_are_refused_with_a_line() {
    for seed in 0..10_000 {
        let mut rng = Rng::with_seed(seed);
        let openings = ["", ".entry k { ", ".entry k { op ", ".global .b8 x[][2] = { ", ".func ("];
        let mut text = format!("{HEADER}{}", rng.choice(openings).unwrap());
        for _ in 0..rng.usize(..12) {
            text.extend([piece(&mut rng), rng.choice(["", " "]).unwrap()]);
        }
        is_refused(&text);
    }
}

#[test]
fn a_stray_character_is_blamed_on_its_own_line() {
    let (lines, mut rng) = (Vec::from_iter(NEWEST.lines()), Rng::with_seed(1));
    for _ in 0..100 {
        let (before, after) = lines.split_at(rng.usize(1..lines.len()));
        let text = format!("{}\n`{}", before.join("\n"), after.join("\n"));
        assert_eq!(parse(&text).unwrap_err().line as usize, before.len() + 1);
    }
}

#[test]
fn nesting_is_bounded() {
    // Each has a prefix, what opens a level, the middle, what closes a level, and a suffix.
    let dimensions = format!(".global .b8 x{} = {{", "[1]".repeat(10_000));
    for [prefix, open, middle, close, suffix] in [
        [".entry k {", "{", "ret;", "}", "}"],
        [".global .u64 x = ", "(", "1", ")", ";"],
        [".global .u64 x = ", "-", "1", "", ";"],
        [".global .u64 x = ", "(.s64)", "1", "", ";"],
        [".global .u64 x = ", "1 ? 1 : ", "1", "", ";"],
        [&dimensions, "{", "1", "}", "};"],
    ] {
        let text = |n| [prefix, &open.repeat(n), middle, &close.repeat(n), suffix].concat();
        module(&text(MAX_NESTING));
        let error = parse(&format!("{HEADER}{}", text(100_000))).unwrap_err();
        assert!(error.message.contains("nested more than"), "{open}: {error}");
    }
}

#[test]
fn long_lists_need_no_stack() {
    let sum = module(&format!(".global .u64 x[{}0];", "1 + ".repeat(100_000)));
    assert_eq!(sum.variables[0].dimensions, [100_000]);
    module(&format!(".section .debug_info {}{}", "{".repeat(100_000), "}".repeat(100_000)));
}

#[test]
fn a_text_past_the_limit_is_refused_unread() {
    let error = parse(&"\0".repeat(MAX_BYTES + 1)).unwrap_err();
    assert_eq!(
        error.message,
        "the text has 268435457 bytes, and the limit is 256 MiB; divide the module"
    );
}
