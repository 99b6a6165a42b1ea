//! Reads a suite from its TOML text. The files that it names are reached through [`Files`].

mod argument;
mod buffer;
mod document;
mod environment;
mod kernel;
mod matrix;
mod node;
mod pool;
mod program;
mod resources;
mod scalar;
mod table;
mod texture;
mod waiver;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    mem,
    sync::Arc,
};

use archsweep_model::{
    Body, Case, Data, Digest, ElementType, FlagSet, Invocation, Launch, Layout, Matrix,
    ProgramOutput, Recipe, RejectedCase, Request, Sources, Suite, Waiver, limits,
};

use crate::parse::{
    document::Document,
    node::{Mistake, Node, Parsed},
    pool::{Pool, weight},
};

/// Where a suite's files are kept. Paths are as the suite writes them; errors name the path.
pub trait Files {
    /// The digest and number of an array's elements, which must be of this type.
    fn array(&mut self, path: &str, element: ElementType) -> Result<(Digest, u64), String>;

    /// Keeps bytes that the suite spells out, as a blob.
    fn keep(&mut self, bytes: Vec<u8>) -> Digest;

    /// The flags with their paths in a form that holds on any builder.
    fn portable_flags(&mut self, flags: Vec<String>) -> Result<Vec<String>, String>;

    /// The units with all that they include under any of the flag sets.
    fn sources(
        &mut self,
        units: &[String],
        flag_sets: &[FlagSet],
        options: &[String],
    ) -> Result<Arc<Sources>, String>;

    /// What a program's folder holds, but for what stays behind.
    fn folder(&mut self, path: &str, behind: &Behind) -> Result<Arc<Tree>, String>;

    /// A file or folder that is not sent. A relative path starts at the program's folder, `dir`.
    fn data(&mut self, dir: &str, path: &str) -> Result<Data, String>;

    /// The suite's own folder, as an absolute path.
    fn home(&self) -> String;

    /// The digest and layout of a `.npy` file's elements, whatever their type.
    fn any_array(&mut self, path: &str) -> Result<(Digest, Layout), String>;

    /// A text file, as UTF-8 if it starts with a byte order mark.
    fn read(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, String>;
}

#[derive(Debug, Default)]
pub struct Tree {
    pub sources: Arc<Sources>,
    pub executables: BTreeSet<String>,
    /// Those that hold nothing.
    pub folders: BTreeSet<String>,
    /// The absolute path of each thing that stays where it is.
    pub links: BTreeMap<String, String>,
}

/// What is not sent of a program's folder, by paths within it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Behind {
    /// Globs of what the program does without.
    pub left_out: Vec<String>,
    /// What it reads where it lies. These paths may be absolute.
    pub data: Vec<String>,
}

/// What the command line changes in a suite.
pub struct Choices<'a> {
    pub request: &'a Request,
    /// Asked once about each case's name. The files of other cases are not read.
    pub wants_case: &'a mut dyn FnMut(&str) -> bool,
}

/// A mistake that is not confined to one case. It starts with the file and line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SuiteError(String);

/// `file` is the suite's path, for messages and as its name if it gives none.
pub fn parse(
    file: &str,
    text: &str,
    choices: Choices,
    files: &mut dyn Files,
) -> Result<Suite, SuiteError> {
    read_document(file, text, |root, document, lines| {
        let (matrices, launches, checked_sources) = (Pool::new(), Pool::new(), HashSet::new());
        Parser { document, lines, choices, files, matrices, launches, checked_sources }.suite(root)
    })
}

/// Reads a file that has nothing but `[[waiver]]` tables.
pub fn parse_waivers(file: &str, text: &str) -> Result<Vec<Waiver>, SuiteError> {
    read_document(file, text, |root, document, lines| {
        waiver::read(root.table(&["waiver"])?.get("waiver"), document, lines)
    })
}

fn read_document<T>(
    file: &str,
    text: &str,
    read: impl FnOnce(Node, &Document, &Lines) -> Parsed<T>,
) -> Result<T, SuiteError> {
    if text.len() as u64 > limits::SUITE_BYTES {
        let (size, limit) = (text.len(), limits::SUITE_BYTES >> 20);
        return Err(SuiteError(format!(
            "{file}:1: the suite has {size} bytes, past the limit of {limit} MiB; divide it, or move \
             long lists of values to .npy files"
        )));
    }
    let mut ends = Vec::with_capacity(text.matches('\n').count());
    ends.extend(text.match_indices('\n').map(|(at, _)| at as u32));
    let lines = Lines { file, ends };
    Document::new(text, size_of_val(&lines.ends[..]))
        .and_then(|document| document.read(|root| read(root, &document, &lines)))
        .map_err(|mistake| SuiteError(lines.describe(&mistake)))
}

