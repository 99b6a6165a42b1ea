//! A baseline as TOML with one line for each cell, and no date or id, so that it diffs well.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use archsweep_model::*;
use serde::{Deserialize, de::DeserializeOwned};
use toml::{
    Value,
    de::{Deserializer, ValueDeserializer},
};

use crate::{
    As,
    convert::stored,
    is_default,
    toml_parts::{self, Allowance, Part, Problem, Section},
};

use crate::baseline_weight as weight;

const FORMAT: u32 = 1;
const PREAMBLE: &str = "# Accepted results, written by `archsweep baseline`.";

stored! {
    struct Baseline { suite: String, cases: BTreeMap<String, BaselineCase>, }
    #[serde(deny_unknown_fields)]
    struct BaselineCase {
        fingerprint: Digest, launch: Option<Digest> = default, fault: Option<String> = default,
        cells: Vec<BaselineCell>,
    }
    #[serde(deny_unknown_fields)]
    struct CellPlace {
        kind: DeviceKind, compute_capability: Capability, device: String, target: Target,
        flags: Vec<String> = default, host_compiler: Option<String> = default,
        toolkit: Option<Release> = default, environment: Option<String> = default, driver: String,
        uuid: Option<String> = default,
    }
    #[serde(deny_unknown_fields)]
    struct BaselineCell {
        at: CellPlace, compiler: Option<String> = default, status: Status, inexact: bool = default,
        outputs: BTreeMap<String, Vec<Digest>> = default,
        layouts: BTreeMap<String, Vec<String>> = default, findings: Vec<Mark> = default,
        kernels: BTreeMap<String, String> = default, libraries: BTreeMap<String, String> = default,
        software: Option<Digest> = default, superseded: u32 = default,
    }
    #[serde(deny_unknown_fields)]
    struct Mark {
        symptom: Symptom, cause: Cause, outputs: Vec<String> = default, verdict: GroupVerdict,
        size: Option<u32> = default, figures: BTreeMap<String, u64> = default,
        kernel: Option<String> = default,
    }
}

#[derive(Deserialize)]
struct Header {
    format: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: u32,
    suite: String,
    case: Option<As<Cases>>,
}

/// The sections of one case.
#[derive(Deserialize)]
struct CaseDocument {
    case: As<Cases>,
}

type Cases = BTreeMap<String, BaselineCase>;

pub fn to_text(baseline: &Baseline) -> String {
    let mut text = format!("{PREAMBLE}\nformat = {FORMAT}\nsuite = {}\n", quoted(&baseline.suite));
    for (name, case) in &baseline.cases {
        text += &format!("\n[case.{}]\n", quoted(name));
        text += &format!("fingerprint = \"{}\"\n", case.fingerprint);
        text.extend(case.launch.map(|it| format!("launch = \"{it}\"\n")));
        text.extend(case.fault.iter().map(|it| format!("fault = {}\n", quoted(it))));
        text += "cells = [\n";
        for entry in &case.cells {
            let line = Value::try_from(As(entry)).expect("an entry has only what TOML can hold");
            text += &format!("  {line},\n");
        }
        text += "]\n";
    }
    text
}

/// The error starts with `file` and a line.
pub fn from_text(file: &str, text: &str) -> Result<Baseline, String> {
    let line_at = |at| text.bytes().take(at).filter(|&it| it == b'\n').count() + 1;
    let fail = |problem: Problem| {
        let line = line_at(problem.at());
        match problem {
            Problem::Syntax { message, at } => {
                let message: String = message.chars().take(300).collect();
                let message = message.replace(char::is_control, " ");
                let advice = typed::syntax_advice(text, at);
                format!("{file}:{line}: this is not a sound baseline: {message}{advice}")
            }
            Problem::TooLarge { message, .. } => format!(
                "{file}:{line}: {message}; restore the baseline as `archsweep baseline` wrote it, \
                 or save it again"
            ),
        }
    };
    let mut reader = Reader { text, allowance: Allowance::new(text) };
    let (head, sections) = reader.divide().map_err(fail)?;
    match reader.read::<Header>(&head).map_err(fail)?.format {
        Some(FORMAT) => {}
        Some(other) => {
            return Err(format!(
                "{file}:1: the baseline has format {other}, and this archsweep reads format {FORMAT}"
            ));
        }
        None => {
            let advice = "write one with `archsweep baseline save`";
            return Err(format!(
                "{file}:1: this is not a baseline, as it has no `format`; {advice}"
            ));
        }
    }
    let Document { suite, case, .. } = reader.read(&head).map_err(fail)?;
    let unsound = |at, message: &str| fail(Problem::Syntax { at, message: message.to_owned() });
    if case.is_none() && sections.is_empty() {
        return Err(unsound(0, "missing field `case`"));
    }
    let mut cases = case.map(|it| it.0).unwrap_or_default();
    reader.allowance.spend(weight::of_cases(&mut cases), 0).map_err(fail)?;
    for own in sections.chunk_by(|a, b| a.case == b.case) {
        for (name, case) in reader.case(own).map_err(fail)? {
            if cases.insert(name, case).is_some() {
                return Err(unsound(own[0].body.start, "duplicate key"));
            }
        }
    }
    for (name, case) in &mut cases {
        case.cells.sort_unstable_by(|a, b| a.at.cmp(&b.at));
        case.cells.dedup();
        // Such as after keeping both sides of a conflict.
        if let Some(twice) = case.cells.windows(2).find(|it| it[0].at == it[1].at) {
            let place = twice[0].describe();
            let line =
                line_at(sections.iter().find(|it| it.case == *name).map_or(0, |it| it.start));
            return Err(format!(
                "{file}:{line}: the case {name:?} has two results for {place:?}; delete one"
            ));
        }
    }
    Ok(Baseline { suite, cases })
}

