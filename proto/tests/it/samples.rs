//! Seeded values that reach every field and variant of the model.

use std::sync::Arc;

use archsweep_model::{
    Argument, Buffer, Capability, Check, Digest, ElementType, Figure, Hazard, HazardKind, Init,
    Lack, Launch, Limit, Matrix, Openness, Output, Progress, Random, Reach, Release, Requires,
    SourceLine, Summary, Tolerance, Value, Verdict, Writers, *,
};
use archsweep_proto::{PROTOCOL, messages::*};

pub struct Samples(pub fastrand::Rng);

impl Samples {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn small(&mut self) -> u32 {
        self.0.u32(..)
    }

    fn large(&mut self) -> u64 {
        self.0.u64(..)
    }

    fn text(&mut self) -> String {
        (0..self.0.usize(..6)).map(|_| self.0.char('\0'..'\u{3ff}')).collect()
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.0.usize(..all.len())]
    }

    fn maybe<T>(&mut self, make: impl Fn(&mut Self) -> T) -> Option<T> {
        self.0.bool().then(|| make(self))
    }

    fn few<T>(&mut self, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..4)).map(|_| make(self)).collect()
    }

    fn digest(&mut self) -> Digest {
        Digest::of(&self.large().to_le_bytes())
    }

    fn release(&mut self) -> Release {
        Release::new(self.0.u8(..), self.0.u8(..))
    }

    fn capability(&mut self) -> Capability {
        Capability::new(self.0.u8(1..), self.0.u8(..10))
    }

    fn compiler(&mut self) -> CompilerId {
        CompilerId {
            release: self.release(),
            compiler: self.pick(Compiler::ALL),
            version: self.text(),
        }
    }

    fn device(&mut self) -> Device {
        let class = DeviceClass {
            kind: self.pick(DeviceKind::ALL),
            compute_capability: self.capability(),
            name: self.text(),
            driver: self.text(),
            driver_cuda: self.release(),
        };
        Device {
            class,
            uuid: self.text(),
            host: self.text(),
            memory_bytes: self.large(),
            platform: None,
            details: Box::new(archsweep_model::Details {
                is_under_mps: false,
                unusable_neighbours: Default::default(),
                pool: Some(self.text()),
                job: Some(self.text()),
                vbios: Some(self.text()),
                ecc_corrected: Some(7),
                ecc_uncorrected: Some(0),
            }),
        }
    }

    pub fn hello(&mut self) -> Hello {
        let compilers = self.few(|it| CompilerOffer {
            id: it.compiler(),
            capabilities: it.few(Self::capability),
            location: it.text(),
            assembles_ptx: it.0.bool(),
            system: None,
        });
        let devices = self.few(Self::device);
        Hello {
            protocol: PROTOCOL,
            version: self.text(),
            agent_id: self.text(),
            offer: Offer {
                host: self.text(),
                devices,
                compilers,
                build_slots: self.small(),
                tools: Tools { sanitizer: self.0.bool(), disassembler: self.0.bool() },
                system: System {
                    cpu: self.text(),
                    glibc: self.text(),
                    host_compilers: self.few(|it| HostCompiler {
                        name: it.text(),
                        version: it.text(),
                        location: it.text(),
                    }),
                },
            },
            no_device_reason: self.maybe(Self::text),
        }
    }

    fn sources(&mut self) -> Arc<Sources> {
        let files = self.few(|it| (it.text(), it.digest())).into_iter().collect();
        Arc::new(Sources { files, workdir: self.text(), units: self.few(Self::text) })
    }

    fn resources(&mut self) -> Resources {
        Resources {
            registers: self.small(),
            stack_bytes: self.small(),
            spill_bytes: self.maybe(Self::small),
            shared_bytes: self.small(),
        }
    }

    fn parameter(&mut self) -> Parameter {
        use ParameterKind::*;
        let pointer = Pointer(self.maybe(|it| it.pick(ElementType::ALL)));
        let kind = self.pick(&[Unknown, IntegerOrPointer, Integer, Float, pointer, Aggregate]);
        Parameter { size: self.small(), kind }
    }

    fn artifact(&mut self) -> Arc<KernelArtifact> {
        let image = Image {
            kind: self.pick(ImageKind::ALL),
            parts: self.few(Self::digest),
            needs_link: self.0.bool(),
            jit: JitOptions {
                optimization_level: self.maybe(Self::small),
                max_registers: self.maybe(Self::small),
            },
        };
        Arc::new(KernelArtifact {
            code: Code {
                bytes: self.maybe(Self::small),
                digest: self.maybe(Self::digest),
                debug: self.0.bool(),
                ptx: self.maybe(Self::digest),
            },
            image,
            ptx: self.few(Self::digest),
            lowered_name: self.text(),
            lowered_symbols: self.few(Self::text),
            parameters: self.maybe(|it| it.few(Self::parameter)),
            has_variables: self.0.bool(),
            resources: self.maybe(Self::resources),
            log: BuildLog {
                text: self.text(),
                flag_notes: self.few(Self::text),
                recipe: self.maybe(Self::digest),
            },
        })
    }

    fn buffer(&mut self) -> Buffer {
        let random = Random { seed: self.large(), min: self.large(), max: self.large() };
        let inits = [
            Init::Poison,
            Init::Blob(self.digest()),
            Init::Random(random),
            Init::Fill(self.large()),
        ];
        let tolerance = |it: &mut Self| Tolerance {
            ulp: it.maybe(Self::large),
            abs: it.maybe(|it| it.0.f64()),
            rel: it.maybe(|it| it.0.f64() * 1e-12),
        };
        let output = self.maybe(|it| Output {
            allow_nan: it.maybe(|_| ()).is_some(),
            tolerance: it.maybe(tolerance),
            expected: it.maybe(Self::digest),
        });
        let element = self.pick(ElementType::ALL);
        Buffer { element, count: self.large(), init: self.pick(&inits), output }
    }

    fn argument(&mut self) -> Argument {
        let value = match self.0.u8(..5) {
            0 => {
                Value::Scalar { element: self.pick(ElementType::ALL), lanes: self.few(Self::large) }
            }
            1 => Value::Struct(self.few(Self::argument)),
            2 => Value::Null,
            3 => Value::Bytes(self.few(|it| it.0.u8(..))),
            _ => Value::Pointer { region: self.0.u32(..2), offset: self.large() },
        };
        Argument { name: self.text(), value }
    }

    fn launch(&mut self) -> Arc<Launch> {
        Arc::new(Launch {
            grid: [(); 3].map(|()| self.small()),
            block: [(); 3].map(|()| self.small()),
            cluster: self.maybe(|it| [(); 3].map(|()| it.small())),
            cooperative: self.0.bool(),
            textures: Vec::new(),
            shared_bytes: self.small(),
            timeout_ms: self.large(),
            args: self.few(Self::argument),
            regions: [Placement::Anywhere, Placement::At(self.large()), Placement::Variable]
                .map(|placement| Region { name: self.text(), buffer: self.buffer(), placement })
                .into(),
        })
    }

    pub fn assign(&mut self, builds: u64, cells: u64) -> Assign {
        let sources = [self.sources(), self.sources()];
        let artifacts = [self.artifact(), self.artifact()];
        let launches = [self.launch(), self.launch()];
        let build = |lease| {
            let arch =
                |it: &mut Self| it.pick(&["sm_35", "sm_90a", "compute_120f"]).parse().unwrap();
            let spec = BuildSpec {
                environment: None,
                limit_ms: None,
                sources: sources[self.0.usize(..2)].clone(),
                flags: self.few(Self::text),
                compiler: self.maybe(Self::compiler),
                arch: self.maybe(arch),
                product: Product::Kernel(KernelNames {
                    entry: self.text(),
                    symbols: self.few(Self::text),
                }),
            };
            BuildTask { lease, run: format!("run-{}", self.0.u8(..3)).into(), spec }
        };
        let builds = (0..builds).map(build).collect();
        let cell = |lease| {
            let execution = Execution {
                artifact: artifacts[self.0.usize(..2)].clone(),
                launch: launches[self.0.usize(..2)].clone(),
                repeats: self.0.u32(1..100),
                mode: Mode {
                    sanitizer: self.maybe(|it| it.pick(Sanitizer::ALL)),
                    first_pattern: self.0.u32(..2),
                    check: self.maybe(|it| Capability::new(it.0.u8(3..13), 0)),
                    fixed_shared: self.maybe(|it| it.0.u8(..)),
                    envelope: self.maybe(|it| {
                        let (arrays, places) = (it.few(Self::digest), it.few(Self::large));
                        let (region, element) = (it.small(), it.pick(ElementType::ALL));
                        let outputs = vec![Candidates { region, element, arrays, places }];
                        EnvelopeTask { outputs, is_thorough: it.0.bool() }.into()
                    }),
                    capability: self.maybe(Self::capability),
                    only_digests: self.0.bool(),
                },
            };
            CellTask { lease, device: self.text(), execution }
        };
        let tasks = (0..cells).map(cell).collect();
        let listing = |lease| ListingTask { lease, artifact: artifacts[self.0.usize(..2)].clone() };
        Assign {
            builds,
            cells: tasks,
            listings: (0..cells.min(3)).map(listing).collect(),
            programs: Vec::new(),
            is_transient: self.0.bool(),
        }
    }

    fn outcome(&mut self) -> Outcome {
        Outcome {
            machine_fault: None,
            status: self.pick(Status::ALL),
            hazards: self.few(|it| Hazard {
                kind: it.pick(HazardKind::ALL),
                text: it.text(),
                line: it.maybe(|it| SourceLine { file: it.text(), line: it.small() }),
                count: it.large(),
                lacks: it.maybe(|it| it.pick(Lack::ALL)),
                address: it.maybe(|it| it.large()),
            }),
            device_us: self.large(),
            reason: self.maybe(|it| it.text().into()),
            outputs: self
                .few(|it| OutputResult {
                    digests: [vec![it.digest()], it.few(Self::digest)].concat(),
                    unwritten: it.maybe(|it| Unwritten { count: it.large(), first: it.large() }),
                })
                .into(),
            ran: Ran::kernel(
                KernelRun {
                    check: self.maybe(|it| Check::lost(&it.text()).into()),
                    reach: self.maybe(|it| {
                        let outputs = [(it.text(), it.few(|it| [it.large(), it.large()]))].into();
                        let written_twice = [(it.text(), Writers::TwoBlocks)].into();
                        Reach {
                            followed: [(it.pick(HazardKind::ALL), outputs)].into(),
                            written_twice,
                        }
                        .into()
                    }),
                    open: self.maybe(|it| it.few(|it| it.pick(Openness::ALL))),
                    envelope: self
                        .maybe(|it| EnvelopeResult { blocks: it.large(), ..<_>::default() }.into()),
                    digests: self.few(Self::digest),
                    overruns: self.few(|it| Overrun {
                        buffer: it.text(),
                        offset: it.0.i64(..),
                        bytes: it.large(),
                    }),
                    resources: self.maybe(Self::resources),
                },
                Usage { occupancy: self.maybe(Self::small), time_ns: self.maybe(Self::large) },
            ),
        }
    }

    pub fn done(&mut self, builds: u64, cells: u64) -> Done {
        let build = |lease| {
            let status = self.pick(&[Status::BuildFailed, Status::Unsupported, Status::NotRun]);
            let failure = BuildFailure { status, message: self.text(), repeatable: self.0.bool() };
            let result = self.maybe(Self::artifact).map(Artifact::Kernel).ok_or(failure);
            BuildDone { lease, outcome: BuildOutcome { result, cached: self.0.bool() } }
        };
        let builds = (0..builds).map(build).collect();
        let cells = (0..cells).map(|lease| CellDone { lease, outcome: self.outcome() }).collect();
        let listing = |it: &mut Self| ListingDone {
            lease: it.large(),
            listing: it.maybe(Self::digest).ok_or_else(|| it.text()),
        };
        Done { builds, cells, listings: self.few(listing) }
    }

    pub fn run_event(&mut self) -> RunEvent {
        let (id, suite, started_ms, cells) = (self.text(), self.text(), self.large(), self.large());
        if self.0.bool() {
            let [builds, builds_done, cells_done] = [(); 3].map(|()| self.large());
            let waiting = self.maybe(Self::text);
            return RunEvent::Progress(Progress {
                id,
                suite,
                started_ms,
                builds,
                builds_done,
                cells,
                cells_done,
                experiments: self.large(),
                experiments_done: self.large(),
                waiting,
            });
        }
        let [finished_ms, cells_ok, findings] = [(); 3].map(|()| self.large());
        let (verdict, stopped) = (self.pick(Verdict::ALL), self.maybe(Self::text));
        RunEvent::Finished(Summary {
            id,
            suite,
            started_ms,
            finished_ms,
            verdict,
            stopped,
            cells,
            cells_ok,
            findings,
            selection: self.maybe(Self::text),
            counts: self.maybe(|it| {
                let [new, known, waived, gaps, lost] = [(); 5].map(|()| it.large());
                archsweep_model::Counts { new, known, waived, gaps, lost }
            }),
        })
    }

    pub fn suite(&mut self) -> Suite {
        let cases = self.few(|it| Case {
            name: it.text(),
            origin: it.text(),
            matrix: Arc::new(Matrix {
                toolkits: it.maybe(|it| it.few(Self::release)),
                repeats: it.0.u32(1..3),
                ..Matrix::default()
            }),
            requires: Requires {
                compute_capability: it.maybe(Self::capability),
                memory_bytes: it.maybe(Self::large),
            },
            body: Body::Kernel(Kernel {
                limits: it
                    .few(|it| (it.pick(Figure::ALL), Limit::Relative(it.small())))
                    .into_iter()
                    .collect(),
                sources: it.sources(),
                entry: it.text(),
                options: it.few(Self::text),
                compiler: it.maybe(|it| it.pick(Compiler::ALL)),
                launch: it.launch(),
            }),
        });
        let rejected = self.few(|it| RejectedCase { name: it.text(), message: it.text() });
        Suite { name: self.text(), cases, rejected, request: Default::default() }
    }

    /// Changes, drops or adds a few bytes.
    pub fn damage(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..self.0.usize(1..4) {
            let at = self.0.usize(..bytes.len());
            match self.0.u8(..8) {
                0 => drop(bytes.remove(at)),
                1 => bytes.insert(at, self.0.u8(..)),
                _ => bytes[at] ^= 1 << self.0.u8(..8),
            }
        }
        bytes
    }
}
