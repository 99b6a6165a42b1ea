//! Users' regular expressions, each compiled once for all the cases, cells and repeats that use it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use regex::{Error, Regex, RegexBuilder};

/// An expression does not tell its size, so it counts as the first of these that it fits.
const SIZES: [usize; 4] = [16 << 10, 256 << 10, 2 << 20, 10 << 20];
const KEPT_BYTES: usize = 64 << 20;

static KEPT: Mutex<Kept> = Mutex::new(Kept::new(KEPT_BYTES));

/// A user's regular expression, in which `^` and `$` match at each line.
pub fn pattern(text: &str) -> Result<Arc<Regex>, String> {
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept().get(text) {
        return Ok(known);
    }
    let (regex, bytes) = compile(text)?;
    Ok(kept().add(text, regex, bytes))
}

fn compile(text: &str) -> Result<(Regex, usize), String> {
    for size in SIZES {
        match RegexBuilder::new(text).multi_line(true).crlf(true).size_limit(size).build() {
            Ok(regex) => return Ok((regex, size + text.len())),
            Err(Error::CompiledTooBig(_)) => {}
            Err(error) => {
                let error = error.to_string();
                let problem =
                    error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                return Err(format!("`{text}` is not a regular expression: {problem}"));
            }
        }
    }
    Err(format!(
        "`{text}` compiles to more than the limit of {} MiB for a regular expression; use smaller \
         counts in `{{...}}`, or `[0-9]` and `[a-z]` for `\\d` and `\\w`",
        SIZES[SIZES.len() - 1] >> 20
    ))
}

/// When it is full, those that were used longest ago go.
struct Kept {
    by_text: BTreeMap<String, Entry>,
    bytes: usize,
    most_bytes: usize,
    uses: u64,
}

struct Entry {
    regex: Arc<Regex>,
    bytes: usize,
    last_use: u64,
}

impl Kept {
    const fn new(most_bytes: usize) -> Self {
        Self { by_text: BTreeMap::new(), bytes: 0, most_bytes, uses: 0 }
    }

    fn get(&mut self, text: &str) -> Option<Arc<Regex>> {
        self.uses += 1;
        let entry = self.by_text.get_mut(text)?;
        entry.last_use = self.uses;
        Some(entry.regex.clone())
    }

    fn add(&mut self, text: &str, regex: Regex, bytes: usize) -> Arc<Regex> {
        // Another thread may have been quicker.
        if let Some(known) = self.get(text) {
            return known;
        }
        while self.bytes + bytes > self.most_bytes
            && let Some((oldest, _)) = self.by_text.iter().min_by_key(|it| it.1.last_use)
        {
            self.bytes -= self.by_text.remove(&oldest.clone()).map_or(0, |it| it.bytes);
        }
        let regex = Arc::new(regex);
        let entry = Entry { regex: regex.clone(), bytes, last_use: self.uses };
        self.by_text.insert(text.to_owned(), entry);
        self.bytes += bytes;
        regex
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_is_compiled_once() {
        let [first, second] = [(); 2].map(|()| pattern(r"^sum \w+ (\d+)$").unwrap());
        assert!(Arc::ptr_eq(&first, &second));
        assert!(first.is_match("other\r\nsum of 12\r\n"));
    }

    #[test]
    fn the_one_that_was_used_longest_ago_makes_room() {
        let mut kept = Kept::new(20);
        for text in ["a", "b", "a", "c"] {
            kept.add(text, Regex::new(text).unwrap(), 10);
        }
        assert_eq!(
            (Vec::from_iter(kept.by_text.keys().map(String::as_str)), kept.bytes),
            (vec!["a", "c"], 20)
        );
    }
}
