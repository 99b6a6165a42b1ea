//! Text for a terminal. Everything passes through `Page::styled`, so nothing that a user or a
//! compiler wrote can move the cursor, change colours or forge a line.

use std::fmt::Write;

use console::{Alignment, Style, measure_text_width, pad_str};

/// Characters in one line. A template error can have millions.
const LONGEST_LINE: usize = 500;
/// Table cells wider than this do not widen their column.
const WIDEST_COLUMN: usize = 48;

#[derive(Default)]
pub(crate) struct Page {
    text: String,
    colour: bool,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour }
    }

    /// What `write` puts on a page with no colour, for another format to quote.
    pub fn plain(write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self::new(false);
        write(&mut page);
        page.text.trim_matches('\n').to_owned()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.styled(Style::new(), text);
    }

    pub fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        let text = crate::words::shortened(&inert(text.as_ref().trim_end()), LONGEST_LINE);
        let _ = writeln!(self.text, "{}", style.force_styling(self.colour).apply_to(text));
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.line("");
        self.styled(Style::new().bold(), text);
    }

    /// Says how many of `all` were left out after the first `shown`.
    pub fn more(&mut self, indent: &str, all: usize, shown: usize, noun: &str) {
        if all > shown {
            let rest = crate::words::count(all - shown, &format!("more {noun}"));
            self.line(format!("{indent}... and {rest}"));
        }
    }

    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        self.indented_table("", header, rows);
    }

    pub fn indented_table<const N: usize>(
        &mut self,
        indent: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows = rows.into_iter().map(|row| row.map(|cell| inert(&cell)));
        let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|row| measure_text_width(&row[column]));
            widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
        });
        for row in &rows {
            let cells = row.iter().zip(widths);
            let cells = cells.map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
            self.line(format!("{indent}{}", cells.collect::<Vec<_>>().join("  ")));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Spells out control characters, and those that reorder or break a line.
pub(crate) fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => inert.push_str("    "),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                inert.extend(character.escape_default());
            }
            _ if character.is_control() => inert.extend(character.escape_default()),
            _ => inert.push(character),
        }
    }
    inert
}
