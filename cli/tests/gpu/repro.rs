//! Reproducers show their problems on a real GPU with nvcc alone.

use std::{fs, process::Command};

use archsweep_testkit::{Ran, Site, full_toolkit};

use crate::{arguments::launch_of_kinds, gpu_site};

const KERNELS: &str = r#"
#include <cuda_fp16.h>
struct Params { unsigned char tag; const int* in; uint3 size; double scale; };
__device__ int helper(int);
namespace {
__constant__ int weights[4];
template <typename T>
__global__ void kinds(Params p, __half h, bool flag, const void* nothing, T* out) {
  extern __shared__ int tile[];
  tile[15000] = p.tag + p.in[3] + p.size.z + p.scale + __half2float(h) + (flag && !nothing) + weights[2];
  __syncthreads();
  out[0] = helper(tile[15000]) == 2 * 22 ? SIDE : 0;
}
}
"#;

const TROUBLE: &str = r#"
__global__ void stale(int* out) { volatile __shared__ int s[64]; s[0] = 1; out[threadIdx.x] = s[threadIdx.x + 8]; }
__global__ void overrun(int* out) { out[threadIdx.x] = out[threadIdx.x + 1] = 1; }
__global__ void gaps(int* out) { out[0] = 1; }
__global__ void traps(int* out) { __trap(); }
__global__ void spins(volatile int* out) { while (out[0] != 12345); }
"#;

const KINDS: &str = r#"
sources = ["helper.cu", "kinds.cu"]
entry = "kinds<int>"
shared_bytes = 60032
"#;

const ROTATE: &str = r#"
name = "rotate"
[matrix]
toolkits = ["13.0"]
flags = { default = [], plain = ["-Xptxas=-O0"] }
[[kernel]]
name = "rot64_sub"
sources = ["cases/rot64_sub.cu"]
grid = [4]
block = [256]
args = [
  { name = "n", type = "i32", value = 1024 },
  { name = "a", type = "u64", file = "cases/inputs/wide_a.npy" },
  { name = "b", type = "u64", file = "cases/inputs/wide_b.npy" },
  { name = "out", type = "u64", count = 1024, output = true },
]
"#;

/// Runs a folder's script where no archsweep can be found.
fn run_script(site: &Site, folder: &str, variables: &[(&str, &str)]) -> Ran {
    let found = Command::new("sh").args(["-c", "command -v nvcc"]).output().unwrap().stdout;
    let nvcc = match String::from_utf8(found).unwrap().trim() {
        "" => full_toolkit("13.0").join("bin/nvcc"),
        path => path.into(),
    };
    let mut script = Command::new(site.path(folder).join("repro.sh"));
    script.env("PATH", "/usr/bin:/bin").env("NVCC", nvcc).envs(variables.iter().copied());
    let ran = Ran::from(script.output().unwrap());
    println!("---- {folder}: {:?}\n{}{}", ran.code, ran.stdout, ran.stderr);
    ran
}

fn rotate(site: &Site, options: &str) {
    site.copy_cases();
    site.write("suite.toml", ROTATE);
    site.run("run suite.toml --compiler nvrtc").expect(1, "rot64_sub");
    let ran = site.run(&format!("repro latest rot64_sub out {options}"));
    println!("{}{}", ran.stderr, ran.expect(0, "Wrote").stdout);
    println!("{}", fs::read_to_string(site.path("out/REPORT.md")).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn a_miscompile_shows_and_goes_away_with_the_optimiser() {
    let (site, _gpu) = gpu_site();
    rotate(&site, "");
    let mended = run_script(&site, "out", &[("NVCC_APPEND_FLAGS", "-Xptxas=-O0")]);
    run_script(&site, "out", &[]).expect(1, "out: 1024 of 1024 elements differ");
    mended.expect(0, "NOT REPRODUCED");
}

#[test]
#[ignore = "needs a GPU and C-Vise"]
fn a_miscompile_is_reduced() {
    let (site, _gpu) = gpu_site();
    rotate(&site, "--reduce --timeout 12s");
    run_script(&site, "out", &[]).expect(1, "out: 1 of 1 elements differ");
    let report = fs::read_to_string(site.path("out/REPORT.md")).unwrap();
    assert!(report.contains("which is wrong") && !report.contains("Nothing is wrong"));
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_argument_build_and_trouble_shows() {
    let (site, _gpu) = gpu_site();
    site.write("kinds.cu", KERNELS);
    site.write("helper.cu", "__device__ int helper(int x) { return 2 * x; }");
    site.write("trouble.cu", TROUBLE);
    let mut suite = "name = 'all'\n[matrix]\ntoolkits = ['13.0']\n".to_owned();
    let (launch, mut wanted) = (launch_of_kinds("weights", 1), Vec::new());
    for (name, target, flag) in [
        ("linked", "native", "-rdc=true"),
        ("jit", "compute_80", "-Xptxas=-O1"),
        ("lto", "native", "-dlto"),
        ("lto_jit", "compute_80", "-dlto"),
    ] {
        suite += &format!(
            "[[kernel]]\nname = '{name}'\noptions = ['{flag}']{KINDS}{launch}[kernel.matrix]\n\
             targets = ['{target}']\nflags = {{ one = ['-DSIDE=1'], two = ['-DSIDE=2'] }}\n"
        );
        wanted.push((name, "out: 1 of 1 elements differ"));
    }
    for (name, text) in [
        ("stale", "repeats of one launch disagree"),
        ("overrun", "bytes were written outside out"),
        ("gaps", "3 elements were never written"),
        ("traps", "the kernel failed"),
        ("spins", "did not end in time"),
    ] {
        suite += &format!(
            "[[kernel]]\nname = '{name}'\nsources = ['trouble.cu']\ngrid = [1]\nblock = [4]\n\
             timeout = '1s'\nargs = [{{ name = 'out', type = 'i32', count = 4, output = true }}]\n"
        );
        wanted.push((name, text));
    }
    site.write("suite.toml", suite);
    println!("{}", site.run("run suite.toml --no-explain").expect(1, "").stdout);
    let shows = |name: &str, text: &str| {
        let written = site.run(&format!("repro latest {name} {name}"));
        println!("{}", written.stderr);
        written.code == Some(0) && {
            let ran = run_script(&site, name, &[]);
            ran.code == Some(1) && ran.stdout.contains(text)
        }
    };
    // The spinning kernel comes last and alone, since it would hold up the others.
    let (spins, others) = wanted.split_last().unwrap();
    let mut shown: Vec<_> = std::thread::scope(|scope| {
        let runs = others.iter().map(|it| scope.spawn(move || (it.0, shows(it.0, it.1))));
        Vec::from_iter(runs).into_iter().map(|it| it.join().unwrap()).collect()
    });
    shown.push((spins.0, shows(spins.0, spins.1)));
    assert!(shown.iter().all(|it| it.1), "{shown:?}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_launch_at_fixed_addresses_runs_and_is_reproduced() {
    let (site, _gpu) = gpu_site();
    archsweep_testkit::regions::chase(&site, "");

    let suite = std::fs::read_to_string(site.path("suite.toml")).unwrap();
    site.write("suite.toml", suite.replace("flags = { ", "flags = { other = [\"-DSIDE=1\"], "));
    site.run("run suite.toml").expect(1, "`both` differs by flags");
    site.run("repro latest chase out").expect(0, "");
    run_script(&site, "out", &[]).expect(1, "both: 2 of 6 elements differ");
}
