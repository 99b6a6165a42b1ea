//! What a hunt has learnt: where it starts from, and the suite that it ends as.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use archsweep_loader::Bundle;
use archsweep_model::{Hunt, HuntGap, HuntGapKind, Matrix, Release, Request, Suite};

use crate::{
    batch::Quota,
    faults::{Faults, Found},
    search::Settings,
    suite::Cases,
    target::Targets,
};

/// Gaps of one kind that are told apart by their details. The rest are counted together.
const MOST_DETAILS: usize = 8;

pub(crate) struct State {
    /// Its counts. Its faults and most of its gaps are added at the end.
    pub hunt: Hunt,
    pub quota: Quota,
    pub faults: Faults,
    gaps: BTreeMap<(HuntGapKind, String), u64>,
    /// Builds that failed once and were right ever after, by what the compiler said.
    mishaps: BTreeMap<String, u64>,
    /// The toolkits that have had one.
    excused: BTreeSet<Release>,
    /// The first batch of which something was left undone.
    pub unfinished: Option<u64>,
    /// The targets for which this hunt, and not an earlier one, has judged a kernel.
    pub searched: BTreeSet<usize>,
    pub reducing: usize,
    pub generating: Duration,
}

impl State {
    pub fn new(settings: &Settings, has_gpu: bool, began: Instant) -> Result<Self, String> {
        let Settings { seed, extent, request, accepts_reference, earlier, .. } = settings;
        let mut hunt =
            earlier.as_deref().cloned().unwrap_or(Hunt { seed: *seed, ..Hunt::default() });
        // What the earlier hunt counted was perhaps of other toolkits and devices.
        (hunt.kernels, hunt.statements, hunt.avoided, hunt.search_ms) = (0, 0, 0, 0);
        let mut faults = Faults::default();
        for fault in std::mem::take(&mut hunt.faults) {
            let found = Found::restore(&fault.case, &fault.stored)?;
            faults.all.push(Found {
                found_ms: fault.found_ms.map(|_| 0),
                kernels: fault.kernels,
                ..found
            });
        }
        for (name, case) in request.baseline.iter().flat_map(|it| &it.cases) {
            let is_new = faults.all.iter().all(|it| it.name.as_ref() != Some(name));
            if let Some(stored) = case.fault.as_ref().filter(|_| is_new) {
                faults.all.push(Found::restore(name, stored)?);
            }
        }
        // What the earlier hunt could not settle stays open, unless this one takes it up again.
        let is_kept = |kind| {
            !matches!(
                kind,
                HuntGapKind::Stopped | HuntGapKind::NotReduced | HuntGapKind::NotSearched
            )
        };
        let gaps = hunt.gaps.extract_if(.., |it| it.kind != HuntGapKind::NoMachineCode);
        let gaps = gaps
            .filter(|it| it.blocks && is_kept(it.kind))
            .map(|it| ((it.kind, it.detail), it.kernels))
            .collect();
        if !has_gpu && hunt.gaps.is_empty() {
            let (kind, detail) = (HuntGapKind::NoMachineCode, String::new());
            hunt.gaps.push(HuntGap { kind, kernels: 0, detail, blocks: !accepts_reference });
        }
        let quota = Quota::new(hunt.next, *extent, began);
        Ok(Self {
            hunt,
            quota,
            faults,
            gaps,
            mishaps: BTreeMap::new(),
            excused: BTreeSet::new(),
            unfinished: None,
            searched: BTreeSet::new(),
            reducing: 0,
            generating: Duration::ZERO,
        })
    }

    pub fn add_gap(&mut self, kind: HuntGapKind, detail: &str, kernels: u64) {
        let is_told = self.gaps.contains_key(&(kind, detail.to_owned()))
            || self.gaps.keys().filter(|it| it.0 == kind).count() < MOST_DETAILS;
        let detail = if is_told { detail } else { "" };
        *self.gaps.entry((kind, detail.to_owned())).or_default() += kernels;
    }

    /// A toolkit's first is told and does not block, since its kernels were all judged in the end.
    /// With more, the toolkit or its builder cannot be relied on.
    pub fn add_mishap(&mut self, said: &str, blamed: impl Iterator<Item = Release>) {
        if blamed.filter(|&it| !self.excused.insert(it)).count() > 0 {
            let detail = format!("{said}, and not for the first time");
            return self.add_gap(HuntGapKind::NotRepeated, &detail, 1);
        }
        let is_told = self.mishaps.contains_key(said) || self.mishaps.len() < MOST_DETAILS;
        *self.mishaps.entry(if is_told { said } else { "" }.to_owned()).or_default() += 1;
    }

    /// A case for each fault, and a plain kernel in each language, which shows
    /// the toolkits and devices that could not be covered.
    pub fn suite(&self, targets: &Targets, request: &Request) -> Bundle {
        let mut cases = Cases::new(targets.compiler, true);
        let matrix = |allow_unsupported| Matrix {
            toolkits: Some(targets.toolkits.clone()),
            every_device: request.every_device,
            allow_unsupported,
            ..Matrix::default()
        };
        let mut hunt =
            Hunt { next: self.unfinished.unwrap_or(self.quota.next), ..self.hunt.clone() };
        for (fault, module) in self.faults.named() {
            cases.add(fault.case.clone(), module, matrix(true));
            hunt.faults.push(fault);
        }
        for (name, kernel) in targets.plain_kernels() {
            cases.add(
                name.to_owned(),
                &Vec::from_iter(kernel.answered()),
                matrix(request.toolkits.is_empty()),
            );
        }
        let gap = |((kind, detail), &kernels): (&(HuntGapKind, String), _)| HuntGap {
            kind: *kind,
            kernels,
            detail: detail.clone(),
            blocks: true,
        };
        hunt.gaps.extend(self.gaps.iter().map(gap));
        hunt.gaps.extend(self.mishaps.iter().map(|(said, &kernels)| HuntGap {
            kind: HuntGapKind::NotRepeated,
            kernels,
            detail: said.clone(),
            blocks: false,
        }));
        let missed = targets.all.iter().enumerate().filter(|it| !self.searched.contains(&it.0));
        let missed = Vec::from_iter(missed.map(|it| it.1.to_string()));
        if !missed.is_empty() {
            hunt.gaps.push(gap((&(HuntGapKind::NotSearched, missed.join("\n")), &0)));
        }
        let request = Request { hunt: Some(hunt.into()), ..request.clone() };
        let mut suite =
            Suite { name: "hunt".to_owned(), cases: cases.cases, rejected: Vec::new(), request };
        suite.select_scope();
        Bundle::new(suite, cases.blobs)
    }
}