struct Parser<'a, 'c> {
    document: &'a Document<'a>,
    lines: &'a Lines<'a>,
    choices: Choices<'c>,
    files: &'a mut dyn Files,
    matrices: Pool<Matrix>,
    launches: Pool<Launch>,
    /// Cases keep these alive, so an address is never reused.
    checked_sources: HashSet<*const Sources>,
}

impl Parser<'_, '_> {
    fn suite(&mut self, root: Node) -> Parsed<Suite> {
        let table = root.table(&["name", "matrix", "kernel", "program", "waiver"])?;
        self.document.check_tables_follow_their_case()?;
        let name = match table.get("name") {
            Some(name) => name.name()?,
            None => self.lines.file_stem(),
        };
        let tables = ["kernel", "program"].into_iter().filter_map(|key| table.get(key));
        let (document, nodes) = (self.document, Vec::from_iter(tables.flat_map(Node::items)));
        let items = document.items(&nodes);
        if items.is_empty() {
            return Err(
                root.mistake("the suite has no cases: add a [[kernel]] or [[program]] table")
            );
        }
        if let Some(extra) = items.get(limits::CASES) {
            let (count, limit) = (items.len(), limits::CASES);
            return Err(extra.mistake(format!(
                "there are {count} cases, and the limit is {limit} cases in a suite; divide it"
            )));
        }
        let matrices = self.case_matrices(table.get("matrix"), &items)?;
        if !items.iter().any(|it| it.key() == "program") {
            environment::refuse_for_kernels(table.get("matrix"))?;
        }

        let mut suite = Suite {
            name,
            cases: Vec::with_capacity(items.len()),
            rejected: Vec::new(),
            request: self.choices.request.clone(),
        };
        let mut declared = HashMap::new();
        let mut left_out = HashSet::new();
        for (item, matrix) in items.into_iter().zip(matrices) {
            let kept_bytes = document.open(item, |node| {
                let name = node.peek("name").and_then(|it| it.name().ok());
                let name = name.unwrap_or_else(|| format!("line {}", self.lines.number(node.at())));
                if !(self.choices.wants_case)(&name) {
                    let bytes = weight(&name);
                    left_out.insert(name);
                    return bytes;
                }
                let first = *declared.entry(name.clone()).or_insert(node.at());
                let case = if first == node.at() {
                    matrix.and_then(|matrix| match node.key {
                        "program" => self.program(node, matrix),
                        _ => environment::refuse_for_kernels(node.peek("matrix"))
                            .and_then(|()| self.case(node, matrix)),
                    })
                } else {
                    let line = self.lines.number(first);
                    Err(node.mistake(format!("the case on line {line} is also named `{name}`")))
                };
                match case {
                    Ok(case) => weight_of(suite.cases.push_mut(case), item.text_bytes()),
                    Err(mistake) => {
                        let message = self.lines.describe(&mistake);
                        let bytes = weight(&(&name, &name, &message));
                        suite.rejected.push(RejectedCase { name, message });
                        bytes
                    }
                }
            })?;
            document.spend(kept_bytes + mem::take(&mut self.launches.added_bytes), item.at())?;
        }
        suite.request.waivers = waiver::read(table.get("waiver"), self.document, self.lines)?;
        suite.request.waivers.retain(|waiver| !left_out.contains(&waiver.case));
        Ok(suite)
    }
}

struct Lines<'a> {
    file: &'a str,
    /// The offset of each line feed.
    ends: Vec<u32>,
}

impl Lines<'_> {
    fn number(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| (end as usize) < offset) + 1
    }

    fn origin(&self, offset: usize) -> String {
        printable(&format!("{}:{}", self.file, self.number(offset)))
    }

    fn describe(&self, mistake: &Mistake) -> String {
        format!("{}: {}", self.origin(mistake.at), printable(&mistake.problem))
    }

    fn file_stem(&self) -> String {
        let stem = std::path::Path::new(self.file).file_stem().and_then(|it| it.to_str());
        printable(stem.filter(|it| !it.trim().is_empty()).unwrap_or("suite"))
    }
}

/// Messages quote the suite, and go to a terminal.
fn printable(text: &str) -> String {
    const LONGEST: usize = 2000;
    let mut shown = String::new();
    for character in text.chars() {
        if shown.len() >= LONGEST {
            return shown + "...";
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// About how much memory a case holds, and its name among those declared, besides what it shares.
fn weight_of(case: &Case, text_bytes: usize) -> u64 {
    let own = match &case.body {
        Body::Kernel(kernel) => weight(&(&kernel.entry, &kernel.options)),
        Body::Program(program) => {
            let outputs = program.invocation.outputs.capacity() * size_of::<ProgramOutput>();
            let lists = weight(&(
                &program.recipe.env,
                &program.invocation.must_match,
                &program.invocation.must_not_match,
            ));
            (size_of::<Recipe>() + size_of::<Invocation>() + outputs + 2 * text_bytes) as u64
                + 2 * lists
        }
    };
    own + size_of::<Case>() as u64 + weight(&(&case.name, &case.name, &case.origin))
}
