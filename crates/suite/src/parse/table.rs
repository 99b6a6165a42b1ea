//! Tables of the TOML document, in which every key must be known.

use super::node::{Mistake, Node, Parsed};

pub(super) struct Table<'a> {
    pub node: Node<'a>,
    /// Each under its known spelling.
    entries: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    /// The entries of a table whose keys are the user's own.
    pub fn entries(self) -> Parsed<impl Iterator<Item = Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.must_be("a table"))?;
        Ok(table.iter().map(move |(key, value)| Self { key: key.get_ref(), value, ..self }))
    }

    /// Looks one key up without checking the others.
    pub fn peek(self, key: &str) -> Option<Self> {
        self.entries().ok()?.find(|entry| is_spelling_of(entry.key, key))
    }

    pub fn table(self, known: &[&'static str]) -> Parsed<Table<'a>> {
        let mut table = Table { node: self, entries: Vec::new() };
        for entry in self.entries()? {
            let Some(key) = known.iter().find(|key| is_spelling_of(entry.key, key)) else {
                return Err(unknown_key(entry, known));
            };
            if table.get(key).is_some() {
                return Err(entry.mistake(format!("`{key}` is given twice")));
            }
            table.entries.push(Node { key, ..entry });
        }
        Ok(table)
    }
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries.iter().find(|entry| entry.key == key).copied()
    }

    pub fn require(&self, key: &str) -> Parsed<Node<'a>> {
        let missing = || self.node.mistake(format!("`{key}` is missing from `{}`", self.node.key));
        self.get(key).ok_or_else(missing)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// Whether a switch is there and on.
    pub fn is_on(&self, key: &str) -> Parsed<bool> {
        Ok(self.optional(key, Node::boolean)? == Some(true))
    }

    /// The one that is given of keys that exclude each other.
    pub fn one_of(&self, keys: &[&str]) -> Parsed<Option<Node<'a>>> {
        let mut given = self.entries.iter().filter(|entry| keys.contains(&entry.key));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => Err(conflict(*second, first.key)),
            (first, _) => Ok(first.copied()),
        }
    }

    /// Refuses the keys that `chosen` leaves without a meaning.
    pub fn only(&self, chosen: &str, allowed: &[&str]) -> Parsed<()> {
        let stray = self.entries.iter().find(|it| it.key != chosen && !allowed.contains(&it.key));
        stray.map_or(Ok(()), |entry| Err(conflict(*entry, chosen)))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

fn conflict(entry: Node, other: &str) -> Mistake {
    entry.mistake(format!("`{}` cannot be given together with `{other}`", entry.key))
}

fn is_spelling_of(written: &str, key: &str) -> bool {
    written.trim().eq_ignore_ascii_case(key)
}

fn unknown_key(entry: Node, known: &[&str]) -> Mistake {
    let written: String = entry.key.chars().take(64).collect();
    let lower = written.to_ascii_lowercase();
    let likeness = |key: &str| {
        strsim::jaro_winkler(&lower, key).max(strsim::normalized_damerau_levenshtein(&lower, key))
    };
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    entry.mistake(if likeness(nearest) >= 0.75 {
        format!("unknown key `{written}`; did you mean `{nearest}`?")
    } else {
        format!(
            "unknown key `{written}`; the nearest is `{nearest}`, and the keys here are {}",
            known.join(", ")
        )
    })
}
