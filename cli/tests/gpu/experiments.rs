//! What experiments ask of a GPU: other back ends, other patterns, and the sanitizer's tools.

#![allow(clippy::await_holding_lock, reason = "each test has a runtime of its own")]

use std::{io, path::Path, sync::Arc};

use archsweep_agent::{
    runner::{Job, Runner},
    worker,
};
use archsweep_model::{
    Arch, BuildSpec, Case, Compiler, Execution, HazardKind, KernelArtifact, KernelNames, Mode,
    Outcome, Product, Sanitizer, Sources, Status,
};
use archsweep_store::Blobs;
use archsweep_testkit::{Site, cases_dir, toolkits_dir};
use archsweep_toolchain::{Search, Toolchain};

use crate::gpu_site;

/// Each has a line of its own, which the sanitizer must name.
const KERNELS: &str = r#"#define KERNEL(name) __global__ void name(const unsigned* in, unsigned* out)
KERNEL(sound) { __shared__ unsigned s[64]; s[ME] = in[ME]; __syncthreads(); out[ME] = s[63 - ME]; }
KERNEL(over) { out[ME] = in[ME + 1]; }
KERNEL(askew) { out[ME] = *(const unsigned*)((const char*)in + 1 + in[ME] % 2); }
KERNEL(adds) { out[ME] += in[ME]; }
KERNEL(races) { __shared__ volatile unsigned s[64]; s[ME] = in[ME]; out[ME] = s[ME ^ 1]; }
KERNEL(strays) { __syncwarp(in[ME] < 9 ? 0xffff : 0xffffffff); out[ME] = 1; }
KERNEL(stale) { __shared__ volatile unsigned s[64]; if (in[ME] > 9) s[ME] = 0; out[ME] = s[ME]; }
"#;

struct Bench {
    toolchain: Toolchain,
    blobs: Blobs,
    runner: Runner,
}

impl Bench {
    async fn new(site: &Site) -> Self {
        let helper = site.binary();
        let search = Search::from_env(Path::new(""), helper.into());
        let search = Search { install_dir: toolkits_dir(), ..search };
        let blobs = Blobs::open(&site.path("blobs")).unwrap();
        println!("sanitizers: {:?}", search.sanitizers());
        let runner = worker::start(worker::gpu_program(helper, &search), &blobs).await;
        Self { toolchain: Toolchain::discover(&search), blobs, runner: runner.unwrap().remove(0) }
    }

    fn load(&self, suite: &Path, name: &str) -> Case {
        let bundle = archsweep_loader::load(suite, &<_>::default()).unwrap();
        for digest in bundle.suite.blobs() {
            let mut bytes = Vec::new();
            bundle.open(digest).unwrap().1.read_to_end(&mut bytes).unwrap();
            self.blobs.put(&bytes).unwrap();
        }
        bundle.suite.cases.iter().find(|it| it.name == name).unwrap().clone()
    }

    fn own(&self, site: &Site, name: &str) -> Case {
        site.write("k.cu", KERNELS);
        let suite = format!(
            "name = 's'\n[[kernel]]\nname = '{name}'\nsources = ['k.cu']\ngrid = [1]\nblock = [64]\n\
             args = [{{ name = 'in', type = 'u32', count = 64, fill = 2 }}, \
             {{ name = 'out', type = 'u32', count = 64, output = true }}]"
        );
        site.write("suite.toml", suite);
        self.load(&site.path("suite.toml"), name)
    }

    fn spec(
        &self,
        case: &Case,
        (release, compiler): (&str, Compiler),
        flags: &[&str],
    ) -> BuildSpec {
        let mut ids = self.toolchain.offers().into_iter().map(|it| it.id);
        let id = ids.find(|it| it.release.to_string() == release && it.compiler == compiler);
        BuildSpec {
            environment: None,
            limit_ms: None,
            sources: case.kernel().unwrap().sources.clone(),
            flags: flags.iter().map(|&it| it.to_owned()).collect(),
            compiler: Some(id.unwrap()),
            arch: Some(Arch::real(self.runner.device.class.compute_capability)),
            product: Product::Kernel(KernelNames {
                entry: case.kernel().unwrap().entry.clone(),
                symbols: Vec::new(),
            }),
        }
    }

    fn build(&self, spec: &BuildSpec) -> Arc<KernelArtifact> {
        let read = |digest| self.blobs.read(digest).map_err(io::Error::from);
        let built = self.toolchain.build(spec, &read, &|| false).unwrap();
        built.blobs.iter().for_each(|bytes| _ = self.blobs.put(bytes).unwrap());
        built.artifact.kernel().unwrap().clone()
    }