/// A table that belongs to a case.
struct CaseSection<'a> {
    case: Cow<'a, str>,
    start: usize,
    body: Range<usize>,
}

/// Parses one case at a time, and one of its cells at a time.
struct Reader<'a> {
    text: &'a str,
    allowance: Allowance,
}

impl<'a> Reader<'a> {
    /// What belongs to no case, and the rest by case.
    fn divide(&mut self) -> Result<(Part<'a>, Vec<CaseSection<'a>>), Problem> {
        let (mut head, mut sections) = (Vec::new(), Vec::new());
        for Section { header, end, mut keys, .. } in toml_parts::sections(self.text) {
            // A list takes up to three times its size while it grows.
            self.allowance.spend(3 * size_of::<CaseSection>() as u64, header.start)?;
            match keys.pop().filter(|_| keys == ["case"]) {
                Some(case) => {
                    sections.push(CaseSection { case, start: header.start, body: header.end..end });
                }
                None => head.push(header.start..end),
            }
        }
        sections.sort_unstable_by(|a, b| (&a.case, a.start).cmp(&(&b.case, b.start)));
        Ok((Part::of(self.text, head), sections))
    }

    fn read<T: DeserializeOwned>(&self, part: &Part) -> Result<T, Problem> {
        T::deserialize(Deserializer::from(part.table(&self.allowance)?))
            .map_err(|it| part.problem(&it))
    }

    fn case(&mut self, sections: &[CaseSection]) -> Result<Cases, Problem> {
        let (text, first) = (self.text, &sections[0]);
        let listed = || toml_parts::listed_tables(text, first.body.clone(), "cells");
        let (count, last) = listed().fold((0, None), |(count, _), it| (count + 1, Some(it.start)));
        // The last cell stays, so that the parser sees how the list begins and ends.
        let (cut, resumed) =
            listed().next().map(|it| it.start).zip(last).unwrap_or((first.start, first.start));
        let others = sections[1..].iter().map(|it| it.start..it.body.end);
        let rest = [first.start..cut, resumed..first.body.end].into_iter().chain(others);
        let CaseDocument { case: As(mut cases) } = self.read(&Part::of(text, rest))?;
        self.allowance.spend(weight::of_cases(&mut cases), first.start)?;

        let Some(case) = cases.values_mut().next() else { return Ok(cases) };
        let more = count.max(1) - 1;
        let mut cells = Vec::new();
        for (index, place) in listed().take(more).enumerate() {
            let (at, part) = (place.start, Part::of(text, [place]));
            let value = ValueDeserializer::from(part.value(&self.allowance)?);
            let As(mut cell) = Deserialize::deserialize(value).map_err(|it| part.problem(&it))?;
            if index == 0 {
                self.allowance.spend((more * size_of::<BaselineCell>()) as u64, at)?;
                cells.reserve_exact(more + case.cells.len());
            }
            self.allowance.spend(weight::of_cell(&mut cell), at)?;
            cells.push(cell);
        }
        if more > 0 {
            cells.append(&mut case.cells);
            case.cells = cells;
        }
        Ok(cases)
    }
}

/// Always on one line, as a key must be. `Value` would choose a multi-line form for some names.
fn quoted(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if it.is_control() => format!("\\u{:04X}", u32::from(it)),
        _ => it.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}
