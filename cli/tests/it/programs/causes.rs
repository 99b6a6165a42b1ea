//! A program's cause explains its difference, or is unknown.

use archsweep_testkit::{Site, full_toolkit};

use super::{site, sweep};

const MATRIX: &str = "toolkits = ['13.0']\nrepeats = 1";
const NVCC: &str = "nvcc -cudart none -nodlink app.cpp -o app";

/// A host program with this `main`, under these two flag sets.
fn case(site: &Site, name: &str, main: &str, (build, flags): (&str, &str)) -> String {
    let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>";
    site.write(&format!("{name}/app.cpp"), format!("{headers}\nint main() {{\n{main}\n}}\n"));
    format!(
        "[[program]]\nname = '{name}'\ndir = '{name}'\nbuild = {build:?}\nrun = './app'\n\
         gpu = false\nmatrix.flags = {{ plain = [], other = ['{flags}'] }}\n"
    )
}

#[test]
fn a_flag_is_blamed_only_for_what_it_does() {
    full_toolkit("13.0");
    let site = site();
    let tested = |name| format!("#ifdef {name}\nputs(\"one\");\n#else\nputs(\"two\");\n#endif");
    let fast = (NVCC, "--use_fast_math");
    let stamped = format!("{NVCC} -DSEED=$$");
    let timed = format!("case $ARCHSWEEP_FLAGS in *fast*) t=2;; *) t=3;; esac; {NVCC} -DT=$t");
    let cases = [
        case(&site, "flag", &tested("WIDE"), (NVCC, "-DWIDE")),
        case(&site, "macro", &tested("__FAST_MATH__"), (NVCC, "-Xcompiler=-ffast-math")),
        case(&site, "seeded", r#"srand(getpid()); printf("%.9f\n", 1 + rand() * 1e-15);"#, fast),
        case(&site, "stamped", r#"printf("%.9f\n", 1 + SEED * 1e-9);"#, (&stamped, fast.1)),
        case(&site, "timed", r#"printf("kernel time 0.00%d ms\nPASS\n", T);"#, (&timed, fast.1)),
    ];
    let swept = sweep(&site, MATRIX, &cases).expect(1, "seems to take a new random seed");
    let causes = ["flag", "macro", "seeded", "stamped", "timed"].map(|it| swept.causes(it));
    assert_eq!(causes, ["other_source", "other_source", "unknown", "unknown", "unknown"]);
}

#[test]
fn the_name_of_the_architecture_in_the_sources_is_no_cause() {
    full_toolkit("13.0");
    let site = site();
    let main = "#if __CUDA_ARCH__ >= 800\nputs(\"never\");\n#endif\nprintf(\"%d\\n\", N);";
    let build = format!("{NVCC} -DN=$ARCHSWEEP_CC");
    let case = case(&site, "host", main, (&build, "")).replace(", other = ['']", "");
    let matrix = format!("{MATRIX}\ntargets = ['compute_75', 'compute_80']");
    let swept = sweep(&site, &matrix, &[case]).expect(1, "both with one value for __CUDA_ARCH__");
    assert_eq!(swept.causes("host"), "unknown");
}
