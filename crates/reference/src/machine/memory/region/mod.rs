//! The bytes of one object, with their marks and history in pages that are made on demand.

mod lanes;
mod shade;
mod shadows;
mod stack;

use std::ops::Range;

use self::shade::{Shade, UNWRITTEN};
use super::{
    history::{Growth, History},
    paging::Paging,
};
use crate::{
    envelope::PageShadows,
    machine::{Source, marks::Datum, order::Stamp},
};

pub const PAGE: usize = 4096;
/// The most bytes that the crowds of one object take.
const CROWD_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Page {
    /// Empty for as long as `Region::blank_at` tells them all.
    shades: Box<[Shade]>,
    history: Option<Box<History>>,
    shadows: Option<Box<PageShadows>>,
}

#[derive(Default)]
pub struct Region {
    pub bytes: Vec<u8>,
    /// A bit for each byte that was written, if someone wants to know.
    pub written: Option<Vec<u8>>,
    pub read_only: bool,
    /// Fills a page when it gets its history, which is before any access reads or writes it.
    pub source: Option<Source>,
    /// With this, `bytes` has only the pages that were touched, and offsets come from `place`.
    paging: Option<Box<Paging>>,
    /// The bytes that marks take.
    overhead: usize,
    growth: Growth,
    blank: Shade,
    pages: Vec<Page>,
}

