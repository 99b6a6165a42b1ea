//! A tolerance that a report offers is pasted where it says, and the run then passes.

use std::fs;

use archsweep_testkit::{Site, Swept, full_toolkit, inside::TWO_ROUNDINGS, judging, programs_dir};

/// The scripted driver runs a cubin by the PTX that a program has beside it.
const BUILD: &str = "nvcc -cudart none -nodlink -DBALLAST=64 app.cu runtime.cpp -o app -ldl \
                     && cp app $(mktemp -p $SCRIPTED_PROGRAMS)";

/// The step that offers one, in the first finding of this case, and its text to paste.
fn offer<'a>(swept: &'a Swept, case: &str) -> (&'a str, &'a str) {
    let steps = swept.of_case("findings", case)[0]["steps"].as_array().unwrap().iter();
    let mut steps = steps.filter_map(|it| it["text"].as_str().zip(it["paste"].as_str()));
    steps.find(|it| it.1.contains("tolerance")).unwrap_or_else(|| panic!("{}", swept.ran.stdout))
}

fn replace_once(site: &Site, file: &str, old: &str, new: &str) {
    site.write(file, fs::read_to_string(site.path(file)).unwrap().replacen(old, new, 1));
}

#[test]
fn that_of_a_kernel() {
    let site = crate::site();
    site.copy(&judging::folder(), "");
    let run = "run lines.toml --reference 9.0";
    let swept = site.sweep(run).expect(1, "add this to the keys of `out`: tolerance = { ulp = ");
    for case in ["fused", "fast"] {
        let keys = format!("output = true, {} }}", offer(&swept, case).1);
        replace_once(&site, "lines.toml", "output = true }", &keys);
    }
    site.run(run).expect(0, "no finding");
}

#[test]
#[ignore = "needs nvcc"]
fn those_of_a_program_and_of_its_kernels() {
    full_toolkit("13.0");
    let site = crate::scripted_site();
    site.copy(&programs_dir().join("inside"), "app");
    site.write("app/runtime.cpp", include_str!("../inside/runtime.cpp"));
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} --save ../saved.toml -- ./app print");
    let swept = site.check(Some(BUILD), &words).expect(1, "contraction");
    let (text, outputs) = offer(&swept, "app");
    assert!(text.contains("`check --save FILE`") && outputs.starts_with("outputs = "), "{text}");
    let strict = "tolerance = { ulp = 0 }";
    let keys = format!("[[program]]\n{outputs}\nkernels = {{ {strict} }}");
    replace_once(&site, "saved.toml", "[[program]]", &keys);

    // What it prints is settled, and only the kernel is left.
    let swept = site.sweep("run saved.toml").expect(1, "1 finding").expect(1, "kernel `relax`");
    let (text, tolerance) = offer(&swept, "app");
    assert!(text.contains("replace the tolerance of the program's `kernels`"), "{text}");
    replace_once(&site, "saved.toml", strict, tolerance);
    site.run("run saved.toml").expect(0, "no finding");
}
