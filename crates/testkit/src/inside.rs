//! What a report must say of `testdata/programs/inside`, on a GPU and over the scripted driver.

use std::fs;

use crate::{Ran, Site, Swept, programs_dir};

pub const TWO_ROUNDINGS: &str = "--flags default= --flags exact=-fmad=false";

impl Site {
    /// Runs `check` in the folder `app`. `words` are split at spaces.
    pub fn check(&self, build: Option<&str>, words: &str) -> Swept {
        let _ = fs::remove_file(self.path("report.json"));
        let mut command = self.command("check --json ../report.json");
        command.args(build.iter().flat_map(|it| ["--build", it])).args(words.split_whitespace());
        self.read_report(command.current_dir(self.path("app")).output().unwrap().into())
    }
}

impl Swept {
    /// Such as `pick: differs by miscompile, relax: same`, in the order of their first launches.
    pub fn kernels(&self, case: &str) -> String {
        let kernels = self.of_case("programs", case)[0]["kernels"].as_array().unwrap().iter();
        let tell = |it: &serde_json::Value| {
            let cause = it["cause"].as_str().map(|it| format!(" by {it}")).unwrap_or_default();
            format!("{}: {}{cause}", it["name"].as_str().unwrap(), it["verdict"].as_str().unwrap())
        };
        Vec::from_iter(kernels.map(tell)).join(", ")
    }

    /// The case has this one finding, at a line whose comment names its cause.
    #[track_caller]
    pub fn expect_inside(&self, case: &str, kernel: &str, cause: &str) {
        let [finding] = self.of_case("findings", case)[..] else { panic!("{}", self.ran.stdout) };
        assert_eq!([&finding["kernel"], &finding["cause"]], [kernel, cause], "{}", self.ran.stdout);
        let (file, line) = (finding["line"]["file"].as_str(), finding["line"]["line"].as_u64());
        let source = fs::read_to_string(programs_dir().join("inside").join(file.unwrap())).unwrap();
        let text = source.lines().nth(line.unwrap() as usize - 1).unwrap();
        assert!(text.ends_with(&format!("// {cause}")), "{text}");
    }
}

/// A suite with a case for each of these modes, under two flag sets. Each has these other keys.
pub fn suite(build: &str, modes: &[(&str, &str, &str)]) -> String {
    let case = |(name, run, keys): &(&str, &str, &str)| {
        format!(
            "[[program]]\nname = '{name}'\ndir = 'app'\nbuild = '{build}'\nrun = '{run}'\n{keys}\n"
        )
    };
    let matrix =
        "[matrix]\ntoolkits = ['13.0']\nflags = { default = [], exact = ['-fmad=false'] }\n";
    format!("{matrix}{}", String::from_iter(modes.iter().map(case)))
}

pub const MODES: [(&str, &str, &str); 6] = [
    ("race", "./app race", ""),
    ("overrun", "./app overrun", ""),
    ("graph", "./app graph", ""),
    ("time", "./app time", ""),
    ("print", "./app print", ""),
    ("streams", "./app streams", ""),
];

/// For a run of `MODES`.
pub fn expect_modes(swept: &Swept) {
    swept.ran.expect(1, "4 findings");
    swept.expect_inside("race", "mirror", "race");
    swept.expect_inside("overrun", "shift", "out_of_bounds");
    assert_eq!([swept.causes("print"), swept.causes("streams")], ["contraction", "race"]);
    swept.ran.expect(1, "other results in `relax`, from launch 1 on");
    let relax = "relax: rounding by contraction";
    assert_eq!(swept.kernels("time"), relax);
    // Only a GPU has float atomics arrive in another order.
    let graph = swept.kernels("graph").replace("rounding by nondeterministic", "same");
    assert_eq!(graph, format!("{relax}, thin: same, total: same"));
}

