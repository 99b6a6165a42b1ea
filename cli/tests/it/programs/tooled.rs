//! Programs that real compilers build.

use std::process::Command;

use archsweep_testkit::{Site, full_toolkit, hidden_toolkit};

use super::{RUN, expect_cells, sweep};

const KERNEL: &str = "__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }\n";
const TOOLKIT: &str = "toolkits = ['13.0']\nrepeats = 1\n";
const OTHER_GCC: &str =
    "[[host_compiler]]\nname = 'gcc-14'\nprogram = 'x86_64-conda-linux-gnu-g++'\n";

fn site() -> Site {
    full_toolkit("13.0");
    let site = super::site();
    site.write("agent.toml", OTHER_GCC);
    let settings = site.path("agent.toml");
    site.set("ARCHSWEEP_AGENT_CONFIG", settings)
}

fn built(name: &str, build: &str, more: &str) -> String {
    format!(
        "[[program]]\nname = '{name}'\ndir = '{name}'\nbuild = {build:?}\nrun = './app'\n{more}\n"
    )
}

/// A Make project whose one rule runs this compiler.
fn made(site: &Site, name: &str, compiler: &str, more: &str) -> String {
    site.write(&format!("{name}/app.cu"), KERNEL);
    site.write(&format!("{name}/Makefile"), format!("app: app.cu\n\t{compiler} app.cu -o app\n"));
    built(name, "make", more)
}

