//! What stands around every page.

use archsweep_report::escaped;
use axum::{
    http::StatusCode,
    response::{Html, IntoResponse},
};

/// It stands before a page's own content.
pub const NAVIGATION: &str = include_str!("../../page/navigation.html");
/// Leaves a page whose reader may no longer see it.
pub const SESSION_SCRIPT: &str = include_str!("../../page/session.js");

pub fn page(body: &str) -> Html<String> {
    let style = include_str!("../../page/style.css");
    Html(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>archsweep</title>
<style>{style}</style>
{body}"#
    ))
}

/// With the navigation, and the script that fills it and watches the session.
pub fn signed_in(main: &str) -> Html<String> {
    page(&format!("{NAVIGATION}{main}<script src=\"/page.js\"></script>"))
}

pub fn sign_in(why: &'static str) -> Html<String> {
    page(&format!(include_str!("../../page/sign-in.html"), why = why))
}

/// A page's content that is only a heading and a sentence.
pub fn message(title: &str, text: &str) -> String {
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => escaped(part).to_string(),
        _ => format!("<code>{}</code>", escaped(part)),
    };
    let (title, text) = (escaped(title), String::from_iter(text.split('`').enumerate().map(part)));
    format!(
        r#"<main><h1>{title}</h1><p>{text}</p><p><a href="/">Go to the overview</a></p></main>"#
    )
}

pub fn no_such_page() -> impl IntoResponse {
    (StatusCode::NOT_FOUND, page(&message("No such page", "The coordinator has nothing here.")))
}
