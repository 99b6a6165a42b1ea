//! Baselines and waivers as the user's files.
//!
//! A baseline is a text file, and beside it a folder of raw arrays named by their digests.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    io::{
        Read, Write, {self},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use archsweep_model::{Baseline, Digest, GapKind, Run, limits};
use archsweep_store::Blobs;
use archsweep_suite::parse::parse_waivers;

use crate::{Bundle, bundle::Blob, disk, load::Selection};

/// An array that comparing does not need is kept up to this size, so that reports can say how far
/// a result has moved.
const SMALL_BYTES: u64 = 64 << 10;
const ARRAY_SUFFIX: &str = ".bin";
/// Git on Windows would rewrite the line ends of an array that looks like text.
const ATTRIBUTES: &str = "* binary\n";

/// It names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BaselineError(String);

type Result<T> = std::result::Result<T, BaselineError>;

fn at(path: &Path) -> impl Fn(io::Error) -> BaselineError {
    move |error| BaselineError(format!("{}: {error}", path.display()))
}

/// `FILE.arrays`.
pub fn arrays_folder(baseline: &Path) -> PathBuf {
    baseline.with_added_extension("arrays")
}

fn array_path(folder: &Path, digest: Digest) -> PathBuf {
    folder.join(format!("{digest}{ARRAY_SUFFIX}"))
}

pub fn read(path: &Path) -> Result<Baseline> {
    let bytes = disk::read(path, limits::BASELINE_BYTES).map_err(at(path))?;
    archsweep_formats::baseline_file::from_text(&path.to_string_lossy(), &disk::text(&bytes))
        .map_err(BaselineError)
}

/// Those of its arrays that lie beside it, each verified.
fn arrays_beside(path: &Path, baseline: &Baseline) -> Result<BTreeMap<Digest, PathBuf>> {
    let (folder, mut found) = (arrays_folder(path), BTreeMap::new());
    for digest in baseline.digests() {
        let path = array_path(&folder, digest);
        let file = match disk::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened.map_err(at(&path))?.0,
        };
        let hash = blake3::Hasher::new().update_reader(file).map_err(at(&path))?.finalize();
        if Digest::from(hash) != digest {
            let problem = "this array is damaged; restore it, or save the baseline again";
            return Err(at(&path)(io::Error::other(problem)));
        }
        found.insert(digest, path);
    }
    Ok(found)
}

impl Bundle {
    /// `cases` are the globs that chose the suite's cases. What they leave out is not lost.
    pub fn set_baseline(&mut self, path: &Path) -> Result<()> {
        let mut baseline = read(path)?;
        if baseline.suite != self.suite.name {
            let (theirs, ours) = (&baseline.suite, &self.suite.name);
            let problem =
                format!("this is a baseline of the suite {theirs:?}, and not of {ours:?}");
            return Err(at(path)(io::Error::other(problem)));
        }
        let cases = self.suite.request.cases.clone();
        let mut selection = Selection::new(&cases);
        baseline.cases.retain(|name, _| selection.wants(name));
        let arrays = arrays_beside(path, &baseline)?;
        let request = &mut self.suite.request;
        request.arrays = arrays.keys().copied().collect();
        request.baseline = Some(Arc::new(baseline));
        request.baseline_file = path.display().to_string();
        for (digest, path) in arrays {
            self.blobs.entry(digest).or_insert(Blob::Raw(path));
        }
        Ok(())
    }

    /// Adds those of a file of `[[waiver]]` tables.
    pub fn add_waivers(&mut self, path: &Path) -> Result<()> {
        let bytes = disk::read(path, limits::SUITE_BYTES).map_err(at(path))?;
        let waivers = parse_waivers(&path.to_string_lossy(), &disk::text(&bytes))
            .map_err(|error| BaselineError(error.to_string()))?;
        let cases = self.suite.request.cases.clone();
        let mut selection = Selection::new(&cases);
        self.suite
            .request
            .waivers
            .extend(waivers.into_iter().filter(|it| selection.wants(&it.case)));
        Ok(())
    }
}

/// What [`save`] wrote.
pub struct Saved {
    pub baseline: Baseline,
    pub arrays: usize,
    /// The cases that lack something which the earlier file had.
    pub reduced: Vec<String>,
}

/// `baseline` and `arrays` are what [`archsweep_judge::gate::baseline_of`] gave for `run`. What the run cannot speak for stays
/// as the file has it.
pub fn save(
    path: &Path,
    run: &Run,
    (mut baseline, arrays): (Baseline, BTreeMap<Digest, bool>),
    blobs: &Blobs,
) -> Result<Saved> {
    let absent = HashSet::<_>::from_iter(blobs.missing(&Vec::from_iter(arrays.keys().copied())));
    let is_small =
        |it: &Digest| !absent.contains(it) && blobs.size(*it).is_some_and(|it| it <= SMALL_BYTES);
    let own = arrays.iter().filter(|(digest, is_needed)| **is_needed || is_small(digest));
    let own: BTreeSet<_> = own.map(|it| *it.0).collect();
    let reduced = match replaced(path, run)? {
        Some(earlier) => archsweep_judge::gate::inherit(&mut baseline, earlier, run),
        None => Vec::new(),
    };
    let folder = arrays_folder(path);
    let mut kept = baseline.digests();
    kept.retain(|it| own.contains(it) || array_path(&folder, *it).is_file());
    write(path, &baseline, &kept, |digest| match own.contains(&digest) {
        true => Ok(blobs.reader(digest)?.1),
        false => Ok(Box::new(disk::open(&array_path(&folder, digest))?.0)),
    })?;
    Ok(Saved { baseline, arrays: kept.len(), reduced })
}

