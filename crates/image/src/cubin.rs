//! The symbols of a cubin, which is an ELF file, and the attributes in its `.nv.info` sections.

use std::{
    collections::{BTreeMap, HashMap},
    iter,
};

use archsweep_model::{Parameter, ParameterKind, Release, Resources};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind,
    read::elf::{ElfFile64, FileHeader},
};

use crate::{Contents, Kernel, number};

const EM_CUDA: u16 = 190;
/// Set in `st_other` for a kernel, as against a device function.
const IS_ENTRY: u8 = 0x10;

// Attributes, which cuobjdump prints with `EIATTR_` before these names.
const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const KPARAM_INFO: u8 = 0x17;
const REGCOUNT: u8 = 0x2f;
const CUDA_API_VERSION: u8 = 0x37;
const KPARAM_INFO_V2: u8 = 0x45;

/// What the system keeps at the start of shared memory, in images that have `RESERVED_MARK`.
const RESERVED_SHARED: u64 = 1024;
const RESERVED_MARK: &str = ".nv.reservedSmem.offset0";

pub(super) fn read(bytes: &[u8], contents: &mut Contents) -> Result<(), String> {
    let damaged = |error| format!("it is not a whole cubin: {error}");
    let elf = ElfFile64::<Endianness>::parse(bytes).map_err(damaged)?;
    if elf.elf_header().e_machine(elf.endian()) != EM_CUDA {
        return Err("it is an ELF file, but not one for a GPU".into());
    }
    let relocatable = elf.kind() == ObjectKind::Relocatable;
    contents.relocatable |= relocatable;
    let sections: HashMap<_, _> =
        elf.sections().filter_map(|it| Some((it.name().ok()?, it))).collect();
    // Line tables alone, as of `-lineinfo`, come without these.
    contents.is_debug |=
        [".debug_info", ".nv_debug_info_reg_sass"].iter().all(|it| sections.contains_key(it));
    let data = |name: &str| sections.get(name).map_or(Ok(&[][..]), |it| it.data().map_err(damaged));
    // Each of these attributes is a symbol's index and a value.
    let figures: HashMap<_, _> = attributes(data(".nv.info")?)
        .filter_map(|(name, it)| Some(((name, number::<4>(it, 0)?), number::<4>(it, 4)? as u32)))
        .collect();
    let header = elf.elf_header();
    // CUDA 11.8 reserves it for sm_90, its newest target, and writes no mark.
    let unmarked = header.e_ident.abi_version < 8 && header.e_flags(elf.endian()) & 0xff == 90;
    let reserves =
        !relocatable && (unmarked || elf.symbols().any(|it| it.name() == Ok(RESERVED_MARK)));

    for symbol in elf.symbols().filter(|it| it.kind() != SymbolKind::Section) {
        let Some(section) = symbol.section_index() else { continue };
        let section = elf.section_by_index(section).and_then(|it| it.name()).map_err(damaged)?;
        let name = symbol.name().map_err(damaged)?;
        if section.starts_with(".nv.global") || section == ".nv.constant3" {
            contents.add_variable(name, section != ".nv.constant3");
        } else if section.starts_with(".text") && symbol.elf_symbol().st_other & IS_ENTRY != 0 {
            let figure = |attribute| figures.get(&(attribute, symbol.index().0 as u64)).copied();
            let shared = sections.get(&*format!(".nv.shared.{name}")).map_or(0, |it| it.size());
            let resources = figure(REGCOUNT).map(|registers| Resources {
                registers,
                // Recursion leaves the least stack unknown, which is written as all ones.
                stack_bytes: figure(MIN_STACK_SIZE)
                    .filter(|&it| it != u32::MAX)
                    .or(figure(FRAME_SIZE))
                    .unwrap_or(0),
                spill_bytes: None,
                shared_bytes: shared.saturating_sub(if reserves { RESERVED_SHARED } else { 0 })
                    as u32,
            });
            let info = data(&format!(".nv.info.{name}"))?;
            let version = attributes(info).find(|it| it.0 == CUDA_API_VERSION);
            let version = version.and_then(|it| number::<4>(it.1, 0));
            contents.release = version.map(|it| Release::new((it / 10) as u8, (it % 10) as u8));
            let parameters = parameters(info);
            contents.kernels.entry(name.to_owned()).or_insert(Kernel { parameters, resources });
        }
    }
    Ok(())
}

fn parameters(info: &[u8]) -> Vec<Parameter> {
    let sizes = attributes(info).filter_map(|(attribute, value)| {
        let size = match attribute {
            KPARAM_INFO => number::<4>(value, 8)? >> 18,
            KPARAM_INFO_V2 => number::<2>(value, 8)?,
            _ => return None,
        };
        Some((number::<2>(value, 4)?, size as u32))
    });
    let by_position = BTreeMap::from_iter(sizes);
    by_position.into_values().map(|size| Parameter { size, kind: ParameterKind::Unknown }).collect()
}

/// Each record is a format, an attribute and 16 bits: in format 4 the length of a value that
/// follows, else the value itself.
fn attributes(mut info: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    iter::from_fn(move || {
        let (&[format, attribute, low, high], rest) = info.split_first_chunk()?;
        let length = if format == 4 { u16::from_le_bytes([low, high]) } else { 0 };
        let (value, rest) = rest.split_at_checked(length.into())?;
        info = rest;
        Some((attribute, value))
    })
}
