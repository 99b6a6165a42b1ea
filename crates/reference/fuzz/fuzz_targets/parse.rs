//! Any text is parsed and linked, or refused. A syntax error names one of its lines.

#![no_main]

use archsweep_reference::{Error, Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Err(Error::Syntax { line, .. }) = Program::link(&[&text]) {
        assert!((1..=text.split('\n').count()).contains(&(line as usize)));
    }
});
