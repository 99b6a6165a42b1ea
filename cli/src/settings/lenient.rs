//! Gives serde the values of a settings file as a suite would read them: keys in any letter case,
//! numbers with or without quotes, and one value for a list.

use std::{collections::HashSet, fmt::Display, slice, vec};

use serde::{
    de::{self, DeserializeSeed, IntoDeserializer, Visitor, value::SeqDeserializer},
    forward_to_deserialize_any,
};
use toml::{Spanned, de::DeValue};

/// Lists of words, for which one text is split as a shell would.
const COMMAND_LINES: [&str; 2] = ["wrapper", "options"];

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Mistake {
    /// The offset in the text of the innermost value that it is about.
    pub at: Option<usize>,
    problem: String,
}

impl de::Error for Mistake {
    fn custom<T: Display>(problem: T) -> Self {
        Self { at: None, problem: problem.to_string() }
    }
}

type Result<T> = std::result::Result<T, Mistake>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    /// The key that leads here; the items of a list have the list's.
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key: "", value }
    }

    fn locate<T>(self, read: Result<T>) -> Result<T> {
        read.map_err(|it| Mistake { at: it.at.or(Some(self.value.span().start)), ..it })
    }

    fn must_be(self, wanted: &str) -> Mistake {
        let found = match self.value.get_ref() {
            DeValue::Array(_) => "a list".to_owned(),
            DeValue::Table(_) => "a table".to_owned(),
            _ => format!("`{}`", self.spelling().unwrap_or_default().escape_debug()),
        };
        de::Error::custom(format_args!("`{}` must be {wanted}, not {found}", self.key))
    }

    /// A single value as it was written, so that 7.10 does not become 7.1.
    fn spelling(self) -> Option<String> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(with_home(text.trim())),
            DeValue::Integer(number) => Some(number.to_string()),
            DeValue::Float(number) => Some(number.as_str().to_owned()),
            DeValue::Boolean(truth) => Some(truth.to_string()),
            DeValue::Datetime(time) => Some(time.to_string()),
            DeValue::Array(_) | DeValue::Table(_) => None,
        }
    }

    fn integer(self) -> Option<i64> {
        match self.value.get_ref() {
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok(),
            _ => self.spelling()?.parse().ok(),
        }
    }

    fn entries(self, known: &'static [&'static str]) -> Result<Entries<'a>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.must_be("a table"))?;
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for (key, value) in table {
            let entry = Self { key: known_as(key.get_ref(), known), value };
            if !seen.insert(entry.key) {
                let problem = format!("`{}` is given twice", entry.key);
                return entry.locate(Err(de::Error::custom(problem)));
            }
            entries.push(entry);
        }
        Ok(Entries { rest: entries.into_iter(), current: self })
    }
}

/// Otherwise `logs = "~/logs"` would make a folder named `~`.
fn with_home(text: &str) -> String {
    let rest = text.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'));
    match rest.and_then(|rest| Some((std::env::home_dir()?, rest))) {
        Some((home, rest)) => format!("{}{rest}", home.display()),
        None => text.to_owned(),
    }
}

fn known_as<'a>(written: &'a str, known: &[&'static str]) -> &'a str {
    let plain = written.trim().replace('-', "_");
    known.iter().find(|it| it.eq_ignore_ascii_case(&plain)).copied().unwrap_or(written)
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.get_ref() {
            DeValue::Array(_) => self.deserialize_seq(visitor),
            DeValue::Table(_) => self.deserialize_map(visitor),
            DeValue::Integer(_) => self.deserialize_i64(visitor),
            DeValue::Boolean(truth) => visitor.visit_bool(*truth),
            _ => self.deserialize_string(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_string(self.spelling().ok_or_else(|| self.must_be("one text"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_string(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let truth = self.spelling().and_then(|it| it.to_ascii_lowercase().parse().ok());
        visitor.visit_bool(truth.ok_or_else(|| self.must_be("true or false"))?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_i64(self.integer().ok_or_else(|| self.must_be("a whole number"))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_i64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = match self.value.get_ref() {
            DeValue::String(line) if COMMAND_LINES.contains(&self.key) => {
                let words =
                    shlex::split(line).ok_or_else(|| self.must_be("without an open quote"))?;
                return visitor
                    .visit_seq(SeqDeserializer::new(words.iter().map(|it| with_home(it))));
            }
            DeValue::Array(items) => items,
            _ => slice::from_ref(self.value),
        };
        visitor.visit_seq(Items { key: self.key, rest: items.iter() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self.entries(&[])?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(self.entries(fields)?)
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i128 u8 u16 u64 u128 f32 f64 char bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct enum identifier ignored_any
    }
}

struct Items<'a> {
    key: &'a str,
    rest: slice::Iter<'a, Spanned<DeValue<'a>>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let item = self.rest.next().map(|value| Node { key: self.key, value });
        item.map(|it| it.locate(seed.deserialize(it))).transpose()
    }
}

struct Entries<'a> {
    rest: vec::IntoIter<Node<'a>>,
    /// The one whose key was read last.
    current: Node<'a>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        entry.locate(seed.deserialize(entry.key.into_deserializer())).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.current.locate(seed.deserialize(self.current))
    }
}