    async fn run(&mut self, case: &Case, spec: &BuildSpec, mode: Mode) -> Outcome {
        let (artifact, launch) = (self.build(spec), case.kernel().unwrap().launch.clone());
        let execution = Execution { artifact, launch, repeats: 2, mode: mode.clone() };
        assert!(self.runner.jobs.send(Job { id: 0, execution, cancel: <_>::default() }).is_ok());
        let outcome = self.runner.finished.recv().await.unwrap().outcome;
        let Outcome { status, reason, hazards, device_us, .. } = &outcome;
        println!("{} {mode:?}: {status} {reason:?} {hazards:?} in {device_us} us", case.name);
        outcome
    }
}

const PIP: (&str, Compiler) = ("12.4", Compiler::Nvrtc);
const NVCC: (&str, Compiler) = ("13.0", Compiler::Nvcc);

#[tokio::test]
#[ignore = "needs a GPU and compute-sanitizer"]
async fn each_tool_sees_its_hazard_and_none_in_a_sound_kernel() {
    let (site, _gpu) = gpu_site();
    let mut bench = Bench::new(&site).await;
    let faulty = [
        ("over", Sanitizer::Memcheck, Some((HazardKind::OutOfBounds, 3))),
        ("askew", Sanitizer::Memcheck, Some((HazardKind::Misaligned, 4))),
        ("adds", Sanitizer::Initcheck, Some((HazardKind::Uninitialised, 5))),
        ("races", Sanitizer::Racecheck, Some((HazardKind::Race, 6))),
        ("strays", Sanitizer::Synccheck, Some((HazardKind::StuckBarrier, 7))),
    ];
    let sound = Sanitizer::ALL.iter().map(|&tool| ("sound", tool, None));
    let mut wrong = Vec::new();
    for (name, tool, expected) in faulty.into_iter().chain(sound) {
        let case = bench.own(&site, name);
        let spec = bench.spec(&case, PIP, &["-DME=threadIdx.x", "-lineinfo"]);
        let outcome =
            bench.run(&case, &spec, Mode { sanitizer: Some(tool), ..<_>::default() }).await;
        let seen =
            outcome.hazards.iter().map(|it| (it.kind, it.line.as_ref().map(|it| it.to_string())));
        let is_right = seen.eq(expected.map(|(kind, line)| (kind, Some(format!("k.cu:{line}")))))
            && (expected.is_some() || outcome.status == Status::Ok);
        if !is_right {
            wrong.push((name, tool));
        }
    }
    assert_eq!(wrong, []);
}

#[tokio::test]
#[ignore = "needs a GPU"]
async fn patterns_follow_the_mode() {
    let (site, _gpu) = gpu_site();
    let mut bench = Bench::new(&site).await;
    let case = bench.own(&site, "stale");
    let spec = bench.spec(&case, PIP, &["-DME=threadIdx.x"]);
    let mut digests = async |first_pattern, fixed_shared| {
        let mode = Mode { first_pattern, fixed_shared, ..Mode::default() };
        let mut outcome = bench.run(&case, &spec, mode).await;
        assert!(outcome.device_us > 0);
        outcome.outputs.remove(0).digests
    };
    let (first, next) = (digests(0, None).await, digests(1, None).await);
    assert_eq!((first.len(), first[1]), (2, next[0]));
    assert_eq!(digests(0, Some(7)).await, [archsweep_model::Digest::of(&[7; 256])]);
}

#[tokio::test]
#[ignore = "needs a GPU"]
async fn a_miscompile_follows_the_back_end_and_modules_link_on_either() {
    let (site, _gpu) = gpu_site();
    let mut bench = Bench::new(&site).await;
    let mut agreements = Vec::new();
    for name in ["rot64_sub", "max3_neg", "lto_pair"] {
        let case = bench.load(&cases_dir().join("suite.toml"), name);
        let written = bench.build(&bench.spec(&case, NVCC, &[]));
        let modules =
            (0..).zip(written.ptx.clone()).map(|(index, it)| (format!("{index}.ptx"), it));
        let files = std::collections::BTreeMap::from_iter(modules);
        let units = files.keys().cloned().collect();
        let sources = Arc::new(Sources { files, workdir: String::new(), units });
        for (choice, flags) in [(NVCC, ""), (PIP, ""), (NVCC, "-Xptxas=-O0"), (PIP, "-Xptxas=-O0")]
        {
            let whole = bench.spec(&case, choice, &[flags]);
            let from_ptx = BuildSpec { sources: sources.clone(), ..whole.clone() };
            let whole = bench.run(&case, &whole, Mode::default()).await;
            let from_ptx = bench.run(&case, &from_ptx, Mode::default()).await;
            println!("{choice:?} {flags}: {:?} and {:?}", whole.outputs, from_ptx.outputs);
            agreements.push(whole.status == Status::Ok && whole.outputs == from_ptx.outputs);
        }
    }
    assert_eq!(agreements, [true; 12]);
}
