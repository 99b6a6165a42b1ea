//! Lists whose texts are kept in a table, since thousands of items may share one compile error.
//!
//! The items are written with those texts blank. Beside the items lie the texts' positions in the table, in the order of the items.

use std::{fmt, marker::PhantomData, sync::Arc};

use archsweep_formats::{As, Convert, Restore, Stored, Table, look_up};
use archsweep_model::{BuildOutcome, CellResult, Finding, PlannedCell, Sharing, Work};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{SeqAccess, Visitor},
};

/// The order in which the texts are visited is part of the format.
pub trait HasTexts: Clone {
    /// Most cells have none, and need not be copied.
    fn may_have_texts(&self) -> bool {
        true
    }

    fn replace_texts(&mut self, next: &mut impl FnMut(&Arc<str>) -> Arc<str>);

    /// Gives up its own copy of what else it has in common with earlier items.
    fn share(&mut self, _: &mut Sharing) {}
}

impl HasTexts for CellResult {
    fn may_have_texts(&self) -> bool {
        self.outcome.reason.is_some()
    }

    fn replace_texts(&mut self, next: &mut impl FnMut(&Arc<str>) -> Arc<str>) {
        self.outcome.reason.iter_mut().for_each(|reason| *reason = next(reason));
    }

    fn share(&mut self, sharing: &mut Sharing) {
        sharing.outcome(&mut self.outcome);
    }
}

impl HasTexts for PlannedCell {
    fn replace_texts(&mut self, next: &mut impl FnMut(&Arc<str>) -> Arc<str>) {
        if let Work::Impossible { reason, .. } = &mut self.work {
            *reason = next(reason);
        }
    }

    fn share(&mut self, sharing: &mut Sharing) {
        self.position = sharing.position(&self.position);
    }
}

impl HasTexts for Option<BuildOutcome> {
    fn replace_texts(&mut self, next: &mut impl FnMut(&Arc<str>) -> Arc<str>) {
        if let Some(BuildOutcome { result: Err(failure), .. }) = self {
            failure.message = next(&failure.message[..].into()).to_string();
        }
    }
}

impl HasTexts for Finding {
    fn replace_texts(&mut self, next: &mut impl FnMut(&Arc<str>) -> Arc<str>) {
        self.groups.iter_mut().flat_map(|it| &mut it.messages).for_each(|it| *it = next(it));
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
        serializer.collect_seq(self.0.iter().map(|item| {
            if !item.may_have_texts() {
                return item.form();
            }
            let mut item = item.clone();
            item.replace_texts(&mut |_| Arc::default());
            item.form()
        }))
    }
}

pub fn store<'a, T: HasTexts>(items: &'a [T], table: &mut Table<str>) -> List<Blanked<'a, T>> {
    let mut texts = Vec::new();
    for mut item in items.iter().filter(|it| it.may_have_texts()).cloned() {
        item.replace_texts(&mut |text| {
            texts.push(table.position(text));
            text.clone()
        });
    }
    List { items: Blanked(items), texts }
}

/// Shares as it reads, so that the copies never exist together.
pub struct Read<T>(Vec<T>);

impl<'de, T: HasTexts + Restore> Deserialize<'de> for Read<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Reader(PhantomData))
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: HasTexts + Restore> Visitor<'de> for Reader<T> {
    type Value = Read<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Read<T>, A::Error> {
        let (mut items, mut sharing) = (Vec::new(), Sharing::default());
        while let Some(As(mut item)) = input.next_element::<As<T>>()? {
            item.share(&mut sharing);
            items.push(item);
        }
        Ok(Read(items))
    }
}

impl<T: HasTexts> List<Read<T>> {
    pub fn restore(mut self, table: &[Arc<str>]) -> Result<Vec<T>, String> {
        let texts = self.texts.iter().map(|&position| look_up(table, position));
        let mut texts = texts.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut wanted = 0;
        for item in &mut self.items.0 {
            item.replace_texts(&mut |_| {
                wanted += 1;
                texts.next().unwrap_or_default()
            });
        }
        if wanted != self.texts.len() {
            return Err("a list has too few or too many texts".to_owned());
        }
        Ok(self.items.0)
    }
}
