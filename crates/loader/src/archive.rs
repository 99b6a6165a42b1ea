//! A run with its sources, inputs and arrays, in one file that moves between sites.
//!
//! After a line that names the format comes one zstd frame with a checksum. It holds the sealed
//! run's size, the number of blobs and their total size, then the sealed run, then each blob after
//! its digest and size. Numbers are 64 bits, little-endian. No part of it is a path.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{File, Permissions},
    io::{
        BufRead, BufReader, Read, Seek, Write, {self},
    },
    os::unix::fs::PermissionsExt,
    path::Path,
};

use archsweep_model::{Digest, Run, limits};
use archsweep_store::{Blobs, Home, StoreError, sealed};

use crate::disk;

const NAME: &str = "archsweep archive ";
const VERSION: u32 = 1;
const RUN_BYTES: u64 = 1 << 30;
const BLOBS: u64 = 10_000_000;
/// Blobs up to this size are stored in batches of `BATCH_BYTES`, which share a sync.
const SMALL_BYTES: u64 = 1 << 20;
const BATCH_BYTES: u64 = 32 << 20;
const IN_PARTS: &str = "run the suite in parts, with --case";

/// It names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ArchiveError(String);

fn ensure(holds: bool, problem: impl Into<String>) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(problem.into())) }
}

/// Whether a file that starts so is an archive.
pub fn is_archive(head: &[u8]) -> bool {
    head.starts_with(NAME.as_bytes())
}

/// All that comparing a run again, or writing a reproducer, reads.
pub fn blobs_of(run: &Run) -> Vec<Digest> {
    // A snapshot holds a program's data, so only those that show a finding leave the home.
    let replays = run.findings.iter().flat_map(|it| &it.replayed).flat_map(|it| {
        let trials = it.trials.iter().flat_map(|&(_, at)| run.experiments.get(at as usize));
        let given = trials.flat_map(|it| {
            it.outcome.arrays().chain(it.trial.given.iter().flat_map(|it| it.blobs()))
        });
        given
            .chain(it.launch.input_blobs())
            .chain(it.launch.outputs().into_iter().filter_map(|it| it.1.output?.expected))
    });
    let arrays = run.results.cells.iter().flat_map(|it| it.outcome.blobs()).chain(replays);
    BTreeSet::from_iter(run.results.suite.blobs().chain(arrays)).into_iter().collect()
}

