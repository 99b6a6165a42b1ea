//! Timings are left out of what programs print, and nothing else is.

use archsweep_testkit::Site;

use super::{RUN, script, site};
use crate::write_suite;

const TWO_HOSTS: &str = "run suite.toml --reference 7.5,9.0";
/// Sets `us` to how long a short sleep took, which no two runs agree on for long.
const TIMED: &str = "t=$(date +%s%N); sleep 0.01; us=$(( ($(date +%s%N) - t) / 1000 ))";

fn timed(name: &str, prints: &str, more: &str) -> String {
    script(name, &format!("{TIMED}; {prints}"), more)
}

#[test]
fn timings_are_listed_and_results_beside_them_are_compared() {
    let site = site();
    site.write("right.txt", "kernel time:       7 us\nsum 1.5\n");
    let expected = "outputs = [{ name = 'stdout', expected = 'right.txt', tolerance.rel = 1e-3 }]";
    let table = |sum| format!("printf 'kernel time: %7d us\\nsum {sum}\\n' $us");
    let cases = [
        timed("plain", "date; echo took $us us, sum 17", ""),
        timed(
            "file",
            "echo elapsed $us >log; echo PASS >>log",
            "outputs = [{ name = 'log', file = 'log' }]",
        ),
        timed("right", &table("1.5001"), expected),
        timed("wrong", &table("1.6"), expected),
        timed("varies", "echo took $us us, sum $$", ""),
        timed("ignores", "echo took $us$$ us", "outputs = [{ name = 'stdout', ignore = '^#' }]"),
    ];
    write_suite(&site, "", &cases.concat());
    let swept = site.sweep(TWO_HOSTS).expect(1, "took <timing>, sum 17");
    let symptoms = ["plain", "file", "right", "wrong", "varies", "ignores"];
    let symptoms = symptoms.map(|case| swept.words("findings", case, "symptom"));
    assert_eq!(symptoms, ["", "", "", "unexpected", "varies", "varies"]);
    assert_eq!(swept.words("notes", "plain", "kind"), "timings");
    assert_eq!(swept.causes("varies"), "unknown");
    assert_eq!(swept.of_case("cells", "plain")[0]["program"]["timings"][0]["count"], 2);
}

#[test]
fn what_only_an_empty_cache_brings_is_compared_and_is_no_variation() {
    let site = site();
    let at_first = |text| format!("mkdir $CUDA_CACHE_PATH/code 2>&- && {text} || true");
    let once = format!("mkdir {} 2>&- && echo mismatch", site.path("once").display());
    let cases = [
        timed("log", &format!("{}; echo sum 17", at_first("echo compiled, took $us us")), ""),
        script(
            "build",
            &format!(
                "say='echo up to date'; {}; $say; echo sum 17",
                at_first("say= && echo cc $CUDA_CACHE_PATH && echo ld")
            ),
            "",
        ),
        timed(
            "profile",
            &format!(
                "order=cat; {}; \
                 printf '%s time %d.1%% %d us %d us %d us 1\\n' add $us $us $us $us mul $us $us $us $us | $order; echo end",
                at_first("echo cc && order=tac")
            ),
            "",
        ),
        script("short", &format!("echo start; {}", at_first("echo sum 17")), ""),
        script(
            "lost",
            &format!("{}; [ $KEEPS ] || [ $cold ] && echo price 17; echo done", at_first("cold=1")),
            "matrix.environments = { old.env.KEEPS = '1', new = {} }",
        ),
        script("other", &format!("n=17; {}; echo sum $n", at_first("n=18")), ""),
        script("chance", &format!("{}; echo sum 17", at_first(&once)), ""),
        script(
            "tuned",
            &format!("{}; echo done", at_first("echo tile $SUM")),
            "matrix.environments = { old.env.SUM = '17', new.env.SUM = '99' }",
        ),
    ];
    write_suite(&site, "", &cases.concat());
    let swept = site.sweep(&format!("{TWO_HOSTS} --no-explain"));
    let symptoms = ["log", "build", "profile", "short", "lost", "other", "chance", "tuned"]
        .map(|case| swept.words("findings", case, "symptom"));
    assert_eq!(
        symptoms,
        ["", "", "", "varies", "differs", "varies", "varies", "differs"],
        "{}",
        swept.ran.stdout
    );
}