#[test]
#[ignore = "needs make and a second GCC; .ci/run installs them"]
fn a_host_compiler_and_its_flags_are_axes() {
    let site = site();
    let main = |body: &str| format!("#include <stdio.h>\nint main(int n, char**) {{ {body} }}\n");
    site.write("sum/app.cpp", main(r#"double big = n * 1e16; printf("%g\n", (big + 1) - big);"#));
    site.write("version/app.cpp", main(r#"printf("GCC %d\n", __GNUC__);"#));
    site.write("fixed/app.cpp", main("puts(TEXT);"));
    let (nvcc, cpu) = ("nvcc -cudart none -nodlink app.cpp -o app", "gpu = false\n");
    let flags = "matrix.flags = { plain = ['-O2'], fast = ['-O2', '-Xcompiler=-ffast-math'] }";
    let cases = [
        built("sum", nvcc, &format!("{cpu}{flags}")),
        built("version", "$CXX app.cpp -o app", cpu),
        built(
            "fixed",
            "g++ -DTEXT='\"a\"' app.cpp -o app",
            &format!("{cpu}matrix.flags = {{ a = [], b = ['-O3'] }}"),
        ),
    ];
    let swept = sweep(&site, &format!("{TOOLKIT}host_compilers = ['g++', 'gcc-14']"), &cases);
    swept.ran.expect(1, ": GCC 14");
    assert_eq!(
        [swept.statuses("sum"), swept.axes("sum"), swept.causes("sum")],
        ["ok", "flags", "fast_math"]
    );
    assert_eq!([swept.axes("version"), swept.causes("version")], ["host_compiler", "unknown"]);
    assert_eq!(swept.words("cells", "version", "host_compiler"), "g++ gcc-14");
    expect_cells(&swept, "fixed", "not_run ok", "not gcc-14; have it use $CXX");
    expect_cells(&swept, "fixed", "not_run ok", "the flag set did not reach the build");
    assert_eq!(site.sweep(RUN).compiled(), 0);
}

#[test]
#[ignore = "needs nvcc; .ci/run installs what it takes"]
fn a_toolkit_that_a_build_never_calls_was_not_tested() {
    let site = site();
    site.write("app/app.cpp", "#include <stdio.h>\nint main() { puts(\"sum 3\"); }\n");
    let case = built("app", "g++ app.cpp -o app", "gpu = false");
    sweep(&site, TOOLKIT, &[case]).expect(3, "never called its nvcc");
}

#[test]
#[ignore = "needs make; .ci/run installs it"]
fn what_a_makefile_really_built_is_checked() {
    let site = site();
    let other = hidden_toolkit("12.9").join("bin/nvcc").display().to_string();
    let stale = made(&site, "stale", "nvcc", "").replace("\"make\"", "'true'");
    let mut nvcc = Command::new(full_toolkit("13.0").join("bin/nvcc"));
    nvcc.args(["-arch=sm_90", "app.cu", "-o", "app"]).current_dir(site.path("stale"));
    assert!(nvcc.status().unwrap().success());
    site.write("broken/app.cpp", "int main() { return missing; }\n");
    let cases = [
        made(
            &site,
            "plain",
            "nvcc -arch=sm_75 -lineinfo",
            "matrix.targets = ['native', 'compute_80']",
        ),
        made(&site, "debug", "nvcc -G", "matrix.targets = ['native', 'compute_80']"),
        made(&site, "other", &other, ""),
        made(&site, "deaf", &format!("NVCC_APPEND_FLAGS= {other} -arch=sm_90"), ""),
        made(
            &site,
            "shadowed",
            "nvcc -gencode arch=compute_90,code=sm_90",
            "matrix.targets = ['compute_80']",
        ),
        stale,
        built("broken", "g++ app.cpp", ""),
        built("broken", "sleep 600 & sleep 600", "build_timeout = '1s'")
            .replacen("broken", "slow", 1),
    ];
    let swept = sweep(&site, TOOLKIT, &cases).expect(1, "debug: has a stray -G");
    expect_cells(&swept, "plain", "not_run", "needs a GPU");
    let code = |cell: usize| swept.of_case("cells", "plain")[cell]["program"]["code"][0].clone();
    assert_eq!(
        [0, 1].map(|it| code(it)["targets"].to_string()),
        [r#"["sm_90","compute_90"]"#, r#"["compute_80"]"#]
    );
    assert!(code(0)["kernels"]["k(int*)"]["registers"].as_u64() > Some(0));
    assert_eq!([swept.causes("debug"), swept.causes("plain")], ["resources", ""]);
    assert!(swept.of_case("cells", "debug").iter().all(|it| it["device_debug"] == true));
    expect_cells(&swept, "other", "not_run", "the build used nvcc 12.9.");
    expect_cells(&swept, "deaf", "not_run", "the build used nvcc 12.9, not 13.0");
    expect_cells(&swept, "shadowed", "not_run", "also made app for sm_90");
    expect_cells(&swept, "stale", "not_run", "did not make app anew");
    expect_cells(&swept, "broken", "build_failed", "was not declared");
    swept.ran.expect(1, "the build did not end within 1s");
}

#[test]
#[ignore = "needs CMake; .ci/run installs it"]
fn a_cmake_project_is_shipped_to_an_agent_with_no_toolkit() {
    let site = site();
    site.write("app/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=/elsewhere\n");
    site.write(
        "app/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(app CXX)\nfind_package(CUDAToolkit REQUIRED)\n\
         add_library(part SHARED part.cpp)\ntarget_link_libraries(part CUDA::cudart)\n\
         add_executable(app app.cpp)\ntarget_link_libraries(app part)\n",
    );
    let part = "#include <cuda_runtime_api.h>\nint part() { int v; cudaRuntimeGetVersion(&v); return v; }\n";
    site.write("app/part.cpp", part);
    site.write(
        "app/app.cpp",
        "#include <stdio.h>\nint part();\nint main() { printf(\"%d\\n\", part()); }\n",
    );
    let (build, keys) = ("cmake . && make", "gpu = false\nmust_match = '^13000$'\noutputs = []");
    let foreign = built("app", build, keys)
        .replacen("'app'", "'foreign'", 1)
        .replace("'./app'", "'cp .archsweep-libraries/* .; LD_PRELOAD=./libcudart.so.13 ./app'");
    crate::write_suite(&site, TOOLKIT, &(built("app", build, keys) + &foreign));
    let (_coordinator, url) = site.coordinator("");
    let _builder = site.agent("builder", &url, "", "");
    let bare = super::site().set("ARCHSWEEP_TOOLKITS", site.path("none"));
    bare.write("home/token", site.token());
    let _runner = bare.agent("runner", &url, "--reference 9.0", "");

    let swept = site.sweep(&format!("{RUN} --coordinator {url}")).expect(3, "");
    expect_cells(&swept, "app", "ok", "");
    let libraries = &swept.of_case("cells", "app")[0]["program"]["libraries"];
    assert_eq!(libraries.to_string(), r#"["./.archsweep-libraries/libcudart.so.13"]"#);
    expect_cells(&swept, "foreign", "not_run", "libcudart.so.13, which is not toolkit 13.0's");
}

#[test]
#[ignore = "needs Lmod, make and a second GCC; .ci/run installs them"]
fn modules_give_a_program_its_toolkit_and_host_compiler() {
    let site = crate::with_lmod(site());
    let bin = full_toolkit("13.0").join("bin");
    site.write(
        "modules/cuda/13.lua",
        format!("prepend_path('PATH', {bin:?})\nsetenv('FROM_CUDA', '1')"),
    );
    site.write("modules/gcc/14.lua", "setenv('FROM_GCC', '1')");
    let toolkit = "[[toolkit]]\nlabel = 'site'\nsetup = 'module load cuda/13'\n";
    site.write("agent.toml", format!("{toolkit}{OTHER_GCC}setup = 'module load gcc/14'\n"));
    // Either compiler's build fails unless it has just the modules that belong to it.
    let check = "test $$FROM_CUDA && test $$(echo $$CXX | grep -c conda-linux) = $${FROM_GCC:-0}";
    let case = made(&site, "app", &format!("{check} && nvcc"), "");
    let matrix = "toolkits = ['13.0@site']\nhost_compilers = ['g++', 'gcc-14']\n\
                  targets = ['native', 'compute_80']";
    let swept = sweep(&site, matrix, &[case]).expect(3, "needs a GPU");
    let cells = swept.of_case("cells", "app");
    let mut built = Vec::from_iter(cells.iter().map(|it| {
        let target = &it["program"]["code"][0]["targets"][0];
        format!("{} {} {target}", it["toolkit"], it["host_compiler"]).replace('"', "")
    }));
    built.sort();
    let wanted = ["g++ compute_80", "g++ sm_90", "gcc-14 compute_80", "gcc-14 sm_90"];
    assert_eq!(built, wanted.map(|it| format!("13.0@site {it}")));
}

#[test]
#[ignore = "needs micromamba and g++; .ci/run has them"]
fn a_waiver_measures_numbers_in_text_and_never_words() {
    let site = site();
    let case = built("job", "sh build.sh", "gpu = false").replace("./app", "cat text");
    let waiver = "[[waiver]]\ncase = 'job'\ncause = 'other_source'\nwithin = { rel = 1e-3 }\n\
                  reason = 'small'\nuntil = 2999-01-01";
    let matrix = "repeats = 1\nflags = { a = [], b = ['-DB'] }";
    crate::write_suite(&site, matrix, &(case + waiver));
    for (other, exit) in [("E 1.0000001", 0), ("E 1.1", 1), ("F 1.0000001", 1)] {
        let text =
            format!("case $ARCHSWEEP_FLAGS in *-DB*) echo {other};; *) echo E 1.0000000;; esac");
        site.write("job/build.sh", text + " > text");
        site.run(RUN).expect(exit, "job");
    }
}
