//! Drives C-Vise. Its interestingness test only asks this process, whose compilers stay warm.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    io::{
        Read, Write, {self},
    },
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::PermissionsExt,
    },
    path::{Path, PathBuf},
    process::{ExitCode, Stdio},
    sync::Arc,
};

use archsweep_model::Digest;
use archsweep_text::cpp;
use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    process::Command,
    task::JoinSet,
};

use super::{Judge, candidate::Candidate};
use crate::{ReproError, io_error};

const TEST: &str = "#!/bin/sh\nexec \"$ARCHSWEEP_BINARY\" __interesting \"$ARCHSWEEP_SOCKET\"\n";
const YES: u8 = b'y';
/// Most guesses that run ahead of a success are thrown away, so more tests at once gain little.
const MOST_AT_ONCE: usize = 8;

pub struct Cvise {
    program: PathBuf,
    archsweep: PathBuf,
}

/// C-Vise's passes that work on text. Those built on Clang cannot parse CUDA without its headers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passes {
    Coarse,
    Fine,
    Tidy,
}

impl Passes {
    /// Those that run once, and those that repeat until nothing shrinks.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Coarse => ["comments blank lines:0 lines:1 lines:0 lines:1 lines:2 lines:0", ""],
            Self::Fine => [
                "includes unifdef ifs",
                "lines:0 lines:1 lines:2 lines:3 lines:10 balanced:curly balanced:curly2 balanced:curly3 \
                 balanced:parens-to-zero ternary:b ternary:c balanced:parens balanced:curly-only \
                 balanced:parens-only balanced:square balanced:angles clex:define clex:rm-toks-1 \
                 clex:rm-toks-2 clex:rm-toks-3 clex:rm-toks-4 clex:rm-toks-6 clex:rm-toks-8 blank",
            ],
            Self::Tidy => ["indent:final", ""],
        }
    }

    fn json(self) -> String {
        let pass = |name: &str| match name.split_once(':') {
            Some((pass, argument)) => format!(r#"{{"pass": "{pass}", "arg": "{argument}"}}"#),
            None => format!(r#"{{"pass": "{name}"}}"#),
        };
        let [first, main] =
            self.names().map(|it| Vec::from_iter(it.split_whitespace().map(pass)).join(", "));
        format!(r#"{{"first": [{first}], "main": [{main}], "last": []}}"#)
    }
}

/// Ends C-Vise and all that it started, also when the reduction is dropped.
struct Group(Box<dyn ChildWrapper>);

impl Drop for Group {
    fn drop(&mut self) {
        if self.0.id().is_some() {
            let _ = self.0.start_kill();
        }
    }
}

/// One run of C-Vise, as its tests see it.
struct Session {
    judge: Arc<Judge>,
    start: Candidate,
    /// C-Vise takes no folders, so each file has a flat name beside its path.
    names: Vec<(String, String)>,
    /// Passes often propose what another has already tried.
    refused: Mutex<HashSet<Vec<Digest>>>,
    passes: Passes,
}

impl Cvise {
    /// `archsweep` is this binary.
    pub fn find(archsweep: &Path) -> Result<Self, ReproError> {
        let program = which::which("cvise").map_err(|_| {
            ReproError::Refused(
                "--reduce needs C-Vise, and `cvise` is not on PATH. Install it (on Debian and Ubuntu: \
                 apt install cvise), or leave out --reduce".to_owned(),
            )
        })?;
        Ok(Self { program, archsweep: archsweep.to_owned() })
    }

    pub(super) async fn run(&self, judge: &Arc<Judge>, passes: Passes) -> Result<(), ReproError> {
        let start = judge.current();
        // C-Vise stops at a file that is not UTF-8, so such a file stays as it is.
        let texts =
            start.files().filter(|(_, text)| !text.is_empty() && str::from_utf8(text).is_ok());
        let texts =
            Vec::from_iter(texts.enumerate().map(|(index, it)| (format!("file{index}.cu"), it)));
        if texts.is_empty() {
            return Ok(());
        }
        let launch = || {
            let folder = archsweep_toolchain::temporary_folder()?;
            let path = |name: &str| folder.path().join(name);
            texts.iter().try_for_each(|(name, (_, text))| fs::write(path(name), text))?;
            fs::write(path("passes.json"), passes.json())?;
            fs::write(path("test"), TEST)?;
            fs::set_permissions(path("test"), fs::Permissions::from_mode(0o700))?;
            let listener = UnixListener::bind(path("socket"))?;
            let log = fs::File::create(path("log"))?;
            let at_once = std::thread::available_parallelism()?.get().min(MOST_AT_ONCE);
            let mut command = Command::new(&self.program);
            command
                .args(["--tidy", "--skip-key-off", "--pass-group-file", "passes.json", "--n"])
                .args([&at_once.to_string(), "test"])
                .args(texts.iter().map(|it| &it.0))
                .current_dir(folder.path())
                .envs([("TMPDIR", folder.path()), ("ARCHSWEEP_BINARY", &self.archsweep)])
                .env("ARCHSWEEP_SOCKET", path("socket"))
                .env("PYTHONUTF8", "1")
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log);
            let child = Group(CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?);
            Ok((folder, listener, child))
        };
        let (folder, listener, mut child) = launch().map_err(io_error("cannot start C-Vise"))?;
        let names = texts.iter().map(|(name, (path, _))| (name.clone(), (*path).clone())).collect();
        let session = Arc::new(Session {
            judge: Arc::clone(judge),
            start: start.clone(),
            names,
            refused: Mutex::default(),
            passes,
        });
        let mut tests = JoinSet::new();
        let status = loop {
            tokio::select! {
                status = child.0.wait() => break status.map_err(io_error("lost C-Vise"))?,
                Ok((stream, _)) = listener.accept() => drop(tests.spawn(Arc::clone(&session).answer(stream))),
                Some(Ok(Err(error))) = tests.join_next(), if !tests.is_empty() => return Err(error),
            }
        };
        // Its id is free for another process now.
        if !status.success() {
            let log = fs::read_to_string(folder.path().join("log")).unwrap_or_default();
            let last = log.lines().last().unwrap_or_default();
            return Err(ReproError::Irreducible(format!("C-Vise failed ({status}): {last}")));
        }
        Ok(())
    }
}

impl Session {
    async fn answer(self: Arc<Self>, mut stream: UnixStream) -> Result<(), ReproError> {
        let mut folder = Vec::new();
        let asked = stream.read_to_end(&mut folder).await;
        // C-Vise ends a test, and removes its folder, as soon as an earlier one succeeds.
        let Ok(candidate) = asked.and_then(|_| self.read(Path::new(&OsString::from_vec(folder))))
        else {
            return Ok(());
        };
        let key = Vec::from_iter(candidate.kernel.sources.files.values().copied());
        let refused = || self.refused.lock();
        if refused().contains(&key) || self.breaks_brackets(&candidate) {
            return Ok(());
        }
        let is_tidying = self.passes == Passes::Tidy;
        let replaces =
            |new: &Candidate, best: &Candidate| is_tidying || new.letters() < best.letters();
        let is_best = candidate.kernel.sources == self.judge.current().kernel.sources;
        if is_best || self.judge.offer(candidate, replaces).await? {
            let _ = stream.write_all(&[YES]).await;
        } else {
            refused().insert(key);
        }
        Ok(())
    }

    /// Most guesses do, and no compiler is needed to see it.
    fn breaks_brackets(&self, candidate: &Candidate) -> bool {
        let surplus = |text: &[u8]| {
            let code = cpp::without_comments(text);
            let count = |bracket| code.iter().filter(|&&it| it == bracket).count() as isize;
            [b"{}", b"()"].map(|&[open, close]| count(open) - count(close))
        };
        // Strings and the branches of an `#if` can leave a sound file uneven.
        let mut files = candidate.files().zip(self.start.files());
        files.any(|((_, new), (_, old))| ![[0, 0], surplus(old)].contains(&surplus(new)))
    }

    fn read(&self, folder: &Path) -> io::Result<Candidate> {
        let mut candidate = self.start.clone();
        for (name, path) in &self.names {
            let digest = candidate.add(&fs::read(folder.join(name))?);
            Arc::make_mut(&mut candidate.kernel.sources).files.insert(path.clone(), digest);
        }
        Ok(candidate.pruned())
    }
}

/// The test that C-Vise runs: asks the socket in the second argument about the current folder.
pub fn interestingness_main() -> ExitCode {
    let ask = || -> io::Result<bool> {
        let socket = std::env::args_os().nth(2).unwrap_or_default();
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        stream.write_all(std::env::current_dir()?.as_os_str().as_bytes())?;
        stream.shutdown(std::net::Shutdown::Write)?;
        let mut answer = [0];
        stream.read_exact(&mut answer)?;
        Ok(answer == [YES])
    };
    if ask().unwrap_or(false) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
