//! Every link names a file and a heading that exist, and every page can be found from the README.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{events, pages, root};

/// The anchors that GitHub gives the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (vec![], String::new());
    for event in events(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

/// The file and the anchor of each link that stays within the repository.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let link = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
            if !dest_url.contains("://") =>
        {
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let file = if file.is_empty() { page.into() } else { page.with_file_name(file) };
            Some((file, anchor.to_owned()))
        }
        _ => None,
    };
    events(page).into_iter().filter_map(link).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = vec![];
    for page in pages() {
        for (file, anchor) in links(&page) {
            if !file.exists() || !(anchor.is_empty() || anchors(&file).contains(&anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = root().join("README.md");
    let linked = links(&readme);
    for page in pages().into_iter().filter(|it| *it != readme) {
        assert!(linked.iter().any(|it| it.0 == page), "the README lacks {}", page.display());
    }
}
