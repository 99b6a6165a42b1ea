//! A `[[program]]` table.

use std::{collections::BTreeMap, sync::Arc};

use archsweep_model::{
    Body, Case, Digest, Filter, Format, Invocation, KernelChecks, Layout, Matrix, Origin, Program,
    ProgramOutput, Recipe, Sources, limits,
};
use archsweep_text::text;

use super::{
    Behind, Parser, buffer, kernel,
    node::{Node, Parsed},
    scalar,
    table::Table,
};

pub(super) const KEYS: &[&str] = &[
    "name",
    "dir",
    "data",
    "leave_out",
    "build",
    "run",
    "workdir",
    "env",
    "timeout",
    "build_timeout",
    "requires",
    "gpu",
    "expect_exit",
    "skip_exit",
    "must_match",
    "must_not_match",
    "outputs",
    "kernels",
    "matrix",
];
const OUTPUT_KEYS: &[&str] =
    &["name", "file", "type", "ignore", "extract", "tolerance", "expected", "allow_nan"];
const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;
const DEFAULT_BUILD_TIMEOUT_MS: u64 = 30 * 60 * 1000;

impl Parser<'_, '_> {
    pub(super) fn program(&mut self, node: Node, matrix: Arc<Matrix>) -> Parsed<Case> {
        let table = node.table(KEYS)?;
        let name = table.require("name")?.name()?;
        let requires = table.optional("requires", kernel::requires)?.unwrap_or_default();
        let mut invocation = self.invocation(&table)?;
        let command = table.optional("build", command)?;
        let dir = table.optional("dir", Node::name)?;
        let left_out = table.optional("leave_out", |it| it.some(Node::name))?.unwrap_or_default();
        let mut behind = Behind { left_out, data: Vec::new() };
        for item in table.get("data").into_iter().flat_map(Node::items) {
            let mut name = item.name()?;
            if !name.starts_with(['/', '~']) {
                let within = path(item).ok().filter(|it| !it.is_empty() && dir.is_some());
                name = within.ok_or_else(|| item.must_be("absolute, or a path within `dir`"))?;
            }
            let data = self.files.data(dir.as_deref().unwrap_or("."), &name);
            let data = data.map_err(|problem| item.mistake(problem))?;
            behind.data.push(if name.starts_with('~') { data.path.clone() } else { name });
            invocation.data.push(data);
        }
        let tree = match table.get("dir").zip(dir) {
            Some((node, dir)) => self.files.folder(&dir, &behind).map_err(|it| node.mistake(it))?,
            None if command.is_some() => {
                return Err(node.mistake("`build` needs `dir`, the folder to send to the builder"));
            }
            None => Arc::default(),
        };
        // A working folder that the build has yet to make is for the run alone.
        let inside = format!("{}/", invocation.workdir);
        let mut sources = tree.sources.clone();
        if sources.files.keys().any(|path| path.starts_with(&inside)) {
            sources =
                Arc::new(Sources { workdir: invocation.workdir.clone(), ..(*sources).clone() });
        }
        let timeout_ms = table.optional("build_timeout", scalar::timeout_ms)?;
        let recipe = Recipe {
            command,
            env: invocation.env.clone(),
            timeout_ms: timeout_ms.unwrap_or(DEFAULT_BUILD_TIMEOUT_MS),
            executables: tree.executables.clone(),
            folders: tree.folders.clone(),
            links: tree.links.clone(),
        };
        let program = Program { sources, recipe: recipe.into(), invocation: invocation.into() };
        crate::validate_program::check_program(&program)
            .map_err(|problem| node.mistake(problem))?;
        let origin = self.lines.origin(node.at());
        Ok(Case { name, origin, matrix, requires, body: Body::Program(program) })
    }

