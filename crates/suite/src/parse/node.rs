//! A value of the TOML document, read as leniently as is unambiguous.

use std::{fmt::Display, ops::RangeInclusive, str::FromStr};

use archsweep_formats::toml_parts::Part;
use toml::{Spanned, de::DeValue};

use crate::validate::check_name;

pub(super) type Parsed<T> = Result<T, Mistake>;

#[derive(Debug)]
pub(super) struct Mistake {
    /// An offset in the suite's text.
    pub at: usize,
    pub problem: String,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    /// The key that leads here; the items of a list have the list's.
    pub key: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
    /// What it was parsed from.
    pub part: &'a Part<'a>,
}

impl<'a> Node<'a> {
    pub fn at(self) -> usize {
        self.part.origin(self.value.span().start)
    }

    pub fn mistake(self, problem: impl Into<String>) -> Mistake {
        Mistake { at: self.at(), problem: problem.into() }
    }

    pub fn must_be(self, wanted: impl Display) -> Mistake {
        let found = match self.value.get_ref() {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.as_str().to_owned(),
            DeValue::Boolean(truth) => truth.to_string(),
            DeValue::Datetime(_) => "a date or time".to_owned(),
            DeValue::Array(_) => "a list".to_owned(),
            DeValue::Table(_) => "a table".to_owned(),
        };
        self.mistake(format!("`{}` must be {wanted}, not {found}", self.key))
    }

    /// Whether it is a table under a `[header]`, which takes every key down to the next header.
    pub fn has_header(self) -> bool {
        self.value.get_ref().is_table() && self.part.text()[self.value.span()].starts_with('[')
    }

    /// A list's items. Any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            _ => vec![self],
        }
    }

    /// Reads each item of a list that must have some.
    pub fn some<T>(self, read: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = self.items();
        if items.is_empty() {
            return Err(self.mistake(format!("`{}` is empty", self.key)));
        }
        items.into_iter().map(read).collect()
    }

    /// A string, or a decimal number as it was written, so that 12.10 does not become 12.1.
    pub fn spelling(self) -> Option<&'a str> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(text.trim()),
            DeValue::Integer(number) if number.radix() == 10 => Some(number.as_str()),
            DeValue::Float(number) => Some(number.as_str()),
            _ => None,
        }
    }

    pub fn text(self) -> Parsed<&'a str> {
        self.spelling().ok_or_else(|| self.must_be("a string"))
    }

    /// Text that is fit to show: a name or a path.
    pub fn name(self) -> Parsed<String> {
        self.as_name(self.text()?)
    }

    /// The same check, of a text that was made from this value.
    pub fn as_name(self, text: &str) -> Parsed<String> {
        let advice = match text.contains(char::is_control) {
            true => ", as a backslash in double quotes gives: write a path with `/`",
            false => "",
        };
        check_name(text).map_err(|it| self.mistake(format!("`{}` {it}{advice}", self.key)))?;
        Ok(text.to_owned())
    }

    pub fn word<T: FromStr<Err: Display>>(self) -> Parsed<T> {
        self.text()?.parse().map_err(|error| self.mistake(format!("`{}`: {error}", self.key)))
    }

    pub fn boolean(self) -> Parsed<bool> {
        let spelled = || self.spelling()?.to_ascii_lowercase().parse().ok();
        self.value.get_ref().as_bool().or_else(spelled).ok_or_else(|| self.must_be("true or false"))
    }

    /// An integer, also when it is quoted or written as `1e6`.
    pub fn whole_number(self) -> Option<i128> {
        if let DeValue::Integer(number) = self.value.get_ref() {
            return i128::from_str_radix(number.as_str(), number.radix()).ok();
        }
        let text = self.spelling()?;
        let is_exact = |it: &f64| it.fract() == 0.0 && it.abs() < (1u64 << 53) as f64;
        text.parse().ok().or_else(|| text.parse().ok().filter(is_exact).map(|it| it as i128))
    }

    pub fn integer<T>(self, range: RangeInclusive<T>) -> Parsed<T>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let number = self.whole_number().and_then(|it| T::try_from(it).ok());
        number.filter(|it| range.contains(it)).ok_or_else(|| {
            self.must_be(format_args!("a whole number from {} to {}", range.start(), range.end()))
        })
    }

    /// A number of bytes, or a size with its unit.
    pub fn size(self) -> Parsed<u64> {
        let with_unit = || {
            let text = self.spelling().filter(|it| it.ends_with(char::is_alphabetic))?;
            text.parse().ok().map(|bytesize::ByteSize(bytes)| bytes)
        };
        let bytes = self.whole_number().and_then(|it| it.try_into().ok()).or_else(with_unit);
        bytes.ok_or_else(|| self.must_be("a size such as \"64 KiB\" or \"2 GiB\""))
    }

    /// A size of a GPU's memory. Nobody who writes `16` for that means bytes.
    pub fn memory_size(self) -> Parsed<u64> {
        match self.size()? {
            bytes if bytes < 1 << 20 && self.whole_number().is_some() => {
                Err(self.must_be("a size with its unit, such as \"2 GiB\""))
            }
            bytes => Ok(bytes),
        }
    }

    /// A size in which a KB is 1,024 bytes, as wherever CUDA speaks of shared memory or a stack.
    pub fn on_chip_size(self) -> Parsed<u64> {
        let text = self.spelling().unwrap_or_default().to_ascii_lowercase();
        let number = text.strip_suffix("kb").or(text.strip_suffix('k'));
        let bytes = number.and_then(|it| format!("{it}KiB").parse().ok());
        bytes.map_or_else(|| self.size(), |bytesize::ByteSize(bytes)| Ok(bytes))
    }
}
