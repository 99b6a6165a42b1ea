//! Messages between two processes of this program: MessagePack behind its length.

use std::io::{
    Read, Write, {self},
};

use serde::{Serialize, de::DeserializeOwned};

const HEADER: usize = size_of::<u32>();

pub fn write(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = vec![0; HEADER];
    rmp_serde::encode::write_named(&mut frame, message).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - HEADER).map_err(io::Error::other)?;
    frame[..HEADER].copy_from_slice(&length.to_le_bytes());
    to.write_all(&frame)
}

/// The first message in `bytes` with the bytes that it takes up, once all of it is there.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<Option<(T, usize)>> {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else { return Ok(None) };
    let Some(body) = rest.get(..u32::from_le_bytes(*header) as usize) else { return Ok(None) };
    let message = rmp_serde::from_slice(body).map_err(io::Error::other)?;
    Ok(Some((message, HEADER + body.len())))
}

/// Blocks until a whole message has come.
pub fn read<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut header = [0; HEADER];
    from.read_exact(&mut header)?;
    let mut body = Vec::new();
    from.take(u32::from_le_bytes(header).into()).read_to_end(&mut body)?;
    rmp_serde::from_slice(&body).map_err(io::Error::other)
}
