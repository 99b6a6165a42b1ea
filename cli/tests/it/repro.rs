//! Reproducers, built by real nvcc. A scripted driver takes the GPU's place under their scripts.

use std::{fs, process::Command};

use archsweep_loader::npy;
use archsweep_testkit::{Ran, Site, full_toolkit};

use crate::{scripted_fleet::ScriptedFleet, site, write_suite};

const COPY: &str = "#include \"../lib/box.h\"
template <typename T> __global__ void copy(Box<T> box, T* out) {
    out[threadIdx.x] = box.in[threadIdx.x] + (ARCH >= 800);
}
";

/// Its names would run commands, were they not kept as text.
const COPY_CASE: &str = r#"
[[kernel]]
name = "copy"
entry = "copy<float>"
sources = ["my src/it's.cu"]
grid = [1]
block = [4]
args = [
  { name = "box", fields = [
    { name = "tag\\", type = "u8", value = 7 },
    { name = "../in", type = "f32", count = 4, random = { seed = 1, min = 1.0, max = 2.0 } },
  ] },
  { name = "o\"; $(touch ran) ??/", type = "f32", count = 4, output = true, tolerance = { ulp = 2 } },
]
"#;

fn write_copy(site: &Site, source: &str) {
    site.write("my src/it's.cu", source);
    site.write(
        "lib/box.h",
        "#ifdef __CUDA_ARCH__\n#define ARCH __CUDA_ARCH__\n#else\n#define ARCH 0\n#endif\n\
         template <typename T> struct Box { char tag; const T* in; };\n",
    );
}

/// Runs `repro.sh` from elsewhere, with no archsweep. With no `script` there is no GPU either.
fn run_script(site: &Site, folder: &str, script: Option<&str>) -> Ran {
    let mut command = Command::new(site.path(folder).join("repro.sh"));
    command.env("NVCC", full_toolkit("13.0").join("bin/nvcc")).current_dir(site.path(""));
    command.env("CUDA_VISIBLE_DEVICES", "");
    if let Some(script) = script {
        if !site.path("driver").exists() {
            site.write("driver/driver.c", include_str!("scripted_driver.c"));
            let mut cc = Command::new("cc");
            cc.args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"]);
            assert!(cc.current_dir(site.path("driver")).status().unwrap().success());
        }
        command.env("LD_LIBRARY_PATH", site.path("driver")).env("SCRIPT", script);
    }
    command.output().unwrap().into()
}

fn text(site: &Site, path: &str) -> String {
    fs::read_to_string(site.path(path)).unwrap()
}

/// A site whose folder `out` reproduces a difference between two targets on one GPU.
fn two_targets() -> Site {
    let site = site();
    write_copy(&site, COPY);
    let matrix = "toolkits = ['12.4']\n[matrix.flags]\n\"it's $(touch ran)\" = ['-DA=1 2']";
    write_suite(&site, matrix, COPY_CASE);
    site.run("run suite.toml --reference 7.5,8.0").expect(1, "copy");
    site.run("repro latest copy out").expect(0, "a GPU of compute capability 8.0 or above");
    site
}

#[test]
fn mistakes_are_named_and_nothing_is_overwritten() {
    let site = two_targets();
    site.write("out/REPORT.md", "mine");
    site.run("repro latest copy out").expect(2, "out is not empty");
    assert_eq!(text(&site, "out/REPORT.md"), "mine");
    site.run("repro latest copy suite.toml").expect(2, "cannot use suite.toml as a folder");
    site.run("repro latest cpy new").expect(2, "Cases with findings: copy");
    site.run("repro latest copy new --finding 9").expect(2, "--finding takes 1 to 1");
    let site = site.set("PATH", "");
    site.run("repro latest copy new --reduce").expect(2, "apt install cvise");
    assert!(!site.path("new").exists());
}

mod tooled {
    use std::{
        io::{BufRead, BufReader},
        process::Stdio,
    };

    use super::*;

    #[test]
    #[ignore = "needs shellcheck; .ci/run installs it"]
    fn the_script_passes_shellcheck() {
        let site = two_targets();
        let checked = Command::new("shellcheck").arg(site.path("out/repro.sh")).output();
        Ran::from(checked.unwrap()).expect(0, "");
    }

    /// The one difference lies among helpers that all feed an output.
    fn padded_kernel() -> String {
        let helper = |n: usize| {
            format!(
                "// Stage {n} of the checksum.\n__device__ unsigned stage{n}(unsigned x) {{\n    \
                 unsigned y = x * {}u;\n    if (y & {n}u) {{\n        y ^= x >> 3;\n    }}\n    return y + {n}u;\n}}\n\n",
                2 * n + 3
            )
        };
        let calls: String = (1..=19).map(|n| format!("    sum = stage{n}(sum);\n")).collect();
        format!(
            "{}__global__ void halve(int n, const int* in, int* out, unsigned* sums) {{\n    \
             int i = blockIdx.x * blockDim.x + threadIdx.x;\n    if (i >= n) return;\n    \
             unsigned sum = in[i];\n{calls}    sums[i] = sum;\n\
             #if __CUDA_ARCH__ >= 800\n    out[i] = in[i] >> 1;\n#else\n    out[i] = in[i] / 2;\n#endif\n}}\n",
            (1..=19).map(helper).collect::<String>()
        )
    }

