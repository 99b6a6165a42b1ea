//! Tables of runs, of a fleet's devices and of toolkits.

use archsweep_model::{
    CompilerOffer, Device, DeviceKind, HostCompiler, Offer, Progress, Summary, Verdict,
};
use serde::Serialize;

use crate::{
    overview::{accepted, narrowed},
    page::Page,
    words::{
        count, {self},
    },
};

/// A finished run in a list.
#[derive(Serialize)]
pub struct RunRow<'a> {
    id: &'a str,
    suite: &'a str,
    verdict: Verdict,
    /// What follows the verdict.
    caveats: String,
    findings: String,
    coverage: String,
    started: String,
    took: String,
}

impl<'a> RunRow<'a> {
    pub fn of(run: &'a Summary) -> Self {
        let stopped = run.stopped.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let counts = run.counts.unwrap_or_default();
        let cells = format!("{} of {} gave a result", run.cells_ok, count(run.cells, "cell"));
        Self {
            id: &run.id,
            suite: &run.suite,
            verdict: run.verdict,
            caveats: stopped + &narrowed(run),
            findings: match accepted(counts) {
                accepted if accepted.is_empty() => count(run.findings, "finding"),
                accepted => format!("{} ({accepted})", count(counts.new, "new finding")),
            },
            coverage: match (count(counts.gaps, "gap"), counts.lost) {
                _ if counts.gaps == 0 => cells,
                (gaps, 0) => format!("{gaps} in coverage, {cells}"),
                (gaps, lost) => {
                    format!("{gaps} in coverage ({lost} lost since the baseline), {cells}")
                }
            },
            started: words::minute(run.started_ms),
            took: words::duration(run.finished_ms.saturating_sub(run.started_ms)),
        }
    }

    /// Whether each of the words stands in it, in any letter case.
    pub fn shows(&self, words: &str) -> bool {
        let Self { id, suite, verdict, caveats, findings, coverage, started, took } = self;
        let text =
            format!("{id} {suite} {verdict}{caveats} {findings} {coverage} {started} {took}")
                .to_lowercase();
        words.to_lowercase().split_whitespace().all(|it| text.contains(it))
    }
}

/// Sealed runs and then live ones, so that the newest is nearest the prompt.
pub fn runs(live: &[Progress], sealed: &[Summary]) -> String {
    if live.is_empty() && sealed.is_empty() {
        return "No runs yet. Start one with `archsweep run SUITE`.\n".to_owned();
    }
    let sealed = sealed.iter().map(|run| {
        let stopped = run.stopped.as_ref().map(|it| format!("; stopped: {it}")).unwrap_or_default();
        let RunRow { findings, coverage, .. } = RunRow::of(run);
        let detail = format!("{findings}, {coverage}{}{stopped}", narrowed(run));
        (&run.id, &run.suite, run.started_ms, run.verdict.as_str(), detail)
    });
    let live = live.iter().map(|run| {
        let Progress { builds, builds_done, cells, cells_done, .. } = run;
        let working = if run.experiments > 0 { "explaining" } else { "running" };
        let state = if run.waiting.is_some() { "waiting" } else { working };
        let waiting = run.waiting.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
        let detail = format!(
            "{builds_done} of {builds} builds, {cells_done} of {cells} cells done{waiting}"
        );
        (&run.id, &run.suite, run.started_ms, state, detail)
    });
    let rows = sealed.chain(live).map(|(id, suite, started_ms, state, detail)| {
        [id.clone(), suite.clone(), words::moment(started_ms), state.to_owned(), detail]
    });
    let mut page = Page::default();
    page.table(["RUN", "SUITE", "STARTED", "STATE", "DETAIL"], rows);
    page.finish()
}

