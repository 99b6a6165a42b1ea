//! Results written by hand, for tests of what is made of them.

use std::{
    collections::HashMap,
    io::{
        Read, {self},
    },
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use archsweep_compare::compare;
use archsweep_judge::verdict::{FleetCoverage, conclude};
use archsweep_model::{
    Arrays, Body, Buffer, BuildFailure, BuildOutcome, Case, CellResult, Comparison, Compiler,
    CompilerId, Device, DeviceClass, DeviceKind, Digest, ElementType, FlagSet, Header, Init,
    Kernel, Matrix, Observed, Outcome, Output, OutputResult, Plan, PlannedBuild, PlannedCell,
    Position, Release, Results, Run, Sources, Status, Suite, Target, Work,
};

const FLAG_SETS: [(&str, &str); 9] = [
    ("default", ""),
    ("debug", "-G"),
    ("no-fma", "-fmad=false"),
    ("fast-math", "--use_fast_math"),
    ("ptxas-O0", "-Xptxas=-O0"),
    ("rdc", "-rdc=true"),
    ("lto", "-dlto"),
    ("lto-no-fma", "-dlto -fmad=false"),
    ("lto-link-no-fma", "-dlto -Xnvlink=-Xnvvm=-fma=0"),
];

pub struct Sketch {
    pub results: Results,
    pub arrays: HashMap<Digest, Vec<u8>>,
    opened: AtomicUsize,
}

impl Arrays for Sketch {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
        self.open_at(digest, 0)
    }

    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        self.opened.fetch_add(1, Ordering::Relaxed);
        let array = self.arrays.get(&digest).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(array.get(offset as usize..).unwrap_or_default()))
    }
}

impl Sketch {
    pub fn new(name: &str) -> Self {
        let suite = Suite {
            name: name.to_owned(),
            cases: Vec::new(),
            rejected: Vec::new(),
            request: Default::default(),
        };
        let plan = Plan::default();
        let results = Results { suite, plan, devices: vec![], builds: vec![], cells: vec![] };
        Self { results, arrays: HashMap::new(), opened: AtomicUsize::new(0) }
    }

    pub fn store(&mut self, array: &[u8]) -> Digest {
        let digest = Digest::of(array);
        self.arrays.insert(digest, array.to_vec());
        digest
    }

    /// Starts a case of three repeats. Each output has a name, a type, a count and its rules.
    pub fn case(&mut self, name: &str, outputs: &[(&str, ElementType, u64, Output)]) {
        let launch =
            crate::small_suites::launch(outputs.iter().map(|&(name, element, count, output)| {
                (name, Buffer { element, count, init: Init::Poison, output: Some(output) })
            }));
        let units = vec!["kernel.cu".to_owned()];
        let kernel = Kernel {
            limits: Default::default(),
            sources: Arc::new(Sources { files: Default::default(), workdir: String::new(), units }),
            entry: name.to_owned(),
            options: Vec::new(),
            compiler: None,
            launch: Arc::new(launch),
        };
        let flags = FLAG_SETS.map(|(name, flags)| FlagSet {
            name: name.to_owned(),
            flags: flags.split_whitespace().map(str::to_owned).collect(),
        });
        self.results.suite.cases.push(Case {
            name: name.to_owned(),
            origin: "suite.toml:1".to_owned(),
            matrix: Arc::new(Matrix { flags: flags.into(), ..Matrix::default() }),
            requires: Default::default(),
            body: Body::Kernel(kernel),
        });
    }

    /// Adds a cell to the last case, with the array that each repeat gave for its one output.
    pub fn ran(&mut self, at: &str, repeats: &[impl AsRef<[u8]>]) -> &mut CellResult {
        let mut digests = Vec::new();
        for array in repeats {
            let digest = self.store(array.as_ref());
            if !digests.contains(&digest) {
                digests.push(digest);
            }
        }
        let outputs = vec![OutputResult { digests, unwritten: None }];
        let outcome = Outcome::ok(outputs);
        self.cell(at, outcome)
    }