    fn invocation(&mut self, table: &Table) -> Parsed<Invocation> {
        let status = |key| table.optional(key, |it| it.integer(0..=u8::MAX));
        let outputs = table.optional("outputs", |list| {
            list.items().into_iter().map(|it| self.output(it)).collect()
        })?;
        let stdout = || ProgramOutput {
            name: "stdout".to_owned(),
            origin: Origin::Stdout,
            format: Format::Text(Filter::default()),
            tolerance: None,
            expected: None,
            allow_nan: false,
        };
        let gpu = table.optional("gpu", Node::boolean)?.unwrap_or(true);
        let kernels = table.optional("kernels", kernel_checks)?.unwrap_or(Some(<_>::default()));
        Ok(Invocation {
            command: command(table.require("run")?)?,
            workdir: table.optional("workdir", path)?.unwrap_or_default(),
            env: variables(table, KEYS)?,
            timeout_ms: table
                .optional("timeout", scalar::timeout_ms)?
                .unwrap_or(DEFAULT_TIMEOUT_MS),
            gpu,
            kernels: kernels.filter(|_| gpu),
            expect_exit: status("expect_exit")?.unwrap_or(0),
            skip_exit: status("skip_exit")?,
            must_match: patterns(table, "must_match")?,
            must_not_match: patterns(table, "must_not_match")?,
            outputs: outputs.unwrap_or_else(|| vec![stdout()]),
            data: Vec::new(),
        })
    }

    fn output(&mut self, node: Node) -> Parsed<ProgramOutput> {
        let table = node.table(OUTPUT_KEYS)?;
        let name = table.require("name")?.name()?;
        let file = table.optional("file", path)?;
        let looks_like_file = name.rsplit_once('.').is_some_and(|(_, extension)| {
            extension.starts_with(char::is_alphabetic)
                && extension.chars().all(char::is_alphanumeric)
        });
        if looks_like_file && file.is_none() && table.get("extract").is_none() {
            return Err(node.mistake(format!(
                "with no `file`, standard output would be compared: add `file = \"{name}\"`, \
                 or name the output `stdout`"
            )));
        }
        let is_npy = file.as_ref().is_some_and(|it| is_npy(it));
        let format = match table.get("type") {
            Some(given) if file.is_none() => return Err(given.mistake("`type` needs a `file`")),
            Some(given) if is_npy => {
                let problem = "`type` is for a raw file, and a .npy file names its own: \
                               leave it out, and give `expected` to require a type";
                return Err(given.mistake(problem));
            }
            None if is_npy => Format::Npy,
            Some(given) => Format::Raw(given.word()?),
            None => Format::Text(Filter {
                ignore: patterns(&table, "ignore")?,
                extract: table.optional("extract", pattern)?,
            }),
        };
        if let Some(stray) = table.get("ignore").or(table.get("extract"))
            && !matches!(format, Format::Text(_))
        {
            return Err(stray.mistake(format!("`{}` is for text, not for an array", stray.key)));
        }
        let expected = table.optional("expected", |it| {
            self.expected(&it.name()?, &format).map_err(|problem| it.mistake(problem))
        })?;
        let stream =
            if name.eq_ignore_ascii_case("stderr") { Origin::Stderr } else { Origin::Stdout };
        let element = match format {
            Format::Raw(element) => Some(element),
            _ => expected.as_ref().and_then(|it| Some(it.1.as_ref()?.element)),
        };
        let tolerance = table.optional("tolerance", |it| buffer::of_output(it, element))?;
        Ok(ProgramOutput {
            name,
            origin: file.map_or(stream, Origin::File),
            format,
            tolerance,
            expected,
            allow_nan: table.is_on("allow_nan")?,
        })
    }

