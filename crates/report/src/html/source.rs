//! The lines of the user's source that a report names, with a few around them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::Read,
};

use archsweep_model::{Arrays, Case, Digest, Finding, Run, SourceLine};
use serde::Serialize;

use crate::words::shortened;

const CONTEXT: u32 = 3;
const MOST_LINES: usize = 12;
const LONGEST_LINE: usize = 240;
const MOST_BYTES: u64 = 16 << 20;

#[derive(Serialize)]
pub(super) struct Excerpt {
    file: String,
    /// Each with its number, and whether it is one that was named.
    lines: Vec<(u32, String, bool)>,
}

pub(super) struct Reader<'a> {
    blobs: &'a dyn Arrays,
    /// Empty for a file that cannot be read.
    files: HashMap<Digest, Vec<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(blobs: &'a dyn Arrays) -> Self {
        Self { blobs, files: HashMap::new() }
    }

    /// One for each of the case's files that has any of these lines.
    pub fn around<'l>(
        &mut self,
        case: &Case,
        named: impl IntoIterator<Item = &'l SourceLine>,
    ) -> Vec<Excerpt> {
        let mut by_file = BTreeMap::<_, BTreeSet<_>>::new();
        for it in named.into_iter().take(MOST_LINES) {
            by_file.entry(&it.file).or_default().insert(it.line);
        }
        let excerpt = |(file, named): (&String, BTreeSet<u32>)| {
            let text = self.read(find(case, file)?);
            let line = |number: u32| text.get(number.checked_sub(1)? as usize);
            let near = |&it: &u32| it.saturating_sub(CONTEXT)..=it.saturating_add(CONTEXT);
            let shown = named.iter().filter(|&&it| line(it).is_some()).flat_map(near);
            let lines = BTreeSet::from_iter(shown).into_iter().filter_map(|number| {
                Some((number, shortened(line(number)?, LONGEST_LINE), named.contains(&number)))
            });
            Some(Excerpt { file: file.clone(), lines: lines.collect() })
                .filter(|it| !it.lines.is_empty())
        };
        by_file.into_iter().filter_map(excerpt).collect()
    }

    fn read(&mut self, digest: Digest) -> &[String] {
        self.files.entry(digest).or_insert_with(|| {
            let mut bytes = Vec::new();
            let read =
                self.blobs.open(digest).and_then(|it| it.take(MOST_BYTES).read_to_end(&mut bytes));
            let text = String::from_utf8_lossy(&bytes[..read.unwrap_or(0)]);
            text.lines().map(str::to_owned).collect()
        })
    }
}

/// A program's build may compile in any of its folders, so a name that fits two files finds none.
fn find(case: &Case, file: &str) -> Option<Digest> {
    let (sources, file) = (case.sources(), file.trim_start_matches("./"));
    if case.kernel().is_some() {
        let mut path = Vec::from_iter(sources.workdir.split('/').filter(|it| !it.is_empty()));
        for part in file.split('/') {
            match part {
                ".." => drop(path.pop()?),
                _ => path.push(part),
            }
        }
        return sources.files.get(&path.join("/")).copied();
    }
    let fits =
        |path: &str| path.strip_suffix(file).is_some_and(|it| it.is_empty() || it.ends_with('/'));
    let fitting = BTreeSet::from_iter(sources.files.iter().filter(|it| fits(it.0)).map(|it| *it.1));
    fitting.first().copied().filter(|_| fitting.len() == 1)
}

pub(super) fn lines_of(finding: &Finding) -> &[SourceLine] {
    match finding.explanation.as_ref().map(|it| &it.lines[..]) {
        Some(lines @ [_, ..]) => lines,
        _ => finding.line.as_slice(),
    }
}

pub(super) fn blobs(run: &Run) -> impl Iterator<Item = Digest> {
    let cases = HashMap::<_, _>::from_iter(run.results.suite.cases.iter().map(|it| (&it.name, it)));
    let of_findings = run.findings.iter().map(|it| (&it.case, lines_of(it)));
    let of_kernels =
        run.programs.iter().flat_map(|it| it.kernels.iter().map(|own| (&it.case, &own.lines[..])));
    let named = of_findings
        .chain(of_kernels)
        .flat_map(|(case, lines)| lines.iter().map(move |it| (case, it)));
    named.filter_map(move |(case, line)| find(cases.get(case)?, &line.file))
}
