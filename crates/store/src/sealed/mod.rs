//! The file of a finished run.
//!
//! It is two zstd frames, each with a checksum. The first holds the format's name and version and
//! the summary; the second holds the rest. Both are MessagePack with named fields, which unlike
//! JSON keeps NaN and infinity, and lets later releases add fields.

mod body;
mod indices;
mod texts;

use std::io::{
    BufRead, BufReader, BufWriter, Read, Write, {self},
};

use archsweep_formats::As;
use archsweep_model::{Run, Summary};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, StoreError};

const NAME: &str = "archsweep run";
/// Raised only by a change that an older release would misread.
const VERSION: u32 = 1;
const WHAT: &str = "the sealed run";

/// Limits on the bytes of each frame, compressed or not.
const HEAD_BYTES: u64 = 32 << 20;
const BODY_BYTES: u64 = 4 << 30;
const NESTING: usize = 128;

pub fn encode(run: &Run, out: &mut dyn Write) -> Result<()> {
    write_frame(out, &(NAME, VERSION, As(&run.summary)), HEAD_BYTES).map_err(StoreError::Stream)?;
    write_frame(out, &body::store(run), BODY_BYTES).map_err(StoreError::Stream)
}

/// Every index within the run that is returned points at something.
pub fn decode(input: &mut dyn Read) -> Result<Run> {
    let mut input = BufReader::new(input);
    let summary = read_head(&mut input)?;
    let mut frame = Vec::new();
    input.take(BODY_BYTES).read_to_end(&mut frame).map_err(StoreError::Stream)?;
    // Unpacking twice costs little, and keeps unchecked bytes from the parser without holding
    // all of them in memory.
    unpack_frame(&frame[..], BODY_BYTES, &mut io::sink())?;
    let unpacked = zstd::Decoder::with_buffer(&frame[..]).map_err(damaged)?;
    let stored = parse(BufReader::with_capacity(1 << 16, unpacked))?;
    let run = body::restore(summary, stored).map_err(damaged)?;
    indices::check(&run).map_err(damaged)?;
    Ok(run)
}

/// Reads only the start of a sealed run.
pub fn decode_summary(input: &mut dyn Read) -> Result<Summary> {
    read_head(&mut BufReader::new(input))
}

fn read_head(input: &mut impl BufRead) -> Result<Summary> {
    let mut head = Vec::new();
    unpack_frame(input, HEAD_BYTES, &mut head)?;
    let (name, found, serde::de::IgnoredAny): (String, u32, _) = parse(&head[..])?;
    if name != NAME {
        return Err(damaged("it is some other kind of file"));
    }
    if found > VERSION {
        return Err(StoreError::Newer { what: WHAT.to_owned(), found, known: VERSION });
    }
    parse(&head[..]).map(|(_, _, As(summary)): (String, u32, _)| summary)
}

fn damaged(why: impl ToString) -> StoreError {
    StoreError::Damaged { what: WHAT.to_owned(), why: why.to_string() }
}

fn parse<T: DeserializeOwned>(input: impl Read) -> Result<T> {
    let mut parser = rmp_serde::Deserializer::new(input);
    parser.set_max_depth(NESTING);
    T::deserialize(&mut parser).map_err(damaged)
}

fn unpack_frame(input: impl BufRead, limit: u64, out: &mut impl Write) -> Result<()> {
    let frame = zstd::Decoder::with_buffer(input.take(limit)).map_err(damaged)?.single_frame();
    match io::copy(&mut frame.take(limit + 1), out) {
        Ok(size) if size > limit => Err(damaged(format!("it unpacks to over {} MiB", limit >> 20))),
        Ok(_) => Ok(()),
        Err(error) if error.raw_os_error().is_some() => Err(StoreError::Stream(error)),
        Err(error) => Err(damaged(error)),
    }
}

fn write_frame(out: &mut dyn Write, value: &impl Serialize, limit: u64) -> io::Result<()> {
    let mut frame = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    frame.include_checksum(true)?;
    let mut sink =
        BufWriter::with_capacity(1 << 16, Limited { frame, limit, room: limit, error: None });
    let written = rmp_serde::encode::write_named(&mut sink, value).map_err(io::Error::other);
    let written = written.and_then(|()| sink.flush());
    let (Limited { frame, error, .. }, _) = sink.into_parts();
    error.map_or(written, Err)?;
    frame.finish()?.flush()
}

/// Refuses to write what could not be read again, and keeps the error that the serialiser hides.
struct Limited<W> {
    frame: W,
    limit: u64,
    room: u64,
    error: Option<io::Error>,
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match self.room.checked_sub(bytes.len() as u64) {
            Some(room) => self.frame.write_all(bytes).map(|()| self.room = room),
            None => Err(io::Error::other(format!(
                "the run is too large to seal: it has {} bytes or more, and the limit is {}; run \
                 the suite in parts, with --case",
                self.limit - self.room + bytes.len() as u64,
                self.limit
            ))),
        };
        written.map(|()| bytes.len()).map_err(|error| self.error.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