/// The baseline at `path`. One that is damaged, as by a conflict in git, may be replaced by a whole run.
fn replaced(path: &Path, run: &Run) -> Result<Option<Baseline>> {
    if !holds_baseline(path).map_err(at(path))? {
        return Ok(None);
    }
    let suite = &run.results.suite;
    let is_whole = suite.selection().is_none()
        && !run.gaps.iter().any(|it| matches!(it.kind, GapKind::NotRun | GapKind::Rejected));
    match read(path) {
        Ok(earlier) if earlier.suite != suite.name => Err(of_another_suite(path, &earlier)),
        Ok(earlier) => Ok(Some(earlier)),
        Err(_) if is_whole => Ok(None),
        Err(error) => Err(BaselineError(format!("{error}; only a whole run can replace it"))),
    }
}

fn of_another_suite(path: &Path, found: &Baseline) -> BaselineError {
    let problem =
        format!("this is a baseline of the suite {:?}, so it is left as it is", found.suite);
    at(path)(io::Error::other(problem))
}

/// `output` may be one of the inputs.
pub fn merge(first: &Path, others: &[PathBuf], output: &Path) -> Result<Baseline> {
    let mut merged = read(first)?;
    let mut arrays = arrays_beside(first, &merged)?;
    for path in others {
        let baseline = read(path)?;
        arrays.extend(arrays_beside(path, &baseline)?);
        merged = archsweep_judge::gate::merge(merged, baseline).map_err(|problem| {
            BaselineError(format!(
                "cannot merge {} with those before it: {problem}",
                path.display()
            ))
        })?;
    }
    if let Some(other) = read(output).ok().filter(|it| it.suite != merged.suite) {
        return Err(of_another_suite(output, &other));
    }
    let kept = merged.digests().into_iter().filter(|it| arrays.contains_key(it)).collect();
    write(output, &merged, &kept, |digest| Ok(Box::new(disk::open(&arrays[&digest])?.0)))?;
    Ok(merged)
}

/// The text goes after its arrays and before old ones are removed, so a failure leaves a whole baseline.
fn write(
    path: &Path,
    baseline: &Baseline,
    arrays: &BTreeSet<Digest>,
    open: impl Fn(Digest) -> io::Result<Box<dyn Read + Send>>,
) -> Result<()> {
    let text = archsweep_formats::baseline_file::to_text(baseline);
    if text.len() as u64 > limits::BASELINE_BYTES {
        let (size, limit) = (text.len(), limits::BASELINE_BYTES >> 20);
        return Err(at(path)(io::Error::other(format!(
            "it would have {size} bytes, and pass the limit of {limit} MiB; divide the suite, and \
             keep a baseline for each part"
        ))));
    }
    holds_baseline(path).map_err(at(path))?;
    let folder = arrays_folder(path);
    fs::create_dir_all(disk::folder_of(path)).map_err(at(path))?;
    if !arrays.is_empty() {
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        fs::write(folder.join(".gitattributes"), ATTRIBUTES).map_err(at(&folder))?;
    }
    for &digest in arrays {
        let array = array_path(&folder, digest);
        disk::replace(&array, |file| io::copy(&mut open(digest)?, file).map(drop))
            .map_err(at(&array))?;
    }
    disk::replace(path, |file| file.write_all(text.as_bytes())).map_err(at(path))?;
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let digest = name.to_str().and_then(|it| it.strip_suffix(ARRAY_SUFFIX)?.parse().ok());
        if digest.is_some_and(|it| !arrays.contains(&it)) {
            fs::remove_file(entry.path()).map_err(at(&entry.path()))?;
        }
    }
    Ok(())
}

/// False if there is nothing to lose. Any other file is an error, since a slip such as
/// `baseline save latest suite.toml` must not cost the suite.
fn holds_baseline(path: &Path) -> io::Result<bool> {
    const MARKS: [&str; 3] = ["\nsuite = ", "\n[case.", "\nfingerprint = "];
    let bytes = match disk::read(path, limits::BASELINE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        read => read?,
    };
    match disk::text(&bytes) {
        text if text.trim().is_empty() => Ok(false),
        text if MARKS.iter().all(|mark| text.contains(mark)) => Ok(true),
        _ => Err(io::Error::other("this file is not a baseline, so it is left as it is")),
    }
}
