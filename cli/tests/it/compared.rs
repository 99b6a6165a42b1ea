//! A run passes only if it compared something, on values that say something.

use archsweep_testkit::Site;

use crate::{site, write_suite};

const ONE: &str = "run suite.toml --reference 9.0 --compiler nvrtc --toolkit 12.4";
const TWO: &str = "run suite.toml --reference 7.5,9.0 --compiler nvrtc --toolkit 12.4";

/// A kernel with one output of eight floats, which has these further keys.
fn kernel(site: &Site, matrix: &str, body: &str, keys: &str) {
    site.write("k.cu", format!("__global__ void k(float* out) {{ int i = threadIdx.x; {body} }}"));
    let case = format!(
        "[[kernel]]\nname = 'k'\nsources = ['k.cu']\ngrid = [1]\nblock = [8]\n\
         args = [{{ name = 'out', type = 'f32', count = 8, output = true{keys} }}]\n"
    );
    write_suite(site, matrix, &case);
}

fn script(site: &Site, run: &str, more: &str) {
    write_suite(site, "", &format!("[[program]]\nname = 'p'\ngpu = false\nrun = {run:?}\n{more}"));
}

#[test]
fn one_build_under_several_names_is_compared_with_nothing() {
    let site = site();
    for matrix in [
        "flags = { a = [], b = ['-O2'] }",
        "flags = { a = ['-fmad=false'], b = ['--fmad=false'] }",
        "targets = ['native', 'sm_90', 'compute_90']",
        "flags = { a = [], b = ['-Xptxas', '-O0'], c = ['-O3'] }",
    ] {
        kernel(&site, matrix, "out[i] = i;", "");
        site.run(ONE).expect(3, "one build under several names");
    }
    site.run(TWO).expect(0, "CONSISTENT");
    // That two builds give equal code is a result.
    kernel(&site, "flags = { a = [], b = ['-fmad=false'] }", "out[i] = i;", "");
    site.run(ONE).expect(0, "CONSISTENT");
    kernel(&site, "", "out[i] = i;", "");
    site.run(&format!("{ONE} --toolkit 13.0")).expect(0, "CONSISTENT");
}

#[test]
fn a_named_toolkit_must_build_something() {
    let (site, both) = (site(), format!("{TWO} --toolkit 13.0"));
    kernel(&site, "exclude = [{ toolkit = '13.0' }]", "out[i] = i;", "");
    site.run(&both).expect(3, "toolkit 13.0 built nothing: `exclude` leaves it no cell");
    let excluding = std::fs::read_to_string(site.path("suite.toml")).unwrap();
    let other = crate::case("fill", "fill.cu") + "matrix = { exclude = [] }\n";
    site.write("suite.toml", excluding + &other);
    site.run(&both).expect(0, "toolkit 13.0 built nothing");

    script(&site, "echo 7", "");
    site.run(&both).expect(3, "toolkit 12.4 built nothing: the case is already built");
    site.run("run suite.toml --reference 7.5,9.0").expect(0, "CONSISTENT");
}

#[test]
fn a_baseline_judges_an_edit_and_not_another_launch() {
    let (site, gated) = (site(), format!("{TWO} --baseline b.toml"));
    kernel(&site, "", "out[i] = i + (__CUDA_ARCH__ > 800);", "");
    site.run(TWO).expect(1, "differs by compute capability");
    site.run("baseline save latest b.toml").expect(0, "");
    kernel(&site, "", "/* tidied */ out[i] = (__CUDA_ARCH__ > 800) + i;", "");
    site.run(&gated).expect(0, "(1 known)").expect(0, "Edited");
    kernel(&site, "", "out[i] = 2 * i;", "");
    site.run(&gated).expect(1, "the case's sources or build were edited");
    site.run("baseline save latest b.toml").expect(0, "");

    kernel(&site, "", "out[i] = 2 * i;", ", fill = 1");
    site.run(&gated).expect(3, "launch or inputs changed");
    site.run("baseline save latest b.toml").expect(0, "");
    site.run(&gated).expect(0, "CONSISTENT");
}

#[test]
fn what_a_baseline_covers_stays_covered_until_it_is_saved_without() {
    let (site, gated) = (site(), format!("{TWO} --baseline b.toml"));
    let (a, b) = (crate::case("a", "fill.cu"), crate::case("b", "fill.cu"));
    let flags = "flags = { plain = [], debug = ['-G'] }";
    write_suite(&site, flags, &format!("{a}{b}"));
    site.run(TWO).expect(0, "");
    site.run("baseline save latest b.toml").expect(0, "cases: 2, cells: 8");
    site.run(&format!("{gated} --case a")).expect(0, "CONSISTENT");
    site.run("baseline save latest b.toml").expect(0, "cases: 2, cells: 8");
    site.run(&format!("{ONE} --baseline b.toml --case a")).expect(3, "covers reference 7.5");

    write_suite(&site, flags, &format!("{a}{}", b.replace("grid", "gird")));
    site.run(&gated).expect(2, "gird");
    site.run("baseline save latest b.toml").expect(0, "cases: 2, cells: 8");
    write_suite(&site, "", &format!("{a}{b}"));
    site.run(&gated).expect(3, "with flags `-G`, and this run does not");
    write_suite(&site, flags, &a);
    site.run(&gated).expect(3, "no longer in the suite");
    site.run("baseline save latest b.toml").expect(0, "no longer covers all that it did of b");
    site.run(&gated).expect(0, "CONSISTENT");

    let text = std::fs::read_to_string(site.path("b.toml")).unwrap();
    site.write("theirs.toml", text.replace("suite = \"test\"", "suite = \"theirs\""));
    site.run("baseline save latest theirs.toml").expect(2, "a baseline of the suite \"theirs\"");
}

#[test]
fn values_that_say_nothing_are_no_result() {
    let site = site();
    let nans = "out[i] = i > 2 ? __int_as_float(0x7fc00000) : i;";
    for (body, keys, status, said) in [
        (nans, "", 3, "`out` is mostly NaN"),
        (nans, ", allow_nan = true", 0, "CONSISTENT"),
        ("out[i] = i > 3 ? __int_as_float(0x7fc00000) : i;", "", 0, "CONSISTENT"),
        ("if (i > 9) out[0] = 1;", ", fill = 2", 3, "what it was before the launch"),
        ("out[i] *= 1;", ", random = { seed = 3 }", 3, "what it was before the launch"),
        ("if (i == 7) out[i] = 9;", ", random = { seed = 3 }", 0, "CONSISTENT"),
        ("out[i] = i;", ", tolerance = { abs = 1e9 }", 3, "any result would meet"),
        ("out[i] = i * 1e9f;", ", tolerance = { abs = 1e4 }", 0, "CONSISTENT"),
    ] {
        kernel(&site, "", body, keys);
        site.run(TWO).expect(status, said);
    }
    let hosts = "run suite.toml --reference 7.5,9.0";
    script(&site, "echo mass 2.5; echo energy = -nan", "");
    site.run(hosts).expect(3, "has NaN as its result, in \"energy = -nan\"");
    script(&site, "echo energy = -nan", "outputs = [{ name = 'stdout', allow_nan = true }]");
    site.run(hosts).expect(0, "CONSISTENT");
    script(&site, "echo no NaN found; echo energy = 2.5", "");
    site.run(hosts).expect(0, "CONSISTENT");
}
