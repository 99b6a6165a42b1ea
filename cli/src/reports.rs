//! Writes a finished run to the terminal and to the files that were asked for.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufWriter, ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use archsweep_client::{Remote, Webhook, npy};
use archsweep_model::{program::Layout, run::Run};

use crate::{arguments::ReportFiles, exit::Exit, machine::Machine};

/// Writes to standard output. A reader that has seen enough, like `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

type Format = fn(&Run, &mut dyn Write) -> io::Result<()>;

/// Each file that was asked for, with its option.
fn wanted(files: &ReportFiles) -> impl Iterator<Item = (&str, &Path, Format)> {
    let all: [(_, _, Format); 4] = [
        ("--json", &files.json, archsweep_report::json),
        ("--html", &files.html, archsweep_report::html),
        ("--junit", &files.junit, archsweep_report::junit),
        ("--markdown", &files.markdown, archsweep_report::markdown),
    ];
    all.into_iter().filter_map(|(option, path, format)| Some((option, path.as_deref()?, format)))
}

/// Refuses a place that cannot be written before any GPU time is spent.
pub fn prepare(files: &ReportFiles) -> Result<()> {
    let folders = wanted(files).filter_map(|(_, path, _)| path.parent());
    for folder in folders.chain(files.outputs.as_deref()) {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let mut taken = BTreeMap::new();
    for (option, path, _) in wanted(files) {
        ensure!(!path.is_dir(), "{option} takes a file, and {} is a folder", path.display());
        if let Some(other) = taken.insert(std::path::absolute(path)?, option) {
            bail!("{other} and {option} name the same file, {}", path.display());
        }
    }
    Ok(())
}

/// A message that is not delivered changes no exit code, which already says that there are findings.
pub fn notify(run: &Run, webhook: Option<&Webhook>) {
    if let Some(webhook) = webhook
        && let Some(message) = archsweep_report::webhook_message(run)
        && let Err(error) = webhook.post(&message)
    {
        eprintln!("warning: the webhook did not get the findings: {error}");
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
    // One file that cannot be written does not cost the others.
    let written = Vec::from_iter(wanted(files).map(|(_, path, format)| {
        write(run, path, format).with_context(|| format!("cannot write {}", path.display()))
    }));
    written.into_iter().collect::<Result<()>>()?;
    if let Some(folder) = &files.outputs {
        write_arrays(run, folder, machine, remote).await?;
    }
    Ok(run.exit())
}

fn write(run: &Run, path: &Path, format: Format) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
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
        let layouts = result.outcome.program.iter().flat_map(|it| &it.layouts);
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
    for (digest, array) in arrays {
        let path = folder.join(format!("{digest}.{}", if array.is_some() { "npy" } else { "txt" }));
        let (_, mut raw) = blobs.reader(digest)?;
        match array {
            Some(layout) => npy::write_shaped(&path, &layout, &mut raw),
            None => {
                File::create(&path).and_then(|mut it| std::io::copy(&mut raw, &mut it).map(drop))
            }
        }
        .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