/// `blobs` must have all of [`blobs_of`].
pub fn export(run: &Run, blobs: &Blobs, path: &Path) -> Result<(), ArchiveError> {
    let write = |file: &mut File| {
        if run.findings.iter().any(|it| it.replayed.is_some()) {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        let mut record = Vec::new();
        sealed::encode(run, &mut record)?;
        let digests = blobs_of(run);
        if let Some(&absent) = blobs.missing(&digests).first() {
            return Err(StoreError::Missing(absent).into());
        }
        let total: u64 = digests.iter().filter_map(|&it| blobs.size(it)).sum();
        check_limits([record.len() as u64, digests.len() as u64, total], u64::MAX)?;
        writeln!(file, "{NAME}{VERSION}")?;
        let mut out = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        out.include_checksum(true)?;
        for number in [record.len() as u64, digests.len() as u64, total] {
            out.write_all(&number.to_le_bytes())?;
        }
        out.write_all(&record)?;
        for digest in digests {
            let (size, mut bytes) = blobs.reader(digest)?;
            out.write_all(&digest.0)?;
            out.write_all(&size.to_le_bytes())?;
            io::copy(&mut bytes, &mut out)?;
        }
        out.finish().map(drop)
    };
    disk::replace(path, write)
        .map_err(|error| ArchiveError(format!("cannot write {}: {error}", path.display())))
}

/// Reads the archive twice, so that nothing is stored unless all of it is sound. Its blobs may
/// have `most_bytes` together.
pub fn import(path: &Path, home: &Home, most_bytes: u64) -> Result<Run, ArchiveError> {
    let refused = |error: io::Error| {
        let problem = match error.kind() {
            io::ErrorKind::UnexpectedEof => "it is cut short or damaged".to_owned(),
            _ => error.to_string(),
        };
        ArchiveError(format!("{}: nothing was imported: {problem}", path.display()))
    };
    let check = || {
        let (mut file, _) = disk::open(path)?;
        let run = unpack(&mut file, most_bytes, |digest, _, bytes| {
            let hash = blake3::Hasher::new().update_reader(bytes)?.finalize();
            ensure(Digest::from(hash) == digest, format!("its blob {digest:.12} is damaged"))
        })?;
        let id = &run.summary.id;
        match home.runs()?.load(id) {
            Err(StoreError::NoSuchRun(_)) => {}
            known => ensure(known? == run, format!("this home has another run with the id {id}"))?,
        }
        Ok((file, run))
    };
    let (mut file, run) = check().map_err(refused)?;
    let mut keep = || -> io::Result<()> {
        let (blobs, hold) = (home.blobs()?, home.hold());
        // Until the run is sealed, nothing else says that its blobs are needed.
        hold.renew(std::time::SystemTime::now())?;
        let (mut batch, mut held) = (Vec::<Vec<u8>>::new(), 0);
        let flush =
            |batch: &[Vec<u8>]| blobs.put_all(&Vec::from_iter(batch.iter().map(Vec::as_slice)));
        file.rewind()?;
        unpack(&mut file, most_bytes, |digest, size, bytes| {
            if size > SMALL_BYTES {
                let mut writer = blobs.writer()?;
                io::copy(bytes, &mut writer)?;
                return Ok(writer.finish(digest)?);
            }
            let mut blob = Vec::with_capacity(size as usize);
            held += bytes.read_to_end(&mut blob)? as u64;
            batch.push(blob);
            if held >= BATCH_BYTES {
                flush(&std::mem::take(&mut batch))?;
                held = 0;
            }
            Ok(())
        })?;
        flush(&batch)?;
        Ok(home.runs()?.seal(&run)?)
    };
    keep().map_err(|error| ArchiveError(format!("cannot store {}: {error}", path.display())))?;
    Ok(run)
}

fn check_limits([record, count, total]: [u64; 3], most_bytes: u64) -> io::Result<()> {
    let limit = RUN_BYTES >> 20;
    let problem =
        format!("its run is past the limit of {limit} MiB, with {record} bytes; {IN_PARTS}");
    ensure(record <= RUN_BYTES, problem)?;
    ensure(count <= BLOBS, format!("it has {count} blobs; the limit is {BLOBS}: {IN_PARTS}"))?;
    let problem =
        format!("it unpacks to {total} bytes, and --max-size allows {most_bytes}; raise that");
    ensure(total <= most_bytes, problem)
}

fn read_version(input: &mut impl BufRead) -> io::Result<()> {
    let mut line = Vec::new();
    input.take(64).read_until(b'\n', &mut line)?;
    let version =
        str::from_utf8(&line).ok().and_then(|it| it.strip_prefix(NAME)?.strip_suffix('\n'));
    match version.and_then(|it| it.parse::<u32>().ok()) {
        Some(VERSION) => Ok(()),
        Some(other) => {
            ensure(false, format!("it has format {other}, and this archsweep reads {VERSION}"))
        }
        None => ensure(false, "it is not a file that `archsweep export` wrote"),
    }
}

fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// `visit` is given each blob's digest, size and bytes, and reads them to their end.
fn unpack(
    file: &mut File,
    most_bytes: u64,
    mut visit: impl FnMut(Digest, u64, &mut dyn Read) -> io::Result<()>,
) -> io::Result<Run> {
    let mut file = BufReader::new(file);
    read_version(&mut file)?;
    let mut input = zstd::Decoder::with_buffer(&mut file)?.single_frame();
    let mut number = || read_array(&mut input).map(u64::from_le_bytes);
    let [record, count, mut left] = [number()?, number()?, number()?];
    check_limits([record, count, left], most_bytes)?;

    let run = sealed::decode(&mut input.by_ref().take(record))?;
    ensure(archsweep_store::is_run_id(&run.summary.id), "its run has no sound id")?;
    let (cells, limit) = (run.results.cells.len(), limits::CELLS);
    ensure(cells <= limit, format!("its run has {cells} cells; the limit is {limit}: {IN_PARTS}"))?;
    archsweep_suite::validate(&run.results.suite).map_err(io::Error::other)?;
    let mut wanted = HashSet::<_>::from_iter(blobs_of(&run));
    ensure(wanted.len() as u64 == count, "its blobs are not those of its run")?;
    for _ in 0..count {
        let digest = Digest(read_array(&mut input)?);
        let size = u64::from_le_bytes(read_array(&mut input)?);
        ensure(wanted.remove(&digest), "its blobs are not those of its run")?;
        ensure(size <= left.min(limits::BUFFER_BYTES), "it holds more than it declares")?;
        left -= size;
        visit(digest, size, &mut input.by_ref().take(size))?;
    }
    // Reaching the frame's end is what checks its checksum.
    ensure(input.read(&mut [0])? == 0 && left == 0, "its size is not what it declares")?;
    drop(input);
    ensure(file.fill_buf()?.is_empty(), "something follows its end")?;
    Ok(run)
}
