//! Writes a finished run to the terminal and to the files that were asked for.

use std::{
    collections::{BTreeMap, HashSet},
    io::{
        BufWriter, ErrorKind, Write, {self},
    },
    path::Path,
};

use anyhow::{Context, Result};
use archsweep_client::{Remote, Webhook};
use archsweep_loader::{npy, replace_file};
use archsweep_model::{Layout, Run};
use archsweep_report::{Notice, html_blobs};
use rustix::{
    fs::{FileType, Stat, fstat},
    io::Errno,
};

use crate::{arguments::ReportFiles, exit::Exit, logs::tell, machine::Machine, output_files};

/// Writes to standard output. A reader that has seen enough, like `head`, is no error, and nor is
/// a terminal that has hung up.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe && !has_hung_up(&error) => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

fn has_hung_up(error: &io::Error) -> bool {
    let is_device = |it: Stat| FileType::from_raw_mode(it.st_mode) == FileType::CharacterDevice;
    Errno::from_io_error(error) == Some(Errno::IO) && fstat(io::stdout()).is_ok_and(is_device)
}

type Format<'a> = &'a dyn Fn(&Run, &mut dyn Write) -> io::Result<()>;

/// A notice that is not delivered changes no exit code, which is already not 0.
pub fn notify(notice: Option<Notice>, webhook: Option<&Webhook>) {
    if let Some((notice, webhook)) = notice.zip(webhook)
        && let Err(error) = webhook.post(&notice)
    {
        tell!("warning: the webhook was not told: {error}");
    }
}

/// `remote` is where the arrays are, if not in this home.
pub async fn deliver(
    run: &Run,
    files: &ReportFiles,
    machine: &Machine,
    remote: Option<&Remote>,
) -> Result<Exit> {
    print(&archsweep_report::terminal(run, console::colors_enabled()))?;
    if let Some(remote) = remote.filter(|_| files.html.is_some())
        && let Err(error) = remote.download(&html_blobs(run), &machine.home.blobs()?).await
    {
        tracing::warn!("the page may lack plots and source lines: {error}");
    }
    let html = |run: &Run, out: &mut dyn Write| {
        archsweep_report::html(run, &machine.home.blobs().map_err(io::Error::other)?, out)
    };
    let formats: [(_, Format); 4] = [
        (&files.json, &archsweep_report::json),
        (&files.html, &html),
        (&files.junit, &archsweep_report::junit),
        (&files.markdown, &archsweep_report::markdown),
    ];
    let wanted = formats.into_iter().filter_map(|(path, format)| Some((path.as_deref()?, format)));
    // One file that cannot be written does not cost the others.
    let written = Vec::from_iter(wanted.map(|(path, format)| {
        write(run, path, format).with_context(|| format!("cannot write {}", path.display()))
    }));
    written.into_iter().collect::<Result<()>>()?;
    if let Some(folder) = &files.outputs {
        write_arrays(run, folder, machine, remote).await?;
    }
    Ok(run.exit())
}

fn write(run: &Run, path: &Path, format: Format) -> io::Result<()> {
    let mut file = BufWriter::new(output_files::create(path)?);
    format(run, &mut file)?;
    file.flush()
}

async fn write_arrays(
    run: &Run,
    folder: &Path,
    machine: &Machine,
    remote: Option<&Remote>,
) -> Result<()> {
    let results = &run.results;
    let outputs: Vec<_> = results.suite.cases.iter().map(|it| it.output_buffers()).collect();
    let mut arrays = BTreeMap::new();
    for (planned, result) in results.plan.cells.iter().zip(&results.cells) {
        for ((_, buffer), output) in
            outputs[planned.case as usize].iter().zip(&result.outcome.outputs)
        {
            for &digest in &output.digests {
                let flat = || Layout { element: buffer.element, shape: vec![buffer.count] };
                arrays.entry(digest).or_insert_with(|| Some(flat()));
            }
        }
        let layouts = result.outcome.program().into_iter().flat_map(|it| &it.layouts);
        for (output, layouts) in result.outcome.outputs.iter().zip(layouts) {
            for (repeat, &digest) in output.digests.iter().enumerate() {
                arrays.entry(digest).or_insert_with(|| layouts.get(repeat).cloned());
            }
        }
    }
    let blobs = machine.home.blobs()?;
    if let Some(remote) = remote {
        remote.download(&arrays.keys().copied().collect::<Vec<_>>(), &blobs).await?;
    }
    let inputs = HashSet::<_>::from_iter(results.suite.blobs());
    for (digest, array) in arrays {
        let path = folder.join(format!("{digest}.{}", if array.is_some() { "npy" } else { "txt" }));
        // It may be the very file that the suite names as an input, or as `expected`.
        if inputs.contains(&digest) && path.exists() {
            continue;
        }
        let (_, mut raw) = blobs.reader(digest)?;
        match array {
            Some(layout) => npy::write_shaped(&path, &layout, &mut raw),
            None => replace_file(&path, |file| io::copy(&mut raw, file).map(drop)),
        }
        .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