    #[test]
    #[ignore = "needs C-Vise; .ci/run installs it"]
    fn a_padded_kernel_is_reduced_with_its_difference_kept() {
        archsweep_testkit::toolkit("12.4");
        let site = Site::new(crate::BINARY);
        assert!(padded_kernel().lines().count() >= 200);
        site.write("halve.cu", padded_kernel());
        let case =
            "[[kernel]]\nname = 'halve'\nsources = ['halve.cu']\ngrid = [4]\nblock = [64]\nargs = [
            { name = 'n', type = 'i32', value = 256 },
            { name = 'in', type = 'i32', count = 256, random = { seed = 1, min = -99, max = 99 } },
            { name = 'out', type = 'i32', count = 256, output = true },
            { name = 'sums', type = 'u32', count = 256, output = true }]";
        write_suite(&site, "toolkits = ['12.4']", case);
        site.run("run suite.toml --reference 7.5,8.0").expect(1, "halve");
        // Stopping at a stage, and not at a time, gives a busy machine the same result.
        let mut command = site.command("repro latest halve out --reduce");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
            println!("{line}");
            if line.contains("removing expressions") {
                let interrupt = format!("kill -INT {}", child.id());
                assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
            }
        }
        let ran = Ran::from(child.wait_with_output().unwrap());
        ran.expect(0, "1 thread and").expect(0, "stopped early");
        let reduced = text(&site, "out/src/halve.cu");
        println!("{}{reduced}", ran.stdout);
        assert!(reduced.lines().count() < 30 && !reduced.contains("stage"), "{reduced}");
        assert_eq!(site.processes(), [""; 0]);
        let stored = std::fs::read_dir(site.path("home/runs")).unwrap();
        assert_eq!(stored.count(), 1, "trials are no history");

        // An ordinary run of the reduced source must still differ, and show nothing else.
        let header = text(&site, "out/case.h");
        let input = if header.contains("FROM_FILE") {
            "file = 'out/inputs/1-in.npy'"
        } else {
            "count = 1, fill = 0"
        };
        let case = format!(
            "[[kernel]]\nname = 'halve'\nsources = ['out/src/halve.cu']\ngrid = [1]\nblock = [1]\nargs = [
            {{ name = 'n', type = 'i32', value = 1 }}, {{ name = 'in', type = 'i32', {input} }},
            {{ name = 'out', type = 'i32', count = 1, output = true }},
            {{ name = 'sums', type = 'u32', count = 1, fill = 0 }}]"
        );
        write_suite(&site, "toolkits = ['12.4']", &case);
        let swept = site.sweep("run suite.toml --reference 7.5,8.0").expect(1, "halve");
        assert_eq!(swept.statuses("halve"), "ok");
        assert_eq!(swept.words("findings", "halve", "symptom"), "differs");
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn the_script_tells_a_difference_from_none_and_from_trouble() {
        let site = two_targets();
        let shown = run_script(&site, "out", Some("3 ulp"));
        shown.expect(1, "o\"; $(touch ran) ??/: 1 of 4 elements differ");
        shown.expect(1, "REPRODUCED: copy<float> gives two different outputs");
        run_script(&site, "out", Some("2 ulp")).expect(0, "NOT REPRODUCED");
        run_script(&site, "out", Some("fault")).expect(2, "COULD NOT TELL");
        assert!(!site.path("out/ran").exists() && !site.path("ran").exists());

        let floats = |folder: &str| {
            let file =
                fs::read_dir(site.path("out").join(folder)).unwrap().next().unwrap().unwrap();
            let (_, raw) = npy::read(&file.path()).unwrap();
            Vec::from_iter(raw.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)))
        };
        let mut outputs = [floats("actual"), floats("expected")];
        outputs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(
            outputs,
            [floats("inputs"), floats("inputs").iter().map(|it| it + 1.0).collect()]
        );
        let report = text(&site, "out/REPORT.md");
        assert!(report.contains("4 of 4 elements differ beyond the tolerance"), "{report}");
        assert!(report.contains("not known to be the right one"), "{report}");
        assert!(text(&site, "out/VERSIONS.txt").contains("nvrtc 12.4"));
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_fleets_finding_is_held_against_the_other_gpus_recorded_output() {
        let fleet = ScriptedFleet::start("7.5 8.0", |capability| Some(capability.major));
        write_copy(&fleet.site, COPY);
        fleet.sweep("toolkits = ['12.4']\ntargets = ['compute_75']", COPY_CASE).expect(1, "copy");
        let site = &fleet.site;
        let mut elsewhere = site.command("repro latest copy out");
        elsewhere.env("ARCHSWEEP_HOME", site.path("laptop")).env("ARCHSWEEP_TOKEN", site.token());
        Ran::from(elsewhere.output().unwrap()).expect(0, "a GPU like the recorded one (Scripted");
        run_script(site, "out", Some("")).expect(1, "actual against expected/");
        run_script(site, "out", None).expect(2, "no GPU can be used");
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn an_overrun_and_a_build_failure_are_reproduced_as_such() {
        let site = site();
        write_copy(
            &site,
            &COPY.replace("out[threadIdx.x] =", "out[threadIdx.x + (ARCH >= 800)] ="),
        );
        site.write("broken.cu", "__global__ void fill(int* out) { out[0] = missing; }\n");
        write_suite(
            &site,
            "toolkits = ['12.4']",
            &(crate::case("broken", "broken.cu") + COPY_CASE),
        );
        site.run("run suite.toml --reference 8.0").expect(1, "broken");
        site.run("repro latest broken broken").expect(0, "no GPU");
        run_script(&site, "broken", None).expect(1, "\"missing\" is undefined");
        site.run("repro latest copy out").expect(0, "");
        run_script(&site, "out", Some("overrun")).expect(1, "4 bytes were written outside");
    }
}
