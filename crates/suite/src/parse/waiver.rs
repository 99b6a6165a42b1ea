//! The `[[waiver]]` tables.

use archsweep_model::{Date, Status, Tolerance, Waiver, limits};

use super::{
    Lines, buffer,
    document::Document,
    matrix,
    node::{Node, Parsed},
};

pub(super) fn read(node: Option<Node>, document: &Document, lines: &Lines) -> Parsed<Vec<Waiver>> {
    let nodes = node.map(Node::items).unwrap_or_default();
    let items = document.items(&nodes);
    if let Some(extra) = items.get(limits::WAIVERS) {
        let (count, limit) = (items.len(), limits::WAIVERS);
        return Err(extra.mistake(format!(
            "there are {count} waivers, and the limit is {limit} waivers; accept results with a baseline"
        )));
    }
    items.into_iter().map(|item| document.open(item, |it| waiver(it, lines))?).collect()
}

fn waiver(node: Node, lines: &Lines) -> Parsed<Waiver> {
    let table = node.table(&[
        "case", "kernel", "cause", "symptom", "status", "when", "within", "reason", "until",
    ])?;
    let (cause, reason) = (table.require("cause")?, table.require("reason")?);
    let words = Vec::from_iter(reason.text()?.split_whitespace()).join(" ");
    if words.is_empty() {
        return Err(reason.mistake("`reason` is empty: say why the finding is accepted"));
    }
    // The terminal report spells causes with spaces.
    let spelled = cause.text()?.replace([' ', '-'], "_");
    Ok(Waiver {
        origin: lines.origin(node.at()),
        case: table.require("case")?.name()?,
        kernel: table.optional("kernel", Node::name)?,
        cause: spelled.parse().map_err(|error| cause.mistake(format!("`cause`: {error}")))?,
        symptom: table.optional("symptom", Node::word)?,
        status: table.optional("status", status)?,
        when: table.optional("when", |it| match it.entries()?.next() {
            Some(_) => matrix::exclusion(it),
            None => {
                Err(it.mistake("`when` is empty: name a toolkit or another key, or leave it out"))
            }
        })?,
        within: table.optional("within", within)?,
        reason: words,
        until: date(table.require("until")?)?,
    })
}

fn status(node: Node) -> Parsed<Status> {
    let status = Some(node.word::<Status>()?).filter(|it| it.is_failure());
    status.ok_or_else(|| node.must_be("fault, timeout, launch_failed or build_failed"))
}

fn within(node: Node) -> Parsed<Tolerance> {
    let bounds = buffer::tolerance(node)?;
    match [bounds.abs, bounds.rel].into_iter().flatten().all(|it| it.is_finite() && it >= 0.0) {
        true => Ok(bounds),
        false => Err(node.mistake("the bounds of `within` must be finite and not negative")),
    }
}

fn date(node: Node) -> Parsed<Date> {
    let bare = node.value.get_ref().as_datetime().map(ToString::to_string);
    let date = bare.as_deref().or(node.spelling()).and_then(|it| it.parse().ok());
    date.ok_or_else(|| node.must_be("a day such as 2027-06-30, with no time"))
}
