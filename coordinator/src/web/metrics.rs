//! The state of the fleet and its runs for Prometheus, gathered afresh for each scrape.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use archsweep_model::{Offer, Progress, Summary, Verdict};
use axum::{extract::State, http::header, response::IntoResponse};
use prometheus::{GaugeVec, IntCounterVec, Opts, Registry, Result, TEXT_FORMAT, TextEncoder};

use super::{Answer, Web, blocking, history::Sealed, internal};

/// Users choose the names of suites, so only those that ran last get series of their own.
const SUITES: usize = 100;
const SUITE_CHARS: usize = 200;

pub async fn metrics(State(web): State<Arc<Web>>) -> Answer<impl IntoResponse> {
    let (offers, sealed) = (web.offers().await?, web.history.read().await?);
    let text = blocking(move || {
        let free = web.home.free_bytes().map_err(internal)?;
        let sheet = Sheet(Registry::new());
        let write = || {
            sheet.fleet(&offers)?;
            sheet.live(&web.engine.run_states.live())?;
            sheet.last_runs(&sealed.runs)?;
            sheet.coordinator(&web, &sealed, free)?;
            TextEncoder::new().encode_to_string(&sheet.0.gather())
        };
        write().map_err(internal)
    });
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text.await?))
}

struct Sheet(Registry);

impl Sheet {
    fn fleet(&self, offers: &[Offer]) -> Result<()> {
        self.single("agents", "Connected agents.", offers.len() as u64)?;
        let slots = offers.iter().map(|offer| u64::from(offer.build_slots)).sum();
        self.single("build_slots", "Builds that the agents can run at once.", slots)?;
        let labels = ["kind", "model", "compute_capability", "driver"];
        let devices = self.gauge("devices", "Devices on offer.", &labels)?;
        for class in offers.iter().flat_map(|offer| &offer.devices).map(|device| &device.class) {
            let (kind, capability) = (class.kind.to_string(), class.compute_capability.to_string());
            devices.with_label_values(&[&kind, &class.name, &capability, &class.driver]).inc();
        }
        Ok(())
    }

    fn live(&self, runs: &[Progress]) -> Result<()> {
        self.single("live_runs", "Runs that have not ended.", runs.len() as u64)?;
        let waiting = runs.iter().filter(|run| run.waiting.is_some()).count() as u64;
        self.single("waiting_runs", "Live runs that wait for a toolkit or a device.", waiting)?;
        let pending = self.gauge("pending_work", "What live runs have yet to do.", &["kind"])?;
        let left = |of: fn(&Progress) -> u64| runs.iter().map(of).sum::<u64>() as f64;
        for (kind, count) in [
            ("build", left(|run| run.builds.saturating_sub(run.builds_done))),
            ("cell", left(|run| run.cells.saturating_sub(run.cells_done))),
            ("experiment", left(|run| run.experiments.saturating_sub(run.experiments_done))),
        ] {
            pending.with_label_values(&[kind]).set(count);
        }
        Ok(())
    }

    fn last_runs(&self, newest_first: &[Arc<Summary>]) -> Result<()> {
        let of_suite = |name, help| self.gauge(name, help, &["suite"]);
        let ended = of_suite("last_run_timestamp_seconds", "When the suite's last run ended.")?;
        let took = of_suite("last_run_duration_seconds", "How long it took.")?;
        let findings = of_suite("last_run_findings", "Its findings.")?;
        let cells = of_suite("last_run_cells", "Its planned cells.")?;
        let cells_ok = of_suite("last_run_cells_ok", "Its cells that ran to their end.")?;
        let verdicts =
            self.gauge("last_run_verdict", "1 for its verdict.", &["suite", "verdict"])?;
        let mut seen = HashSet::new();
        // A part of a suite that passes must not silence an alert on the whole.
        let name = |run: &Summary| {
            let narrowed = if run.selection.is_some() { " (narrowed)" } else { "" };
            String::from_iter(run.suite.chars().take(SUITE_CHARS)) + narrowed
        };
        for run in newest_first.iter().filter(|run| seen.insert(name(run))).take(SUITES) {
            let suite = name(run);
            for (gauge, value) in [
                (&ended, run.finished_ms as f64 / 1e3),
                (&took, run.finished_ms.saturating_sub(run.started_ms) as f64 / 1e3),
                (&findings, run.findings as f64),
                (&cells, run.cells as f64),
                (&cells_ok, run.cells_ok as f64),
            ] {
                gauge.with_label_values(&[&suite]).set(value);
            }
            for &verdict in Verdict::ALL {
                let gauge = verdicts.with_label_values(&[suite.as_str(), verdict.as_str()]);
                gauge.set(u8::from(verdict == run.verdict).into());
            }
        }
        Ok(())
    }

    fn coordinator(&self, web: &Web, sealed: &Sealed, free_bytes: u64) -> Result<()> {
        let release = self.gauge("build_info", "1 for the coordinator's release.", &["version"])?;
        release.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1.0);
        let endings = web.engine.run_states.endings();
        let ended = self.counter("runs_total", "Runs sealed since the start.", &["verdict"])?;
        for verdict in Verdict::ALL {
            let count = endings.sealed.get(verdict).copied().unwrap_or_default();
            ended.with_label_values(&[verdict.as_str()]).inc_by(count);
        }
        self.single("unstored_runs", "Runs that could not be stored.", endings.unstored)?;
        self.single("stored_runs", "Finished runs in the home.", sealed.runs.len() as u64)?;
        self.single("unreadable_runs", "Runs whose file is damaged.", sealed.unreadable as u64)?;
        self.single("home_free_bytes", "Room on the home's file system.", free_bytes)?;
        let is_failing = web.housekeeping.is_failing.load(Relaxed);
        self.single("retention_failing", "1 if retention last failed.", is_failing.into())?;
        let freed = self.counter("retention_freed_bytes_total", "Space given back.", &[])?;
        freed.with_label_values::<&str>(&[]).inc_by(web.housekeeping.freed_bytes.load(Relaxed));
        Ok(())
    }

    fn single(&self, name: &str, help: &str, value: u64) -> Result<()> {
        self.gauge(name, help, &[])?.with_label_values::<&str>(&[]).set(value as f64);
        Ok(())
    }

    fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
        let gauge = GaugeVec::new(Opts::new(name, help).namespace("archsweep"), labels)?;
        self.0.register(Box::new(gauge.clone())).map(|()| gauge)
    }

    fn counter(&self, name: &str, help: &str, labels: &[&str]) -> Result<IntCounterVec> {
        let counter = IntCounterVec::new(Opts::new(name, help).namespace("archsweep"), labels)?;
        self.0.register(Box::new(counter.clone())).map(|()| counter)
    }
}
