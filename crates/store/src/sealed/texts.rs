//! Lists whose texts are kept in a table, since thousands of items may share one compile error.
//!
//! The items are written with those texts blank. Beside the items lie the texts' positions in the table, in the order of the items.

use std::sync::Arc;

use archsweep_formats::{As, Convert, Stored, Table, look_up};
use archsweep_model::{BuildOutcome, CellResult, Finding, PlannedCell, Work};
use serde::{Deserialize, Serialize, Serializer};

/// Both methods visit the same texts in the same order, which is part of the format.
pub trait HasTexts: Clone {
    fn positions(&self, table: &mut Table<str>, out: &mut Vec<u32>);
    fn replace_texts(&mut self, next: &mut impl FnMut() -> Arc<str>);
}

impl HasTexts for CellResult {
    fn positions(&self, table: &mut Table<str>, out: &mut Vec<u32>) {
        out.extend(self.outcome.reason.iter().map(|reason| table.position(reason)));
    }

    fn replace_texts(&mut self, next: &mut impl FnMut() -> Arc<str>) {
        self.outcome.reason.iter_mut().for_each(|reason| *reason = next());
    }
}

impl HasTexts for PlannedCell {
    fn positions(&self, table: &mut Table<str>, out: &mut Vec<u32>) {
        if let Work::Impossible { reason, .. } = &self.work {
            out.push(table.position(reason));
        }
    }

    fn replace_texts(&mut self, next: &mut impl FnMut() -> Arc<str>) {
        if let Work::Impossible { reason, .. } = &mut self.work {
            *reason = next();
        }
    }
}

impl HasTexts for Option<BuildOutcome> {
    fn positions(&self, table: &mut Table<str>, out: &mut Vec<u32>) {
        if let Some(BuildOutcome { result: Err(failure), .. }) = self {
            out.push(table.position_of_content(&failure.message, || failure.message[..].into()));
        }
    }

    fn replace_texts(&mut self, next: &mut impl FnMut() -> Arc<str>) {
        if let Some(BuildOutcome { result: Err(failure), .. }) = self {
            failure.message = next().to_string();
        }
    }
}

impl HasTexts for Finding {
    fn positions(&self, table: &mut Table<str>, out: &mut Vec<u32>) {
        out.extend(self.groups.iter().flat_map(|it| &it.messages).map(|it| table.position(it)));
    }

    fn replace_texts(&mut self, next: &mut impl FnMut() -> Arc<str>) {
        self.groups.iter_mut().flat_map(|it| &mut it.messages).for_each(|it| *it = next());
    }
}

#[derive(Serialize, Deserialize)]
pub struct List<Items> {
    items: Items,
    texts: Vec<u32>,
}

/// Blanks one item at a time while it is written, so that the run is never copied.
pub struct Blanked<'a, T>(&'a [T]);

impl<T: HasTexts + Convert<Stored>> Serialize for Blanked<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().cloned().map(|mut item| {
            item.replace_texts(&mut Arc::default);
            As(item)
        }))
    }
}

pub fn store<'a, T: HasTexts>(items: &'a [T], table: &mut Table<str>) -> List<Blanked<'a, T>> {
    let mut texts = Vec::new();
    items.iter().for_each(|item| item.positions(table, &mut texts));
    List { items: Blanked(items), texts }
}

impl<T: HasTexts> List<Vec<As<T>>> {
    pub fn restore(mut self, table: &[Arc<str>]) -> Result<Vec<T>, String> {
        let texts = self.texts.iter().map(|&position| look_up(table, position));
        let mut texts = texts.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut wanted = 0;
        for As(item) in &mut self.items {
            item.replace_texts(&mut || {
                wanted += 1;
                texts.next().unwrap_or_default()
            });
        }
        if wanted != self.texts.len() {
            return Err("a list has too few or too many texts".to_owned());
        }
        Ok(self.items.into_iter().map(|it| it.0).collect())
    }
}
