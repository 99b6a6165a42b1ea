//! Writes what people read: the bug report and the versions.

use archsweep_compare::differing_elements;
use archsweep_model::{Arrays, Cause, Compiler, Evidence, GroupVerdict, SourceKind, Status};

use crate::{ReproError, Reproducer, Side, Sign, read, script::words};

/// A longer source is left to the folder.
const QUOTED_LINES: usize = 60;

impl Reproducer {
    /// The problem as a sentence with no full stop.
    pub fn problem(&self) -> String {
        let what = match self.sign {
            Sign::Difference if self.has_right_answer => "does not give the expected output",
            Sign::Difference if self.actual.verdict == GroupVerdict::Wrong => {
                "gives a wrong output"
            }
            Sign::Difference => "gives two different outputs for one input",
            Sign::Variation => "gives another output from launch to launch",
            Sign::Overrun => "writes outside its buffers",
            Sign::Unwritten => "leaves elements of an output unwritten",
            Sign::Failure(Status::BuildFailed) => "does not compile",
            Sign::Failure(Status::LaunchFailed) => "cannot be launched",
            Sign::Failure(Status::Timeout) => "does not end in time",
            Sign::Failure(_) => "faults",
            Sign::Hazard => "has a race or a bad memory access",
        };
        format!("{} {what}", self.finding.kernel.as_ref().unwrap_or(&self.kernel.entry))
    }

    /// What the script needs to show the problem, as a sentence.
    pub fn needs(&self) -> String {
        let toolkit = self
            .actual
            .compiler
            .as_ref()
            .map_or("nvcc".to_owned(), |it| format!("nvcc {}", it.release));
        let sides = std::iter::once(&self.actual)
            .chain(self.control.iter().filter(|_| self.is_self_contained()));
        let least = sides.filter_map(|it| it.built_for).map(|it| it.capability).max();
        match least {
            _ if self.actual.artifact.is_none() => format!("It needs {toolkit}, and no GPU."),
            Some(least) if self.uses_ptx() || self.actual.is_reference() => {
                format!("It needs {toolkit} and a GPU of compute capability {least} or above.")
            }
            _ => format!(
                "It needs {toolkit} and a GPU like the recorded one ({}).",
                self.actual.machine()
            ),
        }
    }

    pub(super) fn sides(&self) -> impl Iterator<Item = (&'static str, &Side)> {
        std::iter::once(("actual", &self.actual))
            .chain(self.control.iter().map(|it| ("control", it)))
    }

    pub(super) fn versions(&self) -> String {
        let mut text = format!("archsweep {}, run {}\n", env!("CARGO_PKG_VERSION"), self.run);
        for (role, side) in self.sides() {
            text += &format!("\n{role}\n{}", self.settings(side));
            if let Some(device) = side.device.as_ref().filter(|_| !side.is_reference()) {
                text += &format!("  driver's CUDA: {}\n", side.class.driver_cuda);
                text += &format!("  GPU: {} on {}\n", device.uuid, device.host);
            }
        }
        text
    }

    fn settings(&self, side: &Side) -> String {
        let flags = self.build_spec(side).flags;
        format!(
            "  compiler: {}\n  target: {}\n  flags: {}\n  device: {}\n",
            side.toolkit(),
            side.built_for.map_or("as built".to_owned(), |it| it.to_string()),
            if flags.is_empty() { "none".to_owned() } else { words(&flags) },
            side.machine(),
        )
    }

