//! The HTML, Markdown and JUnit reports, as far as they can be checked with no other program.

use archsweep_model::{Output, Status};
use archsweep_report::{junit, markdown};
use archsweep_testkit::sketch::{Sketch, floats};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::{MARKUP, gated, html, marked_up, start, troubled, written};

#[test]
fn markdown_and_junit_of_trouble_of_most_kinds() {
    let run = troubled().conclude();
    insta::assert_snapshot!("markdown", written(markdown, &run));
    let xml = written(junit, &run);
    insta::assert_snapshot!("junit", xml.split("<system-out>").next().unwrap().trim_end());
}

/// What the one case of a run is in JUnit, and then the tests that follow it.
fn outcomes(sketch: &Sketch, change: impl FnOnce(&mut archsweep_model::Run)) -> Vec<String> {
    let mut run = sketch.conclude();
    change(&mut run);
    let xml = written(junit, &run);
    let outcome = |test: &str| {
        let tags = ["failure", "error", "skipped"];
        tags.into_iter().find(|tag| test.contains(&format!("<{tag} "))).unwrap_or("pass").to_owned()
    };
    let tests = xml.split("<testcase ").skip(1);
    tests.filter(|it| !it.contains(r#"name="(From toolkit"#)).map(outcome).collect()
}

#[test]
fn junit_passes_nothing_that_was_not_tested() {
    let mut sketch = Sketch::new("solver");
    start(&mut sketch, "saxpy", 1, Output::default());
    assert_eq!(outcomes(&sketch, |_| {}), ["error"], "no cell");
    sketch.ran("toolkit=12.4", &[floats(&[1.0])]);
    assert_eq!(outcomes(&sketch, |_| {}), ["error"], "nothing to compare with");
    sketch.ran("toolkit=13.0", &[floats(&[1.0])]);
    assert_eq!(outcomes(&sketch, |_| {}), ["pass"]);
    let stopped = outcomes(&sketch, |run| run.summary.stopped = Some("interrupted".to_owned()));
    assert_eq!(stopped, ["pass", "error"]);
    sketch.ended("toolkit=11.8", Status::Unsupported, "too old");
    assert_eq!(outcomes(&sketch, |_| {}), ["pass", "skipped"]);
    sketch.ended("flags=debug", Status::NotRun, "the agent was lost");
    assert_eq!(outcomes(&sketch, |_| {}), ["error"]);
    sketch.ran("toolkit=12.6", &[floats(&[2.0])]);
    assert_eq!(outcomes(&sketch, |_| {}), ["failure", "error"]);
    assert_eq!(outcomes(&sketch, |run| run.findings[0].waived = true), ["skipped", "error"]);
}

#[test]
fn markdown_keeps_users_text_as_text() {
    const PIECES: [&str; 24] = [
        "`",
        "``",
        "```",
        "<b>",
        "![a](b)",
        "[a]",
        "(b)",
        "*",
        "_",
        "~~",
        "\\",
        "\n",
        "\n\n",
        " ",
        "# ",
        "- ",
        "1. ",
        "> ",
        "|",
        "&lt;",
        "@all",
        "https://a.example",
        "---",
        "x",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let structure = |name: &str| {
        let text = written(markdown, &marked_up(name).conclude());
        let mut tags = Vec::new();
        let mut is_block = false;
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        {
            match event {
                Event::Text(it) if !is_block => {
                    assert!(!it.contains('@') && !it.contains("://"), "{name:?}\n{text}");
                }
                Event::Text(_) | Event::Code(_) => {}
                other => {
                    is_block = matches!(other, Event::Start(Tag::CodeBlock(_)));
                    tags.push(format!("{other:?}"));
                }
            }
        }
        (tags, text)
    };
    let (plain, _) = structure("plain");
    for _ in 0..300 {
        let pieces = (0..random.usize(1..6)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let name = String::from_iter(pieces) + "z";
        let (tags, text) = structure(&name);
        assert_eq!(tags, plain, "{name:?}\n{text}");
    }
}

#[test]
fn markdown_fits_in_a_comment() {
    let mut sketch = Sketch::new("solver");
    for case in 0..200 {
        start(&mut sketch, &format!("{case}{}", "_".repeat(4000)), 1, Output::default());
        sketch.ended("", Status::BuildFailed, &format!("{case}{}\n", "e".repeat(900)).repeat(99));
    }
    let text = written(markdown, &sketch.conclude());
    assert!(text.len() < 65_536 && text.contains("and 180 more") && text.contains("This is cut"));
}

#[test]
fn the_page_holds_no_markup_of_the_users() {
    let page = written(html, &marked_up(MARKUP).conclude());
    assert!(page.contains("<h1><b>DIFFERENCES</b>"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(!page.contains("<img") && !page.contains("<!--"));
}

#[test]
fn a_full_disk_is_an_error() {
    for write in [html, junit, markdown] {
        assert!(write(&troubled().conclude(), &mut &mut [0u8; 100][..]).is_err());
    }
}

#[test]
fn every_format_shows_the_baseline_the_waivers_and_the_upgrade() {
    let run = gated();
    let (page, xml, text) = (written(html, &run), written(junit, &run), written(markdown, &run));
    for mark in ["BLOCKED", "Newly wrong", "mended_case", "stale_case", "a reason", "2027-06-30"] {
        assert!([&page, &xml, &text].iter().all(|it| it.contains(mark)), "{mark}");
    }
    for mark in ["(known) `typo`", "(waived) `same_source`", "(new) `old_node`"] {
        assert!(text.contains(mark), "{mark}: {text}");
    }
    for mark in [r#"<skipped message="known: does not build"#, r#"<failure message="BLOCKED"#] {
        assert!(xml.contains(mark), "{mark}: {xml}");
    }
}
