//! A finished run with the blobs that explaining it reads, so that its experiments can be replayed
//! against the planner with no GPU.
//!
//! The file is one zstd frame of pieces, each after its length: the sealed run, and then the blobs.

use std::{
    collections::BTreeMap,
    io::{
        Read, {self},
    },
    path::Path,
};

use archsweep_compare::compare;
use archsweep_explain::{Step, step};
use archsweep_model::{
    Arrays, CompilerOffer, Digest, Outcome, Run, SourceKind, Status, Trial, TrialResources,
    TrialResult, TrialStep,
};
use archsweep_store::{Home, sealed};

const BUDGET_US: u64 = 300_000_000;

pub struct Recording {
    pub run: Run,
    blobs: BTreeMap<Digest, Vec<u8>>,
}

impl Arrays for Recording {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(&self.blobs.get(&digest).ok_or(io::ErrorKind::NotFound)?[..]))
    }
}

impl Recording {
    /// Of the latest run in a home.
    pub fn take(home: &Path) -> Self {
        let home = Home::at(home.to_owned());
        let (runs, store) = (home.runs().unwrap(), home.blobs().unwrap());
        let run = runs.load(&runs.resolve("latest").unwrap()).unwrap();
        let (results, trials) = (&run.results, &run.experiments);
        let outcomes =
            results.cells.iter().map(|it| &it.outcome).chain(trials.iter().map(|it| &it.outcome));
        let built = results.builds.iter().flatten().filter_map(|it| it.result.as_ref().ok());
        let artifacts = built.chain(trials.iter().filter_map(|it| it.artifact.as_ref()));
        let digests = (outcomes.flat_map(Outcome::arrays))
            .chain(artifacts.filter_map(|it| it.kernel()).flat_map(|it| it.ptx.iter().copied()))
            .chain(trials.iter().filter_map(|it| it.listing))
            .chain(results.suite.blobs());
        let blobs = digests.filter_map(|digest| Some((digest, store.read(digest).ok()?))).collect();
        Self { run, blobs }
    }

    pub fn load(path: &Path) -> Self {
        let bytes = zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap();
        let (mut rest, mut pieces) = (&bytes[..], Vec::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            let piece;
            (piece, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
            pieces.push(piece);
        }
        let run = sealed::decode(&mut pieces[0]).unwrap();
        let blobs = pieces[1..].iter().map(|&blob| (Digest::of(blob), blob.to_vec())).collect();
        Self { run, blobs }
    }

    pub fn save(&self, path: &Path) {
        let mut run = Vec::new();
        sealed::encode(&self.run, &mut run).unwrap();
        // Arrays of one size are mostly alike, and pack well side by side.
        let mut blobs = Vec::from_iter(self.blobs.values());
        blobs.sort_by_key(|blob| (blob.len(), *blob));
        let pieces = [&run].into_iter().chain(blobs);
        let bytes = pieces
            .flat_map(|it| (it.len() as u32).to_le_bytes().into_iter().chain(it.iter().copied()));
        std::fs::write(path, zstd::encode_all(&Vec::from_iter(bytes)[..], 12).unwrap()).unwrap();
    }

    /// Compares and explains afresh, and answers each trial from the record. Also gives the labels of
    /// those that it lacks.
    pub fn replay(&self) -> (Run, Vec<String>) {
        let (results, resources) = (&self.run.results, self.resources());
        let comparison = compare(results, self);
        let (mut trials, mut missing) = (Vec::new(), Vec::new());
        loop {
            match step(results, &comparison, &trials, &resources, self) {
                Step::More(round) => {
                    trials.extend(round.into_iter().map(|it| self.answer(it, &mut missing)))
                }
                Step::Done(explained) => {
                    let mut run = Run {
                        findings: explained.findings,
                        experiments: trials,
                        ..self.run.clone()
                    };
                    run.summary.findings = run.findings.len() as u64;
                    return (run, missing);
                }
            }
        }
    }

    fn answer(&self, trial: Trial, missing: &mut Vec<String>) -> TrialResult {
        let is_it =
            |it: &Trial| (it.case, &it.build, &it.task) == (trial.case, &trial.build, &trial.task);
        if let Some(result) = self.run.experiments.iter().find(|it| is_it(&it.trial)) {
            return TrialResult { trial, ..result.clone() };
        }
        missing.push(format!(
            "{}: {}",
            self.run.results.suite.cases[trial.case as usize].name, trial.label
        ));
        let outcome = Outcome::without_output(Status::NotRun, "it is not in the recording");
        TrialResult { trial, artifact: None, outcome, listing: None, device: None }
    }

    /// As much of what was on offer as the run used.
    fn resources(&self) -> TrialResources {
        let (results, trials) =
            (&self.run.results, self.run.experiments.iter().map(|it| &it.trial));
        let planned = (0..results.plan.builds.len())
            .map(|it| results.plan.build_spec(&results.suite, it as u32));
        let mut compilers = BTreeMap::new();
        for build in planned.chain(trials.clone().map(|it| it.build.clone())) {
            let Some(id) = build.compiler else { continue };
            let blank = CompilerOffer {
                id: id.clone(),
                capabilities: Vec::new(),
                location: String::new(),
                assembles_ptx: false,
                system: None,
            };
            let offer = compilers.entry(id).or_insert(blank);
            offer.capabilities.extend(build.arch.map(|it| it.capability));
            offer.assembles_ptx |= build.sources.kind() == SourceKind::Ptx;
        }
        let has = |wanted: fn(&TrialStep) -> bool| trials.clone().any(|trial| wanted(&trial.task));
        let has_sanitizer =
            has(|it| matches!(it, TrialStep::Execute { mode, .. } if mode.sanitizer.is_some()));
        TrialResources {
            compilers: compilers.into_values().collect(),
            devices: results.devices.clone(),
            sanitizer_on: results
                .devices
                .iter()
                .filter(|_| has_sanitizer)
                .map(|it| it.uuid.clone())
                .collect(),
            disassembler: has(|it| *it == TrialStep::Disassemble),
            budget_us: BUDGET_US,
        }
    }
}
