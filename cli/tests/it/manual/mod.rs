//! The manual, held to the product: its links lead somewhere, and its commands do what it says.

mod commands;
mod links;

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser};
use walkdir::WalkDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The README, the changelog and all of `docs/`.
fn pages() -> Vec<PathBuf> {
    let docs = WalkDir::new(root().join("docs")).into_iter().map(|it| it.unwrap().into_path());
    let docs = docs.filter(|it| it.extension().is_some_and(|it| it == "md"));
    docs.chain(["README.md", "CHANGELOG.md"].map(|it| root().join(it))).collect()
}

fn events(page: &Path) -> Vec<Event<'static>> {
    let text = std::fs::read_to_string(page).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES).map(Event::into_static).collect()
}