#[test]
fn memory_in_use_is_no_result_where_it_varies() {
    let site = site();
    let cases = [
        script("passes", "echo free memory: $$ bytes; echo PASS", ""),
        script("bare", "echo free memory: $$ bytes", ""),
        script("packs", "echo packed into $$ bytes; echo PASS", ""),
    ];
    write_suite(&site, "", &cases.concat());
    let swept = site.sweep(TWO_HOSTS).expect(1, "amounts of memory in `stdout` were not compared");
    let symptoms = ["passes", "bare", "packs"].map(|it| swept.words("findings", it, "symptom"));
    assert_eq!(symptoms, ["", "", "varies"]);
    site.run(&format!("{TWO_HOSTS} --case passes")).expect(0, "free memory: <memory-use> bytes");
    site.run(&format!("{TWO_HOSTS} --case bare")).expect(3, "nothing but timings");
}

#[test]
fn one_repeat_and_a_coarse_timer_are_enough() {
    let site = site();
    // `timeout` gives its child a process group of its own.
    let coarse = "timeout 60 sh -c 'sleep 0.3; sleep 0.3; sleep 0.3'";
    let coarse = format!(
        "t=$(date +%s%N); {coarse}; echo took $(( ($(date +%s%N) - t) / 2000000000 * 2 )) s; echo PASS"
    );
    write_suite(
        &site,
        "repeats = 1",
        &(script("coarse", &coarse, "") + &timed("fine", "echo $us us: PASS", "")),
    );
    let swept = site.sweep(TWO_HOSTS).expect(0, "took <timing>");
    assert_eq!(swept.words("notes", "fine", "kind"), "timings");
}

#[test]
fn a_program_that_prints_only_timings_has_compared_nothing() {
    let site = site();
    let prints = "echo Benchmark of 1024 elements; echo Average kernel time: $us us";
    write_suite(&site, "", &timed("bare", prints, ""));
    let swept = site.sweep(TWO_HOSTS).expect(3, "nothing but timings");
    assert_eq!(swept.report["gaps"][0]["kind"], "nothing_to_compare");
    site.run("baseline save latest known.toml");
    site.run(&format!("{TWO_HOSTS} --baseline known.toml")).expect(3, "nothing but timings");

    let both = "outputs = [{ name = 'stdout' }, { name = 'sum', file = 'sum' }]";
    let cases = timed("passes", &format!("{prints}; echo PASS"), "")
        + &timed("writes", &format!("{prints}; echo 1.5 >sum"), both);
    write_suite(&site, "", &cases);
    site.run(TWO_HOSTS).expect(0, "");
}

/// Prints the file `text`, in which `US` stands for a timing.
fn site_that_prints() -> Site {
    let site = site();
    write_suite(&site, "repeats = 2", &timed("job", "sed \"s/US/$us$$/\" \"$TEXT\"", ""));
    let text = site.path("text");
    site.set("TEXT", text)
}

#[test]
fn a_baseline_holds_results_and_simulated_times_but_no_timings() {
    let site = site_that_prints();
    let against = |text: &str| {
        site.write("text", text);
        site.run(&format!("{RUN} --baseline known.toml"))
    };
    site.write("text", "step 10 time 0.250 took US us\nsetup 0.000 ms\n");
    site.run(RUN);
    site.run("baseline save latest known.toml").expect(0, "");
    against("step 10 time 0.250 took US us\nsetup 0.000 ms\n")
        .expect(0, "nothing that was compared changed");
    against("step 10 time 0.250 took 0.000 us\nsetup US ms\n")
        .expect(0, "nothing that was compared changed");
    against("step 10 time 0.260 took US us\nsetup 0.000 ms\n").expect(1, "0.26");
    against("step 10 time <timing> took US us\nsetup 0.000 ms\n").expect(1, "");
}

#[test]
fn a_stored_baseline_whose_texts_have_their_timings_still_judges() {
    let site = site();
    site.copy(&crate::fixtures("timings"), "");
    let sum = site.path("sum");
    let site = site.set("SUM", sum);
    let against = |sum: &str| {
        site.write("sum", sum);
        site.run(&format!("{RUN} --baseline baseline-1.toml"))
    };
    against("17").expect(0, "");
    against("18").expect(1, "18");
}

#[test]
fn runs_that_are_reported_as_one_leave_out_the_same_figures() {
    let site = site_that_prints();
    let run = |text: &str, capability: &str| {
        site.write("text", text);
        let swept = site.sweep(&format!("run suite.toml --reference {capability}"));
        swept.report["run"]["id"].as_str().unwrap().to_owned()
    };
    let first = run("took US us, sum 17\n", "7.5");
    let (same, other) = (run("took   0 us, sum 17\n", "8.0"), run("took 0 us, sum 18\n", "9.0"));
    site.run(&format!("report {first} {same}")).expect(0, "");
    site.run(&format!("report {first} {same} {other}")).expect(1, "sum 18");
}
