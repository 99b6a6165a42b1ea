//! Small cells, cold and warm, beside shell loops and the bare driver.

use archsweep_testkit::Site;

use crate::common::{binary, compare, cores, shell, sweep_seconds, timed};

const CELLS: usize = 10_000;
/// The slower ways are sampled.
const SAMPLE: usize = 200;
const COMPILED_SAMPLE: usize = 32;

/// A site with the kernel, and the option that chooses the toolkit of the `PATH`'s nvcc.
pub fn site() -> (Site, String) {
    let site = Site::with_gpus(&binary());
    site.write("mix.cu", include_str!("mix.cu"));
    let version = shell(&site, "nvcc --version");
    let release = version.split("release ").nth(1).and_then(|it| it.split(',').next()).unwrap();
    (site, format!("--toolkit {release}"))
}

/// Each case is one cell with code and an output of its own, so that none stands in for another.
fn write_suite(site: &Site, cells: usize) {
    let case = |salt| {
        format!(
            "[[kernel]]\nname = 'mix{salt}'\nentry = 'mix'\nsources = ['mix.cu']\n\
             options = ['-DSALT={salt}']\ngrid = [16]\nblock = [256]\n\
             args = [{{ name = 'out', type = 'u32', count = 4096, output = true }}]\n"
        )
    };
    site.write(
        "suite.toml",
        format!("name = 'bench'\n{}", String::from_iter((0..cells).map(case))),
    );
}

fn build_bare(site: &Site) {
    site.write("bare.cpp", include_str!("bare.cpp"));
    shell(site, "nvcc -O2 -cudart none bare.cpp -lcuda -o bare");
}

/// Runs `step` for so many cells, with one of the compiled programs' numbers in place of `N`.
fn loop_rate(site: &Site, cells: usize, parallel: usize, step: &str) -> f64 {
    let numbers = (0..cells).map(|cell| format!("{}\n", cell % COMPILED_SAMPLE));
    site.write("numbers", String::from_iter(numbers));
    let script = format!("xargs -P {parallel} -I N sh -c '{step}' <numbers");
    cells as f64 / timed(|| shell(site, &script)).0
}

pub fn rates() {
    let (site, toolkit) = site();
    print!("{}", site.run("fleet").stdout);
    let rate = |compiler: &str, cells: usize, builds: usize| {
        write_suite(&site, cells);
        let words = format!("suite.toml {toolkit} --compiler {compiler}");
        cells as f64 / sweep_seconds(&site, &words, cells, builds)
    };

    site.write("cell.cu", include_str!("cell.cu"));
    let build_and_run = "nvcc -arch=native -DSALT=N cell.cu -o cell-N && ./cell-N >out-N";
    let cold_loop = loop_rate(&site, COMPILED_SAMPLE, cores(), build_and_run);
    for (compiler, cells) in [("nvrtc", CELLS), ("nvcc", SAMPLE)] {
        let (measure, ours) = (format!("cold, {compiler}"), rate(compiler, cells, cells));
        compare(&measure, "cells/s", ours, "nvcc and a process per cell", cold_loop);
    }

    let warm = rate("nvrtc", CELLS, 0);
    build_bare(&site);
    shell(&site, "nvcc -arch=native -DSALT=0 -cubin mix.cu -o mix.cubin");
    let bare: f64 = shell(&site, &format!("./bare mix.cubin {CELLS}")).parse().unwrap();
    compare("warm", "cells/s", warm, "the bare launch loop", CELLS as f64 / bare);

    let run = "./cell-N >out-N";
    let pilots = [4, 8, cores()].map(|parallel| (loop_rate(&site, 16, parallel, run), parallel));
    let (_, best) = pilots.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let baseline = format!("a prebuilt process per cell, {best} at a time");
    compare("warm", "cells/s", warm, &baseline, loop_rate(&site, SAMPLE, best, run));
}

pub fn start() {
    let (site, toolkit) = site();
    write_suite(&site, 1);
    build_bare(&site);
    let words = format!("suite.toml {toolkit}");
    sweep_seconds(&site, &words, 1, 1);
    let median = |measure: &dyn Fn() -> f64| {
        let mut seconds = [(); 5].map(|()| measure());
        seconds.sort_by(f64::total_cmp);
        seconds[2] * 1e3
    };
    let ours = median(&|| sweep_seconds(&site, &words, 1, 0));
    let bare = median(&|| timed(|| shell(&site, "./bare")).0);
    compare("one kernel, warm", "ms", ours, "cuInit and a context", bare);
}
