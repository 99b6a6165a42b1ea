//! What a program's build prints: its start and its end, however long it is.

use std::{fs::File, io::Read};

use archsweep_model::limits::TEXT_BYTES;
use archsweep_process::Listener;
use archsweep_text::text;

#[derive(Default)]
pub(super) struct Log(pub Vec<u8>);

impl Listener for Log {
    fn listen(&mut self, pipe: File) -> bool {
        let (bytes, limit) = (&mut self.0, TEXT_BYTES as usize);
        loop {
            let _ = (&pipe).take((limit + 1 - bytes.len()) as u64).read_to_end(bytes);
            if bytes.len() <= limit {
                return true;
            }
            bytes.drain(limit / 4..limit - limit / 4);
        }
    }

    fn quote(&self) -> String {
        text::decode(&self.0).lines().last().map(|it| format!("\n> {it}")).unwrap_or_default()
    }
}
