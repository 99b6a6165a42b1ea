//! The cubins and PTX modules inside a fatbin.

use std::borrow::Cow;

use archsweep_model::{Arch, ArchKind, Capability, limits::SOURCE_BYTES};

use crate::{Contents, cubin, number, ptx};

const MAGIC: u64 = 0xba55_ed50;
const PTX: u64 = 1;
const CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const LEAST_HEADER: usize = 48;

pub(super) fn read(bytes: &[u8], contents: &mut Contents) -> Result<(), String> {
    if number::<4>(bytes, 0) != Some(MAGIC) {
        return Err("it is not a fatbin".into());
    }
    let damaged = || "it is not a whole fatbin".to_owned();
    let mut rest = body(bytes).ok_or_else(damaged)?;
    while !rest.is_empty() {
        let (header, payload) = next_entry(&mut rest).ok_or_else(damaged)?;
        let read = match number::<2>(header, 0) {
            Some(PTX) => ptx::read,
            Some(CUBIN) => cubin::read,
            _ => continue,
        };
        read(&unpack(header, payload).ok_or_else(damaged)?, contents)?;
    }
    // The driver chooses among the entries, so none speaks for the whole.
    contents.kernels.values_mut().for_each(|kernel| kernel.resources = None);
    Ok(())
}

/// A cubin or PTX module that has not been unpacked.
pub struct Member<'a> {
    pub target: Arch,
    header: &'a [u8],
    payload: &'a [u8],
}

impl Member<'_> {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        unpack(self.header, self.payload).map(Cow::into_owned)
    }

    pub fn contents(&self) -> Option<Contents> {
        let read = if self.target.kind == ArchKind::Real { cubin::read } else { ptx::read };
        let mut contents = Contents::default();
        read(&unpack(self.header, self.payload)?, &mut contents).ok()?;
        Some(contents)
    }
}

/// The members of each fatbin in a section of an executable, where the linker lays them end to end.
pub fn in_section(mut section: &[u8]) -> Vec<Vec<Member<'_>>> {
    let mut fatbins = Vec::new();
    while section.len() >= 16 {
        let found = body(section).filter(|_| number::<4>(section, 0) == Some(MAGIC));
        let mut rest = found.unwrap_or_default();
        section = &section[(8 + rest.len() / 8 * 8).min(section.len())..];
        let members =
            std::iter::from_fn(|| next_entry(&mut rest)).filter_map(|(header, payload)| {
                let real = Arch::real(Capability::from_number(number::<4>(header, 28)? as u32)?);
                let target = match number::<2>(header, 0)? {
                    CUBIN => real,
                    PTX => real.to_virtual(),
                    _ => return None,
                };
                Some(Member { target, header, payload })
            });
        fatbins.extend(Some(Vec::from_iter(members)).filter(|it| !it.is_empty()));
    }
    fatbins
}

fn body(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(number::<2>(bytes, 6)? as usize..)?.get(..number::<8>(bytes, 8)? as usize)
}

fn next_entry<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let header_size = Some(number::<4>(rest, 4)? as usize).filter(|&it| it >= LEAST_HEADER)?;
    let header = rest.split_off(..header_size)?;
    Some((header, rest.split_off(..number::<8>(header, 8)? as usize)?))
}

fn unpack<'a>(header: &[u8], payload: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    let flags = number::<8>(header, 40)?;
    if flags & (LZ4 | ZSTD) == 0 {
        return Some(payload.into());
    }
    let packed = payload.get(..number::<4>(header, 16)? as usize)?;
    let size = number::<8>(header, 56).filter(|&it| it <= SOURCE_BYTES)? as usize;
    let unpacked = match flags & ZSTD {
        0 => lz4_flex::block::decompress(packed, size).ok()?,
        _ => zstd::bulk::decompress(packed, size).ok()?,
    };
    Some(unpacked.into())
}
