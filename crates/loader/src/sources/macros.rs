//! What `#include MACRO` can stand for.

use std::collections::{HashMap, HashSet};

use super::directives::Include;

/// Every definition of each macro, whatever condition it stands under.
#[derive(Default)]
pub(super) struct Macros(HashMap<String, Vec<String>>);

#[derive(Default)]
pub(super) struct Expansion {
    pub candidates: Vec<Include>,
    /// The name is put together from parts, so it may be none of the candidates.
    pub is_open: bool,
}

impl Macros {
    pub fn define(&mut self, defines: &[(String, String)]) {
        for (name, body) in defines {
            self.0.entry(name.clone()).or_default().push(body.clone());
        }
    }

    pub fn expand(&self, text: &str) -> Expansion {
        let mut expansion = Expansion::default();
        let mut seen = HashSet::new();
        let mut pending = vec![text];
        while let Some(text) = pending.pop().map(str::trim) {
            let whole = Include::starting(text);
            let is_quoted = whole.as_ref().is_some_and(|it| it.is_quoted);
            let is_angled = whole.is_some() && !is_quoted;
            expansion.candidates.extend(whole);
            if is_quoted {
                continue;
            }
            // Macros are expanded even between the angle brackets of a macro's text.
            for word in text.split(|it: char| !it.is_alphanumeric() && it != '_') {
                let bodies = self.0.get(word).filter(|_| seen.insert(word));
                expansion.is_open |= bodies.is_some() && word != text;
                pending.extend(bodies.into_iter().flatten().map(String::as_str));
            }
            if !is_angled {
                expansion.is_open |= text.contains('(');
                let parts = text.split(['(', ')', ',', '"', '<', '>', ' ', '\t']);
                expansion
                    .candidates
                    .extend(parts.filter(|it| it.contains('.')).map(Include::quoted));
            }
        }
        expansion
    }
}