    pub(super) fn report(&self, arrays: &dyn Arrays) -> Result<String, ReproError> {
        let mut parts = vec![format!("# {}", prose(&self.problem()))];
        let explanation = self.finding.explanation.as_ref();
        parts.push(match (self.finding.cause, explanation) {
            (_, Some(it)) if !it.summary.is_empty() => prose(&it.summary),
            (Cause::Unknown, _) => "The cause is not known.".to_owned(),
            (cause, _) => format!("The cause is `{cause}`."),
        });
        parts.extend(self.reduction.clone());

        parts.push("## To reproduce\n\n    ./repro.sh".to_owned());
        parts.push(format!(
            "{} It exits with 1 if the problem shows, 0 if it does not, and 2 if it could not build or run.",
            prose(&self.needs())
        ));
        if self.control.is_some() && !self.is_self_contained() {
            parts.push(
                "The control needs another toolkit or GPU, so its recorded output stands in for it. \
                 Set `CONTROL_NVCC` or `CONTROL_GPU` to run it too."
                    .to_owned(),
            );
        }
        if self
            .sides()
            .any(|(_, it)| it.compiler.as_ref().is_some_and(|it| it.compiler == Compiler::Nvrtc))
        {
            parts.push(
                "It was recorded with NVRTC. The script uses nvcc, whose code can differ."
                    .to_owned(),
            );
        }
        if self.actual.is_reference() {
            parts.push(
                "It was recorded on the CPU, by the PTX specification, and not on a GPU."
                    .to_owned(),
            );
        }

        parts.push("## What happens".to_owned());
        for (role, side) in self.sides() {
            let verdict = match side.verdict {
                GroupVerdict::Unknown => String::new(),
                verdict => format!(", which is {verdict}"),
            };
            let mut block = self.settings(side);
            block.extend(
                side.outcome.reason.iter().map(|it| format!("  {}: {it}\n", side.outcome.status)),
            );
            block.extend(
                side.outcome.hazards.iter().map(|it| format!("  {}: {}\n", it.kind, it.text)),
            );
            parts.push(format!(
                "The {role} build ({}){verdict}:\n\n{}",
                prose(&side.when),
                code(&block)
            ));
        }
        parts.extend(self.differences(arrays)?);
        parts.push(self.source(arrays)?);

        if !self.finding.evidence.is_empty() {
            let about =
                if self.reduction.is_some() { ", on the kernel before it was reduced" } else { "" };
            let line =
                |it: &Evidence| format!("- {}: {}", prose(&it.experiment), prose(&it.observed));
            let lines = Vec::from_iter(self.finding.evidence.iter().map(line));
            parts.push(format!("## What was tried{about}\n\n{}", lines.join("\n")));
        }
        if let Some(workaround) = explanation.and_then(|it| it.workaround.as_ref()) {
            parts.push(format!("## Workaround\n\n{}", prose(workaround)));
        }
        Ok(parts.join("\n\n") + "\n")
    }

    fn differences(&self, arrays: &dyn Arrays) -> Result<Vec<String>, ReproError> {
        let mut lines = Vec::new();
        for (name, stem, buffer) in self.buffers() {
            let expected = self.compared.iter().find(|it| it.0 == name).and_then(|it| it.1);
            let (Some(expected), [actual, ..]) = (expected, self.arrays(&self.actual, &name))
            else {
                continue;
            };
            let count =
                differing_elements(&buffer, &read(arrays, *actual)?, &read(arrays, expected)?);
            let has_tolerance = buffer.output.is_some_and(|it| it.tolerance.is_some());
            lines.push(format!(
                "In {}, {count} of {} elements differ{} between `actual/{stem}.npy` and `expected/{stem}.npy`.",
                prose(&name),
                buffer.count,
                if has_tolerance { " beyond the tolerance" } else { "" },
            ));
        }
        let is_known = self.has_right_answer
            || self.control.as_ref().is_some_and(|it| it.verdict == GroupVerdict::Right);
        if !lines.is_empty() && !is_known {
            lines.push(
                "`expected/` holds the control's output, which is not known to be the right one."
                    .to_owned(),
            );
        }
        Ok(lines)
    }

    fn source(&self, arrays: &dyn Arrays) -> Result<String, ReproError> {
        let kernel = &self.kernel;
        let launch = &kernel.launch;
        let mut text = format!(
            "## The kernel\n\nGrid {:?}, block {:?}, {} bytes of dynamic shared memory. \
             The sources are in `src/`, and `case.h` has the arguments.",
            launch.grid, launch.block, launch.shared_bytes
        );
        let files = Vec::from_iter(kernel.sources.files.values());
        if let ([only], SourceKind::Cuda) = (&files[..], kernel.sources.kind()) {
            let source = read(arrays, **only)?;
            let source = String::from_utf8_lossy(&source);
            if source.lines().count() <= QUOTED_LINES {
                text += &format!("\n\n{}", code(&source));
            }
        }
        Ok(text)
    }
}

/// An indented block, which no text can close early.
fn code(text: &str) -> String {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    Vec::from_iter(lines.map(|line| format!("    {line}").trim_end().to_owned())).join("\n")
}

/// Text that Markdown shows as it is.
fn prose(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '<' | '[' | '&' | '~' => format!("\\{letter}"),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect::<String>().replace("__", "\\_\\_")
}