/// The agents with their compilers, and then every device.
pub fn fleet(offers: &[Offer]) -> String {
    if offers.is_empty() {
        return "No agents are connected. Start one with `archsweep agent`.\n".to_owned();
    }
    let mut offers: Vec<_> = offers.iter().collect();
    offers.sort_by_key(|offer| &offer.host);
    let mut page = Page::default();
    let agents = offers.iter().map(|offer| {
        let compilers = match offer.compilers.is_empty() {
            true => "none".to_owned(),
            false => words::compilers(offer.compilers.iter().map(|it| &it.id)),
        };
        [
            offer.host.clone(),
            offer.devices.len().to_string(),
            offer.build_slots.to_string(),
            compilers,
        ]
    });
    page.table(["AGENT", "DEVICES", "BUILD SLOTS", "COMPILERS"], agents);

    page.line("");
    let devices: Vec<_> = offers.iter().flat_map(|offer| &offer.devices).collect();
    if devices.is_empty() {
        page.line("No agent has a device, so kernels can be built but not run.");
        return page.finish();
    }
    let rows = devices.into_iter().map(|device| {
        let class = &device.class;
        [
            device.host.clone(),
            class.name.clone(),
            class.kind.to_string(),
            class.compute_capability.to_string(),
            match class.kind {
                DeviceKind::Gpu => format!("{} (CUDA {})", class.driver, class.driver_cuda),
                DeviceKind::Reference => class.driver.clone(),
            },
            format!("{:.1} GiB", device.memory_bytes as f64 / f64::from(1 << 30)),
            device.uuid.clone(),
        ]
    });
    page.table(["HOST", "DEVICE", "KIND", "CAPABILITY", "DRIVER", "MEMORY", "UUID"], rows);
    page.finish()
}

/// Each device with the time of its last test, the longest untested first.
pub fn inventory(mut devices: Vec<(&Device, Option<u64>)>) -> String {
    if devices.is_empty() {
        return "The inventory is empty. GPUs enter it when their agents connect.\n".to_owned();
    }
    devices.sort_by_key(|&(device, tested_ms)| (tested_ms, &device.host));
    let rows = devices.into_iter().map(|(Device { class, uuid, host, details, .. }, tested_ms)| {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        let ecc = details.ecc_corrected.zip(details.ecc_uncorrected);
        [
            host.clone(),
            or_dash(details.pool.clone()),
            class.name.clone(),
            uuid.clone(),
            class.driver.clone(),
            or_dash(details.vbios.clone()),
            or_dash(ecc.map(|(mended, not)| format!("{mended} corrected, {not} uncorrected"))),
            tested_ms.map_or("never".to_owned(), words::moment),
        ]
    });
    let mut page = Page::default();
    page.table(["HOST", "POOL", "DEVICE", "UUID", "DRIVER", "VBIOS", "ECC", "LAST TESTED"], rows);
    page.finish()
}

pub fn toolkits(offers: &[CompilerOffer]) -> String {
    if offers.is_empty() {
        return "No toolkits found. Install one with `archsweep toolkit install VERSION`.\n"
            .to_owned();
    }
    let mut offers: Vec<_> = offers.iter().collect();
    offers.sort_by_key(|offer| &offer.id);
    let rows = offers.into_iter().map(|CompilerOffer { id, capabilities, location, .. }| {
        let targets = match capabilities.first().zip(capabilities.last()) {
            Some((&first, &last)) => format!("{} to {}", id.native(first), id.native(last)),
            None => "none".to_owned(),
        };
        [
            id.release.to_string(),
            id.compiler.to_string(),
            id.version.clone(),
            targets,
            location.clone(),
        ]
    });
    let mut page = Page::default();
    page.table(["TOOLKIT", "COMPILER", "VERSION", "TARGETS", "LOCATION"], rows);
    page.finish()
}

/// The libraries that each toolkit has for applications.
pub fn libraries(toolkits: &[(&CompilerOffer, Vec<&str>)]) -> String {
    let rows = toolkits.iter().map(|(offer, names)| {
        [offer.id.release.to_string(), offer.location.clone(), names.join(", ")]
    });
    let mut page = Page::default();
    page.table(["TOOLKIT", "LOCATION", "LIBRARIES"], rows);
    page.finish()
}

pub fn host_compilers(offers: &[HostCompiler]) -> String {
    let rows = offers.iter().cloned().map(|it| [it.name, it.version, it.location]);
    let mut page = Page::default();
    page.table(["HOST COMPILER", "VERSION", "LOCATION"], rows);
    page.finish()
}