#[inline]
fn ones(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

/// The bits of the word at this offset that lie in written bytes.
#[inline]
fn written_bits(written: &[u8], offset: usize) -> u32 {
    let bytes = written.get(offset / 8).map_or(0, |it| it >> (offset % 8));
    (0..4).map(|at| u32::from(bytes >> at & 1) * (0xff << (8 * at))).sum()
}

/// Fills the page that begins at `start`, and gives it a history of so many bytes.
#[cold]
fn begin_page(start: usize, bytes: usize, source: &Option<Source>, all: &mut [u8]) -> Box<History> {
    if let Some(source) = source {
        (source.fill)(start as u64, &mut all[start..source.bytes.min(start + PAGE)]);
    }
    Box::new(History::new(bytes))
}

impl Region {
    pub fn new(bytes: Vec<u8>, uninitialised: bool) -> Self {
        let pages = (0..bytes.len().div_ceil(PAGE)).map(|_| Page::default()).collect();
        let blank = if uninitialised { UNWRITTEN } else { Shade::default() };
        let growth = Growth { most_for_crowds: CROWD_BYTES, ..Growth::default() };
        Self { bytes, blank, pages, growth, ..Self::default() }
    }

    /// One whose cost grows with what is touched, whatever its length.
    pub fn paged(source: Source, uninitialised: bool) -> Self {
        Self { paging: Some(Box::new(Paging::new(source))), ..Self::new(Vec::new(), uninitialised) }
    }

    /// The bytes of the object.
    #[inline]
    pub fn length(&self) -> usize {
        self.paging.as_ref().map_or(self.bytes.len(), |it| it.source.bytes)
    }

    /// The offset that the other methods take for this byte of the object, which must have it.
    #[inline]
    pub fn place(&mut self, offset: usize) -> usize {
        if self.paging.is_none() { offset } else { self.page_in(offset) }
    }

    #[cold]
    #[inline(never)]
    fn page_in(&mut self, offset: usize) -> usize {
        let place = self.paging.as_mut().map_or(offset, |it| it.place(offset, &mut self.bytes));
        self.pages.resize_with(self.bytes.len() / PAGE, Page::default);
        place
    }

    /// For each page that may have been touched, its offset in the object and its place.
    pub fn pages(&self) -> Vec<(usize, usize)> {
        match &self.paging {
            Some(paging) => paging.places.iter().map(|(&offset, &place)| (offset, place)).collect(),
            None => (0..self.bytes.len()).step_by(PAGE).map(|it| (it, it)).collect(),
        }
    }

    /// As `History::writers`, for the page that begins here.
    pub fn writers(&self, start: usize) -> impl Iterator<Item = (Range<usize>, Stamp, bool)> {
        self.pages[start / PAGE].history.iter().flat_map(|it| it.writers())
    }

    /// Whether it was written, and whether bytes of it were read that were not.
    pub fn uses(&self) -> [bool; 2] {
        let all = || self.pages.iter().flat_map(|it| &it.history);
        [all().any(|it| it.writers().next().is_some()), all().any(|it| it.has_unwritten_reads())]
    }

    /// For objects of which there can be thousands.
    pub fn with_crowds_of_at_most(mut self, bytes: usize) -> Self {
        self.growth.most_for_crowds = bytes.min(CROWD_BYTES);
        self
    }

    /// For a region that began empty.
    pub fn grow(&mut self, bytes: usize) {
        if bytes > self.bytes.len() {
            self.bytes.resize(bytes.next_multiple_of(PAGE), 0);
            self.pages.resize_with(self.bytes.len() / PAGE, Page::default);
        }
    }

    pub fn footprint(&self) -> usize {
        self.bytes.len() + self.overhead + self.growth.tables + self.growth.crowds
    }

    pub fn history_bytes(&self) -> usize {
        self.growth.tables + self.growth.crowds
    }

    /// Takes the bytes that nothing has written so far for initialised.
    pub fn assume_written(&mut self) {
        let Some(written) = &self.written else { return };
        self.blank = Shade::default();
        for (index, page) in self.pages.iter_mut().enumerate() {
            for (offset, shade) in (index * PAGE..).step_by(4).zip(&mut page.shades) {
                *shade = shade.unknown_within(written_bits(written, offset));
            }
        }
    }

    #[inline]
    fn page_bytes(&self) -> usize {
        self.bytes.len().next_multiple_of(16).min(PAGE)
    }

    #[inline(always)]
    pub fn history(&mut self, offset: usize) -> (&mut History, usize, &mut Growth) {
        let bytes = self.page_bytes();
        let history = match &mut self.pages[offset / PAGE].history {
            Some(history) => history,
            none => {
                none.insert(begin_page(offset / PAGE * PAGE, bytes, &self.source, &mut self.bytes))
            }
        };
        (history, offset % PAGE, &mut self.growth)
    }

    /// Whether a thread has stored any of these bytes, which an access has just visited.
    pub fn was_stored(&self, offset: usize, bytes: usize) -> bool {
        self.pages[offset / PAGE]
            .history
            .as_ref()
            .is_some_and(|it| it.has_writer(offset % PAGE, bytes))
    }

    /// Reads 1, 2, 4 or 8 aligned bytes.
    #[inline]
    pub fn read(&self, offset: usize, bytes: usize) -> Datum {
        let bits = match self.bytes[offset..].first_chunk() {
            Some(&eight) => u64::from_le_bytes(eight) & ones(bytes),
            None => self.bytes[offset..][..bytes].iter().rfold(0, |all, &it| all << 8 | it as u64),
        };
        let shades = &self.pages[offset / PAGE].shades;
        let shade =
            |at: usize| shades.get(at % PAGE / 4).copied().unwrap_or_else(|| self.blank_at(at));
        let low = shade(offset);
        let high = if bytes == 8 { shade(offset + 4) } else { Shade::default() };
        let unknown = u64::from(low.unknown()) | u64::from(high.unknown()) << 32;
        Datum {
            bits,
            unknown: unknown >> (offset % 4 * 8) & ones(bytes),
            flags: low.flags() | high.flags(),
            origin: low.origin().max(high.origin()),
        }
    }

    /// The shade of a word that has only ever been given values with no marks.
    #[inline]
    fn blank_at(&self, offset: usize) -> Shade {
        match &self.written {
            Some(written) => self.blank.unknown_within(!written_bits(written, offset & !3)),
            None => self.blank,
        }
    }

    /// Whether a write with this shade must be noted in the page's shades.
    #[inline]
    fn needs_shades(&self, offset: usize, shade: Shade) -> bool {
        let is_implied = match self.blank == UNWRITTEN {
            true => self.written.is_some() && shade == Shade::default(),
            false => shade.unknown() == 0 && shade.flags() == 0,
        };
        !(is_implied && self.pages[offset / PAGE].shades.is_empty())
    }

    #[inline]
    pub fn write(&mut self, offset: usize, bytes: usize, datum: Datum) {
        let (target, bits) = (&mut self.bytes[offset..], datum.bits.to_le_bytes());
        match bytes {
            4 => target[..4].copy_from_slice(&bits[..4]),
            8 => target[..8].copy_from_slice(&bits),
            _ => target[..bytes].copy_from_slice(&bits[..bytes]),
        }
        if let Some(written) = &mut self.written {
            written[offset / 8] |= (u8::MAX >> (8 - bytes)) << (offset % 8);
        }
        if let Some(shadows) = &mut self.pages[offset / PAGE].shadows {
            shadows.erase(offset % PAGE, bytes);
        }
        let shade = Shade::new(datum.unknown as u32, datum.flags, datum.origin);
        if datum.unknown == 0 && !self.needs_shades(offset, shade) {
            return;
        }
        let shades = self.shades(offset);
        match bytes {
            4 => shades[0] = shade,
            8 => {
                shades[0] = shade;
                shades[1] = Shade::new((datum.unknown >> 32) as u32, datum.flags, datum.origin);
            }
            _ => shades[0].mix(offset, bytes, shade),
        }
    }

    /// The shades from this offset to the end of its page.
    #[inline]
    fn shades(&mut self, offset: usize) -> &mut [Shade] {
        if self.pages[offset / PAGE].shades.is_empty() {
            self.add_shades(offset / PAGE * PAGE);
        }
        &mut self.pages[offset / PAGE].shades[offset % PAGE / 4..]
    }

    #[cold]
    fn add_shades(&mut self, start: usize) {
        let mut shades = vec![self.blank; self.page_bytes() / 4];
        // A byte of `written` covers two words.
        let written = self.written.as_ref().map_or(&[][..], |it| &it[start / 8..]);
        for pair in (0..written.len().min(shades.len() / 2)).filter(|&it| written[it] != 0) {
            for word in [2 * pair, 2 * pair + 1] {
                shades[word] = self.blank_at(start + 4 * word);
            }
        }
        self.overhead += size_of_val(&shades[..]);
        self.pages[start / PAGE].shades = shades.into();
    }

    /// The offset of each word that was given marks, with them. Unwritten bytes have none.
    pub fn marked(&self) -> impl Iterator<Item = (usize, Datum)> {
        let words = self.pages.iter().enumerate().flat_map(|(index, page)| {
            page.shades.iter().enumerate().map(move |(word, it)| (index * PAGE + 4 * word, it))
        });
        words.filter_map(|(offset, shade)| {
            let mut unknown = u64::from(shade.unknown());
            if let Some(written) = self.written.as_ref().filter(|_| unknown != 0) {
                unknown &= u64::from(written_bits(written, offset));
            }
            let datum = Datum { bits: 0, unknown, flags: shade.flags(), origin: shade.origin() };
            (unknown != 0 || shade.flags() != 0).then_some((offset, datum))
        })
    }
}
