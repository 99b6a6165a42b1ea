//! The name of a toolkit: its CUDA release, and a label where a site has two of one release.

use std::{fmt, str::FromStr};

use crate::{ParseError, serde_as_text};

const LABEL_BYTES: usize = 14;

/// A CUDA release, such as 12.4, or one labelled install of it, such as `12.4@hpc-sdk`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub major: u8,
    pub minor: u8,
    pub label: Label,
}

/// Empty by default. It is held in place, since every planned cell has one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label([u8; LABEL_BYTES]);

impl Release {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor, label: Label([0; LABEL_BYTES]) }
    }

    pub fn without_label(self) -> Self {
        Self::new(self.major, self.minor)
    }
}

impl Label {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_str())
    }
}

impl FromStr for Label {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let word = text.trim().to_ascii_lowercase();
        let is_plain = word.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
        if !is_plain || !(1..=LABEL_BYTES).contains(&word.len()) {
            let expected = format!("a label: 1 to {LABEL_BYTES} letters, digits, `-`, `_` or `.`");
            return Err(ParseError::new(text, expected));
        }
        let mut label = Self::default();
        label.0[..word.len()].copy_from_slice(word.as_bytes());
        Ok(label)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { major, minor, label } = self;
        let sign = if label.is_empty() { "" } else { "@" };
        f.pad(&format!("{major}.{minor}{sign}{label}"))
    }
}

impl FromStr for Release {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (number, label) = match text.split_once('@') {
            Some((number, label)) => (number, label.parse()?),
            None => (text, Label::default()),
        };
        let read = || {
            let (major, minor) = number.trim().split_once('.')?;
            Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()?, label })
        };
        let expected = "a toolkit release: give major and minor, such as 12.4";
        read().ok_or_else(|| ParseError::new(text, expected))
    }
}

serde_as_text!(Label);
serde_as_text!(Release);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labelled_installs_sort_within_their_release_and_read_back() {
        let names = ["12.4", "12.4@a", "12.4@hpc-sdk-24.5_x", "12.10"];
        let releases = names.map(|it| it.parse::<Release>().unwrap());
        assert!(releases.is_sorted_by(|a, b| a < b));
        assert_eq!(releases.map(|it| it.to_string()), names);
        assert_eq!(" 12.4@A ".parse(), Ok(releases[1]));
        for bad in ["12.4@", "@a", "12.4@a b", "12.4@é", "12.4@a@b", "12.4@hpc-sdk-24.5_xy"] {
            assert!(bad.parse::<Release>().is_err(), "{bad}");
        }
    }
}
