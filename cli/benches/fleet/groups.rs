//! One case whose every flag set gives a result of its own.

use archsweep_testkit::{Site, toolkit};

use crate::common::{binary, compare, timed};

const KERNEL: &str = "__global__ void own(unsigned* out) { out[threadIdx.x] = N + threadIdx.x; }\n";
const RUN: &str = "run suite.toml --reference 9.0 --compiler nvrtc";
const REPORTS: &str = "--html report.html --junit report.xml --markdown report.md";
const WAYS: [(&str, &str); 2] = [("with causes", ""), ("without causes", "--no-explain")];

pub fn flag_sets() {
    let release = std::env::var("BENCH_TOOLKIT").unwrap_or_else(|_| {
        toolkit("12.4");
        "12.4".to_owned()
    });
    let site = Site::with_gpus(&binary()).set("CUDA_VISIBLE_DEVICES", "");
    site.write("own.cu", KERNEL);
    let (tenth, whole) = (sweep(&site, &release, 60), sweep(&site, &release, 600));
    for (index, (how, _)) in WAYS.iter().enumerate() {
        let measure = format!("600 flag sets that all differ, {how}");
        compare(&measure, "ms", whole[index] * 1e3, "a tenth of them", tenth[index] * 1e3);
    }
}

/// The median seconds of three warm runs, with every report, in each way.
fn sweep(site: &Site, release: &str, sets: usize) -> [f64; 2] {
    let flags = String::from_iter((0..sets).map(|it| format!("set{it} = ['-DN={}']\n", it + 1)));
    site.write(
        "suite.toml",
        format!(
            "name = 'bench'\n[matrix.flags]\n{flags}[[kernel]]\nname = 'own'\nentry = 'own'\n\
             sources = ['own.cu']\ngrid = [1]\nblock = [32]\n\
             args = [{{ name = 'out', type = 'u32', count = 32, output = true }}]\n"
        ),
    );
    let run = |words: &str| {
        let command = format!("{RUN} --toolkit {release} {REPORTS} {words} --json report.json");
        let (seconds, ran) = timed(|| site.run(&command));
        let swept = site.read_report(ran).expect(1, "");
        let findings = swept.of_case("findings", "own");
        let groups = findings.iter().map(|it| it["groups"].as_array().unwrap().len());
        assert!(groups.sum::<usize>() >= sets, "{}", swept.ran.stdout);
        (seconds, swept.compiled())
    };
    run("");
    WAYS.map(|(_, words)| {
        let mut runs = [(); 3].map(|()| run(words));
        assert!(runs.iter().all(|it| it.1 == 0), "a timed run compiled");
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        runs[1].0
    })
}
