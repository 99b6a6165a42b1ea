//! Reads a program's outputs after a run.

use std::{
    fs::{
        File, {self},
    },
    io::{
        BufRead, BufReader, ErrorKind, Read, Write, {self},
    },
    path::Path,
};

use archsweep_launcher::Array;
use archsweep_model::{
    Digest, Filter, Format, Invocation, Layout, Origin, Outcome, ProgramOutput, Status,
    limits::{BUFFER_BYTES, TEXT_BYTES},
};
use archsweep_process::Kept;
use archsweep_store::npy::Elements;
use archsweep_text::stream::{
    Block, Filtering, {self},
};
use archsweep_toolchain::program::Stage;
use tempfile::{NamedTempFile, TempPath};

use super::printed::Printed;

pub(super) enum Taken {
    Text(String),
    Array(Digest, Layout, Array),
}

/// A file that came with the sources must not pass for this run's.
pub(super) fn clear(invocation: &Invocation, stage: &Stage) -> io::Result<()> {
    for output in &invocation.outputs {
        let Origin::File(file) = &output.origin else { continue };
        let path = stage.tree().join(&invocation.workdir).join(file);
        let folder = path.parent().and_then(|it| it.canonicalize().ok());
        if folder.is_some_and(|it| !it.starts_with(stage.tree())) {
            return Err(io::Error::other(format!(
                "a link leads {file} out of the program's folder"
            )));
        }
        if path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// A limit of ours is no fault of the program's.
pub(super) fn too_long(name: &str) -> Box<Outcome> {
    let reason = format!(
        "`{name}` has more than {} MiB of text to compare, which is the limit; choose a part with \
         `ignore` or `extract`, or write the numbers as an array",
        TEXT_BYTES >> 20
    );
    Outcome::without_output(Status::NotRun, reason).into()
}

/// `scratch` is where arrays wait to be sent.
pub(super) fn take(
    output: &ProgramOutput,
    kept: &mut Kept<Printed>,
    (stage, invocation): (&Stage, &Invocation),
    scratch: &Path,
) -> Result<Taken, Box<Outcome>> {
    let (name, workdir) = (&output.name, &invocation.workdir);
    let fault = |problem: String| {
        Box::new(Outcome::without_output(Status::Fault, format!("`{name}`: {problem}")))
    };
    let cannot_keep = |error: io::Error| {
        Outcome::without_output(Status::NotRun, format!("cannot keep `{name}`: {error}"))
    };
    let filtered = match &output.origin {
        Origin::Stdout => kept.stdout.take(name),
        Origin::Stderr => kept.stderr.take(name),
        Origin::File(file) => {
            let opened = open(&stage.tree().join(workdir).join(file), &output.format);
            let (source, layout) = opened.map_err(|error| match error.kind() {
                ErrorKind::NotFound => fault(format!("the program did not write {file}")),
                ErrorKind::FileTooLarge => cannot_keep(error).into(),
                _ => fault(format!("{file}: {error}")),
            })?;
            let Format::Text(filter) = &output.format else {
                let layout = layout.filter(|it| it.count() > 0);
                let layout = layout.ok_or_else(|| fault("the array is empty".to_owned()))?;
                let source = BufReader::with_capacity(1 << 20, source);
                let (digest, file) = keep(source, scratch).map_err(cannot_keep)?;
                return Ok(Taken::Array(digest, layout, Array::File(file)));
            };
            let mut filtering = Filtering::new(filter).map_err(fault)?;
            let push = |block: Block| {
                filtering.push(&Block { text: stage.tidy(&block.text), ..block });
                !filtering.is_full
            };
            stream::blocks(source, push).map_err(cannot_keep)?;
            Some(filtering)
        }
    };
    match filtered {
        Some(it) if it.is_full => Err(too_long(name)),
        Some(it) if !it.kept.trim().is_empty() => Ok(Taken::Text(it.kept)),
        Some(it) if it.has_text => {
            Err(fault("`ignore` and `extract` leave nothing to compare".to_owned()))
        }
        // Its kernels can stand for its result.
        _ if invocation.kernels.is_some()
            && output.origin == Origin::Stdout
            && output.format == Format::Text(Filter::default()) =>
        {
            Ok(Taken::Text(String::new()))
        }
        _ => Err(fault("it is empty, so there is nothing to compare".to_owned())),
    }
}

pub(super) fn keep(mut source: impl BufRead, scratch: &Path) -> io::Result<(Digest, TempPath)> {
    let (mut copy, mut hasher) = (NamedTempFile::new_in(scratch)?, blake3::Hasher::new());
    while let piece @ [_, ..] = source.fill_buf()? {
        hasher.update(piece);
        copy.write_all(piece)?;
        let taken = piece.len();
        source.consume(taken);
    }
    Ok((hasher.finalize().into(), copy.into_temp_path()))
}

fn open<'a>(path: &Path, format: &Format) -> io::Result<(Box<dyn Read + 'a>, Option<Layout>)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("this is not a regular file"));
    }
    Ok(match *format {
        Format::Text(_) => (Box::new(File::open(path)?), None),
        Format::Npy => {
            let elements = Elements::open(path)?;
            let layout = Layout { element: elements.element, shape: elements.shape.clone() };
            (Box::new(elements), Some(layout))
        }
        Format::Raw(element) => {
            let (bytes, size) = (metadata.len(), element.size() as u64);
            if bytes % size != 0 {
                let problem = format!("{bytes} bytes are not whole elements of {element}");
                return Err(io::Error::other(problem));
            }
            if bytes > BUFFER_BYTES {
                let limit = BUFFER_BYTES >> 30;
                let problem = format!(
                    "it has {bytes} bytes, and the limit is {limit} GiB; write it in parts"
                );
                return Err(io::Error::new(ErrorKind::FileTooLarge, problem));
            }
            (Box::new(File::open(path)?), Some(Layout { element, shape: vec![bytes / size] }))
        }
    })
}
