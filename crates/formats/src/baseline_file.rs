//! A baseline as TOML with one line for each cell, and no date or id, so that it diffs well.

use std::collections::BTreeMap;

use archsweep_model::*;
use serde::Deserialize;
use toml::Value;

use crate::{As, convert::stored, is_default};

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
    case: As<BTreeMap<String, BaselineCase>>,
}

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
    let fail = |error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |it| it.start).min(text.len())];
        let line = before.iter().filter(|&&it| it == b'\n').count() + 1;
        let message: String = error.message().chars().take(300).collect();
        let message = message.replace(char::is_control, " ");
        format!("{file}:{line}: this is not a sound baseline: {message}")
    };
    match toml::from_str::<Header>(text).map_err(fail)?.format {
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
    let Document { suite, case: As(mut cases), .. } = toml::from_str(text).map_err(fail)?;
    for (name, case) in &mut cases {
        case.cells.sort_by(|a, b| a.at.cmp(&b.at));
        case.cells.dedup();
        // Such as after keeping both sides of a conflict.
        if let Some(twice) = case.cells.windows(2).find(|it| it[0].at == it[1].at) {
            let place = twice[0].describe();
            return Err(format!("{file}: the case {name:?} has two results for {place:?}"));
        }
    }
    Ok(Baseline { suite, cases })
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