    fn expected(
        &mut self,
        path: &str,
        format: &Format,
    ) -> Result<(Digest, Option<Layout>), String> {
        match format {
            Format::Text(_) if is_npy(path) => {
                Err(format!("{path} is an array; a text's `expected` is a text file"))
            }
            Format::Text(filter) => {
                let whole = text::decode(&self.files.read(path, limits::TEXT_BYTES)?);
                if whole.trim().is_empty() {
                    return Err(format!("{path} is empty"));
                }
                let kept = archsweep_text::stream::filtered(filter, &whole)?;
                if kept.trim().is_empty() {
                    return Err(format!("`ignore` and `extract` leave nothing of {path}"));
                }
                Ok((self.files.keep(kept.into_bytes()), None))
            }
            Format::Npy => self.files.any_array(path).map(|(digest, it)| (digest, Some(it))),
            &Format::Raw(element) => {
                let (digest, count) = self.files.array(path, element)?;
                Ok((digest, Some(Layout { element, shape: vec![count] })))
            }
        }
    }
}

fn kernel_checks(node: Node) -> Parsed<Option<KernelChecks>> {
    let usual = KernelChecks::default();
    if node.entries().is_err() {
        return Ok(node.boolean()?.then_some(usual));
    }
    let table = node.table(&["only", "launches", "budget", "tolerance"])?;
    Ok(Some(KernelChecks {
        only: table.optional("only", |it| it.some(Node::name))?.unwrap_or_default(),
        launches: table
            .optional("launches", |it| it.integer(1..=limits::REPLAYS))?
            .unwrap_or(usual.launches),
        budget: table.optional("budget", Node::memory_size)?.unwrap_or(usual.budget),
        tolerance: table.optional("tolerance", |it| buffer::of_output(it, None))?,
    }))
}

fn is_npy(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".npy")
}

/// With its spaces, which matter in patterns and values.
pub(super) fn verbatim<'a>(node: Node<'a>) -> Parsed<&'a str> {
    let text = node.value.get_ref().as_str().map_or_else(|| node.text(), Ok)?;
    if text.contains(char::REPLACEMENT_CHARACTER) {
        let advice = "has a letter that is not UTF-8: save the file as UTF-8";
        return Err(node.mistake(format!("`{}` {advice}", node.key)));
    }
    Ok(text)
}

pub(super) fn command(node: Node) -> Parsed<String> {
    Ok(verbatim(node)?.trim().replace("\r\n", "\n"))
}

/// Without `./` and doubled or closing slashes.
fn path(node: Node) -> Parsed<String> {
    let written = node.name()?;
    let parts = Vec::from_iter(written.split('/').filter(|part| !matches!(*part, "" | ".")));
    if written.starts_with('/') || parts.contains(&"..") {
        return Err(node.must_be("a path within the program's folder"));
    }
    Ok(parts.join("/"))
}

fn pattern(node: Node) -> Parsed<String> {
    let written = verbatim(node)?;
    // It would match nothing, so that `must_not_match` always passed.
    if written.contains('\u{8}') {
        let problem = r"in double quotes `\b` is a backspace: put the pattern in single quotes";
        return Err(node.mistake(problem));
    }
    text::pattern(written).map_err(|problem| node.mistake(problem))?;
    Ok(written.to_owned())
}

fn patterns(table: &Table, key: &str) -> Parsed<Vec<String>> {
    table.get(key).into_iter().flat_map(Node::items).map(pattern).collect()
}

/// The `env` of `owner`. `keys` are those of the tables that stand above its header.
pub(super) fn variables(owner: &Table, keys: &[&str]) -> Parsed<BTreeMap<String, String>> {
    let Some(node) = owner.get("env") else { return Ok(BTreeMap::new()) };
    node.entries()?
        .map(|it| {
            // A `must_match` that became a variable would check nothing. `DATA` is meant as one.
            let is_key = it.key.contains(char::is_lowercase)
                && keys.iter().any(|key| it.key.eq_ignore_ascii_case(key));
            if node.has_header() && is_key {
                return Err(it.mistake(format!(
                    "below the header of `env`, `{0}` would be a variable: move it above that \
                     header, or write `env = {{ {0} = ... }}` if it is one",
                    it.key
                )));
            }
            let truth = it.value.get_ref().as_bool().map(|truth| truth.to_string());
            Ok((it.key.to_owned(), truth.map_or_else(|| verbatim(it).map(str::to_owned), Ok)?))
        })
        .collect()
}