/// Checks `testdata/programs/units`, which lies in the folder `app`. `repro` runs `repro/repro.sh`.
pub fn expect_units(site: &Site, build: &str, repro: &dyn Fn() -> Ran) {
    let wanted = [
        ("textures", "fetch: same, paint: same, filter: differs by miscompile"),
        ("clusters", "neighbours: differs by miscompile"),
        ("cooperative", "together: differs by miscompile"),
    ];
    let runs = wanted.map(|it| format!("./app {}", it.0));
    let cases = Vec::from_iter(wanted.iter().zip(&runs).map(|(it, run)| (it.0, &**run, "")));
    site.write("suite.toml", suite(build, &cases).replace("'-fmad=false'", "'-Xptxas=-O0'"));
    let swept = site.sweep("run suite.toml").expect(1, "3 findings");
    let run = swept.report["run"]["id"].as_str().unwrap();
    for (case, kernels) in wanted {
        assert_eq!(swept.kernels(case), kernels, "{}", swept.ran.stdout);
        site.run(&format!("repro {run} {case} repro")).expect(0, "");
        repro().expect(1, "REPRODUCED");
        fs::remove_dir_all(site.path("repro")).unwrap();
        site.run(&format!("extract {run} {case} {case}")).expect(0, "");
        site.run(&format!("run {case}/suite.toml --reference 9.0")).expect(0, "no finding");
    }
}

/// Checks `testdata/programs/dies`, which lies in the folder `app`. `repro` runs `repro/repro.sh`.
pub fn expect_deaths(site: &Site, build: &str, repro: &dyn Fn() -> Ran) {
    let cases = [
        ("wild", "./app wild", ""),
        ("pick", "./app pick", ""),
        ("insist", "./app insist", ""),
        ("halo", "./app halo", ""),
        ("apart", "./app pick insist", ""),
        ("follow", "./app pick follow", ""),
        ("tagged", "./app tagged", ""),
    ];
    let flags = "{ plain = ['-Xptxas=-O0'], shipped = [] }";
    let suite = suite(build, &cases).replace("{ default = [], exact = ['-fmad=false'] }", flags);
    site.write("suite.toml", suite);
    let swept = site.sweep("run suite.toml").expect(1, "At app.cu:12");
    let told = |case| {
        let tell = |it: &&serde_json::Value| {
            let word = |key: &str| it[key].as_str().unwrap_or("-").to_owned();
            ["kernel", "symptom", "cause"].map(word).join(" ")
        };
        let mut all = Vec::from_iter(swept.of_case("findings", case).iter().map(tell));
        all.sort();
        all.join(", ")
    };
    let wanted = [
        "wild fails out_of_bounds, wild fails out_of_bounds",
        "pick fails miscompile, pick fails miscompile",
        "insist fails unknown, insist fails unknown",
        "halo fails unknown, halo fails unknown, halo hazard out_of_bounds",
        "- fails unknown, insist fails unknown, pick fails miscompile",
        "follow fails out_of_bounds, pick differs miscompile",
        "tagged fails out_of_bounds",
    ];
    assert_eq!(cases.map(|it| told(it.0)), wanted, "{}", swept.ran.stdout);
    swept.ran.expect(1, "it dies in launch 12, of `wild`").expect(1, "kernel `wild`, launch 12");
    assert!(swept.kernels("follow").contains("follow: not_compared"), "{}", swept.ran.stdout);
    let run = swept.report["run"]["id"].as_str().unwrap();
    site.run(&format!("repro {run} wild repro")).expect(0, "");
    repro().expect(1, "REPRODUCED");
    site.run(&format!("extract {run} insist launches")).expect(0, "");
    site.run("run launches/suite.toml --reference 9.0 --case insist@6").expect(1, "trap");
}

/// Checks `testdata/programs/unnamed`, which lies in the folder `app`. Gives the verdict on the kernel
/// that calls `malloc` in the command `heap`.
pub fn expect_unnamed(site: &Site, build: &str, heap: &str) -> String {
    let cases = [
        ("tagged", "./app tagged", ""),
        ("linked", "./app linked", ""),
        ("overrun", "./app overrun", ""),
        ("heap", heap, ""),
    ];
    site.write("suite.toml", suite(build, &cases));
    let swept = site.sweep("run suite.toml").expect(1, "a pointer with a tag");
    let kernels = ["tagged", "linked", "overrun"].map(|it| swept.kernels(it));
    assert_eq!(
        kernels,
        ["tagged: not_compared", "linked: not_compared", "shifted: differs by out_of_bounds"],
        "{}",
        swept.ran.stdout
    );
    swept.kernels("heap")
}

/// Checks `./app stray`, which is built. `repro` runs `repro/repro.sh`.
pub fn expect_stray(site: &Site, repro: &dyn Fn() -> Ran) {
    let swept = site.check(None, "-- ./app stray").expect(1, "1024 bytes written past the end");
    assert_eq!(swept.kernels("app"), "stray: differs by out_of_bounds");
    site.run("repro latest app repro").expect(0, "");
    repro().expect(1, "bytes were written outside arg1");
}
