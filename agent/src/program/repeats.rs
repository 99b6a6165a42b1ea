//! A cell's repeats, and the further runs that tell its timings from its results.

use std::{fs, time::Duration};

use archsweep_launcher::Array;
use archsweep_model::{
    Digest, ErrorCheck, Outcome, OutputResult, ProgramRun, RecorderTask, Status,
};
use archsweep_process::{Ending, Pauses};

use super::{
    collected::Collected,
    cuda_errors::Logged,
    gpu_work::GpuWork,
    outputs::{
        Taken, {self},
    },
    recorded::{Plain, Recorded},
    run::{DRIVER_LOG, Job, Manner, Ran, Stopped},
};

/// The most recorded runs besides the first. A coarse timer may give one value twice.
const MORE_RECORDED: usize = 3;

impl Job<'_> {
    pub(super) fn repeats(
        &self,
        record: &mut ProgramRun,
        arrays: &mut Vec<(Digest, Array)>,
    ) -> Result<Outcome, Stopped> {
        let (invocation, flags) = (&self.execution.invocation, &self.execution.build.flags);
        let mut outputs = Vec::from_iter(invocation.outputs.iter().map(Collected::new));
        let (mut ignored, mut shortest, mut ending) = (None, Duration::MAX, Ending::Cancelled);
        if record.error_check == ErrorCheck::NotChecked
            && let Some(log) = self.failed_calls()
        {
            (record.error_check, ignored) =
                (ErrorCheck::Sanitizer, Some(Logged::read(&log, flags)));
        }
        for _ in 0..self.execution.repeats.max(1) {
            let mut ran = match &self.execution.recorder {
                Some(task @ RecorderTask::Serialise) => self.recorded(task, None).ran?,
                _ => self.once(Manner::Plain)?,
            };
            record.libraries.clone_from(&ran.loaded.paths);
            let logged = || Logged::read_file(&ran.stage.scratch().join(DRIVER_LOG), flags);
            let logged = ignored.take().unwrap_or_else(logged);
            let (death, judged) = (logged.death, self.judge(&ran, logged));
            (shortest, ending) = (shortest.min(ran.kept.took), ran.kept.ending);
            record.repeats_ms += ran.kept.took.as_millis() as u64;
            if let Err(stopped) = judged {
                // A program that finds its own result wrong still has kernels to tell why.
                drop(ran);
                if stopped.status == Status::Fault {
                    self.record(
                        Plain { took: shortest, ending, death },
                        &mut outputs,
                        record,
                        arrays,
                    );
                }
                return Err(stopped);
            }
            if record.software.is_none() {
                record.software = self.software(&ran)?;
            }
            for collected in &mut outputs {
                collected.add(self.take(collected, &mut ran)?, &ran);
            }
        }
        self.confirm_logs(&mut outputs);
        if let Some(resolution) = outputs.iter().filter_map(Collected::doubt).max() {
            self.slowed(Pauses::new(shortest, resolution), &mut outputs)?;
        }
        self.record(Plain { took: shortest, ending, death: None }, &mut outputs, record, arrays);
        let mut results = Vec::new();
        for (collected, layouts) in outputs.into_iter().zip(&mut record.layouts) {
            let (values, timings) = collected.finish(&invocation.command)?;
            let digests = values.iter().map(|it| it.digest).collect();
            results.push(OutputResult { digests, unwritten: None });
            layouts.extend(values.iter().filter_map(|it| it.layout.clone()));
            arrays.extend(values.into_iter().map(|it| (it.digest, it.bytes)));
            record.timings.extend(timings);
        }
        Ok(Outcome::ok(results))
    }

    /// Only the first repeat finds the caches empty, and it may print a compiler's log. If another run
    /// with empty caches prints just the same, the repeats do not vary.
    fn confirm_logs(&self, outputs: &mut [Collected]) {
        let has_compiled = fs::read_dir(self.caches).is_ok_and(|mut it| it.next().is_some());
        if !has_compiled || !outputs.iter().any(Collected::may_have_log) {
            return;
        }
        let Ok(empty) = archsweep_toolchain::temporary_folder() else { return };
        let Ok(mut ran) = self.once(Manner::Cold(empty.path())) else { return };
        if self.judge(&ran, Logged::default()).is_err() {
            return;
        }
        for collected in outputs.iter_mut().filter(|it| it.may_have_log()) {
            if let Ok(Taken::Text(text)) = self.take(collected, &mut ran) {
                collected.confirm_log(text, &ran);
            }
        }
    }

    /// The recorded run of a cell. Whatever becomes of it is not held against the program either.
    fn record(
        &self,
        plain: Plain,
        outputs: &mut [Collected],
        record: &mut ProgramRun,
        arrays: &mut Vec<(Digest, Array)>,
    ) {
        let Some(task @ RecorderTask::Digest) = &self.execution.recorder else { return };
        let Recorded { ran, mut recording, arrays: recorded, work } =
            self.recorded(task, Some(plain));
        arrays.extend(recorded);
        let taken = self.take_all(outputs, ran);
        outputs.iter_mut().zip(&taken).for_each(|(collected, it)| collected.observe_alike(it));
        // With no results, there is no race that recording could have hidden.
        if work == Some(GpuWork::OnlyWaits) && !taken.is_empty() {
            outputs.iter_mut().for_each(Collected::take_repeats_for_alike);
        }
        for _ in (0..MORE_RECORDED).take_while(|_| work.is_some() && !taken.is_empty()) {
            if !outputs.iter().any(Collected::may_have_unlabelled_timings) {
                break;
            }
            let again = self.recorded(task, Some(plain));
            if again.work != work {
                break;
            }
            let taken = self.take_all(outputs, again.ran);
            outputs.iter_mut().zip(&taken).for_each(|(collected, it)| collected.observe_alike(it));
        }
        for (digest, array) in outputs.iter().zip(taken).map(|(collected, it)| collected.alone(it))
        {
            recording.outputs.push(digest);
            arrays.push((digest, array));
        }
        record.recording = Some(recording);
    }

    /// Empty unless the run ended as it should.
    fn take_all(&self, outputs: &[Collected], ran: Result<Ran, Stopped>) -> Vec<Taken> {
        let Some(mut ran) = ran.ok().filter(|it| self.judge(it, Logged::default()).is_ok()) else {
            return Vec::new();
        };
        let taken = outputs.iter().map(|it| self.take(it, &mut ran).ok());
        Option::from_iter(taken).unwrap_or_default()
    }

    /// Pausing is our doing, so whatever else becomes of this run is not held against the program.
    fn slowed(&self, pauses: Pauses, outputs: &mut [Collected]) -> Result<(), Stopped> {
        let mut ran = self.once(Manner::Paused(pauses))?;
        match self.judge(&ran, Logged::default()) {
            Err(stopped) if ran.kept.ending == Ending::Cancelled => return Err(stopped),
            Err(_) => return Ok(()),
            Ok(()) => {}
        }
        for collected in outputs.iter_mut().filter(|it| it.output.leaves_out_timings()) {
            if let Ok(Taken::Text(text)) = self.take(collected, &mut ran) {
                collected.observe(text, &ran);
            }
        }
        Ok(())
    }

    fn take(&self, collected: &Collected, ran: &mut Ran) -> Result<Taken, Stopped> {
        let place = (&ran.stage, &*self.execution.invocation);
        outputs::take(collected.output, &mut ran.kept, place, self.blobs.scratch())
    }
}
