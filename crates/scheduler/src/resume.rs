//! Rebuilds the live runs from the journal after a restart.

use std::{collections::BTreeMap, sync::Arc};

use archsweep_model::{CompilerOffer, Suite, Time};

use crate::{Entry, Scheduler, experiments, sweep::Recorded};

#[derive(Default)]
struct History {
    submitted: Option<(Time, Arc<Suite>)>,
    compilers: Option<Vec<CompilerOffer>>,
    recorded: Recorded,
    experiments: experiments::Recorded,
}

impl Scheduler {
    /// Takes up the journal's runs, but drops those that were sealed just before the restart.
    /// Leases ended with the old process, so whatever has no result is queued again.
    pub fn resume(
        &mut self,
        entries: Vec<Entry>,
        is_sealed: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        for (id, history) in histories(entries)? {
            if is_sealed(&id) {
                self.out.entries.push(Entry::Dropped { run: id });
            } else {
                self.resume_run(&id, history).map_err(|why| format!("run {id}: {why}"))?;
            }
        }
        Ok(())
    }

    fn resume_run(&mut self, id: &Arc<str>, history: History) -> Result<(), String> {
        let (started, suite) = history.submitted.ok_or("its suite is missing")?;
        let key = self.open_run(id.clone(), suite, started);
        let Some(run) = self.runs.get_mut(&key) else { return Ok(()) };
        match history.compilers {
            Some(compilers) => {
                run.restore(&compilers, history.recorded, history.experiments, &mut self.out)?
            }
            None => run.try_planning(&self.fleet, &mut self.out),
        }
        run.durable = run.counts();
        Ok(())
    }
}

fn histories(entries: Vec<Entry>) -> Result<BTreeMap<Arc<str>, History>, String> {
    let mut runs = BTreeMap::<Arc<str>, History>::new();
    for entry in entries {
        match entry {
            Entry::Submitted { run, started_ms, suite } => {
                runs.entry(run).or_default().submitted = Some((started_ms, suite));
            }
            Entry::Planned { run, compilers } => {
                runs.entry(run).or_default().compilers = Some(compilers);
            }
            Entry::DeviceJoined { run, index, device } => {
                let devices = &mut runs.entry(run.clone()).or_default().recorded.devices;
                if devices.len() != index as usize {
                    return Err(format!("run {run}: device {} is missing", devices.len()));
                }
                devices.push(device);
            }
            Entry::Built { run, build, outcome } => {
                runs.entry(run).or_default().recorded.builds.insert(build, outcome);
            }
            Entry::Finished { run, cell, result } => {
                runs.entry(run).or_default().recorded.cells.insert(cell, result);
            }
            Entry::Checked { run, cell, check } => {
                runs.entry(run).or_default().recorded.checks.insert(cell, check);
            }
            Entry::Equipped { run, resources } => {
                let History { recorded, experiments, .. } = runs.entry(run).or_default();
                (recorded.has_experiments, experiments.resources) = (true, Some(resources));
            }
            Entry::Proposed { run, first, proposals } => {
                runs.entry(run).or_default().experiments.rounds.insert(first, proposals);
            }
            Entry::Tried { run, trial, ending } => {
                runs.entry(run).or_default().experiments.endings.insert(trial, ending);
            }
            Entry::Dropped { run } => {
                runs.remove(&run);
            }
        }
    }
    Ok(runs)
}