    pub fn ended(&mut self, at: &str, status: Status, reason: &str) {
        self.cell(at, Outcome::without_output(status, reason));
        if status == Status::BuildFailed {
            let result = Err(BuildFailure::new(status, reason));
            self.results.builds.pop();
            self.results.builds.push(Some(BuildOutcome { result, cached: false }));
        }
    }

    /// `at` is like `toolkit=12.4 cc=8.0`, and also takes `target`, `flags`, `driver`, `model`,
    /// `kind` and `uuid`, which pins the cell.
    fn cell(&mut self, at: &str, outcome: Outcome) -> &mut CellResult {
        let given: HashMap<_, _> =
            at.split_whitespace().filter_map(|it| it.split_once('=')).collect();
        let value = |key: &str, default| *given.get(key).unwrap_or(&default);
        let class = DeviceClass {
            kind: value("kind", "gpu").parse::<DeviceKind>().expect("a kind of device"),
            compute_capability: value("cc", "9.0").parse().expect("a capability"),
            name: format!("GPU-{}", value("model", value("cc", "9.0"))),
            driver: value("driver", "580").to_owned(),
            driver_cuda: Release::new(13, 0),
        };
        let release: Release = value("toolkit", "13.0").parse().expect("a release");
        let target: Target = value("target", "native").parse().expect("a target");
        let flags = FLAG_SETS.iter().position(|set| set.0 == value("flags", "default"));
        let flags = flags.expect("a known flag set") as u32;

        let Results { suite, plan, devices, builds, cells } = &mut self.results;
        let (case, arch) = (suite.cases.len() as u32 - 1, target.resolve(class.compute_capability));
        let compiler =
            CompilerId { release, compiler: Compiler::Nvrtc, version: format!("{release}.1") };
        let compiler = Some(place(&mut plan.compilers, compiler));
        let reason = outcome.reason.clone().unwrap_or_default();
        let work = if outcome.status == Status::Unsupported {
            Work::Impossible { status: outcome.status, reason }
        } else {
            plan.builds.push(PlannedBuild {
                case,
                flags,
                compiler,
                arch,
                lines: false,
                host_compiler: None,
                environment: None,
                platform: None,
            });
            builds.push(None);
            Work::Build(builds.len() as u32 - 1)
        };
        let position = Position {
            toolkit: Some(release),
            flags,
            target,
            built_for: arch,
            class: place(&mut plan.classes, class.clone()),
            pinned: given.get("uuid").map(|&uuid| uuid.into()),
            within: None,
            host_compiler: None,
            environment: None,
        };
        plan.cells.push(PlannedCell { case, position: position.into(), work });
        let (uuid, host) = (value("uuid", "GPU-0").to_owned(), "node1".to_owned());
        let device = Some(place(
            devices,
            Device {
                class,
                uuid,
                host,
                memory_bytes: 80 << 30,
                platform: None,
                details: Default::default(),
            },
        ));
        cells.push(CellResult { outcome, device, same_as: None });
        cells.last_mut().expect("just pushed")
    }

    pub fn compare(&self) -> Comparison {
        compare(&self.results, self)
    }

    /// How often an array has been opened.
    pub fn opened(&self) -> usize {
        self.opened.load(Ordering::Relaxed)
    }

    pub fn observe(&self) -> Observed {
        let started_ms = 1_800_000_000_000;
        let header = Header {
            id: "r1".to_owned(),
            started_ms,
            finished_ms: started_ms + 2500,
            stopped: None,
        };
        let (results, comparison) = (self.results.clone(), self.compare());
        Observed { header, results, comparison, experiments: Vec::new() }
    }

    pub fn conclude(&self) -> Run {
        conclude(self.observe(), FleetCoverage::default(), self)
    }
}

fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    let found = list.iter().position(|other| *other == item);
    found.unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

/// The raw bytes of an array of `f32`.
pub fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
