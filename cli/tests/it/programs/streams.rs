//! What a program prints is searched and filtered as it comes, however much it is.

use super::{expect_cells, script, site, sweep};

/// 17 MB, in lines of a thousand bytes.
const NOISE: &str = "head -c 17000000 /dev/zero | tr '\\0' x | fold -w 999; echo";

#[test]
fn only_what_is_compared_counts_towards_the_limit() {
    let site = site();
    site.write("right.txt", "sum 17\n");
    let output = |keys| format!("outputs = [{{ name = 'o', expected = 'right.txt', {keys} }}]");
    let printed = format!("{NOISE}; echo sum 17");
    let cases = [
        script(
            "errors",
            &format!("({NOISE}; echo PASS) >&2; echo sum 17"),
            &(output("") + "\nmust_match = '^PASS$'").replace(",  }", " }"),
        ),
        script("ignored", &printed, &output("ignore = '^x'")),
        script(
            "extracted",
            &format!("({printed}) >log"),
            &output("file = 'log', extract = 'sum .*'"),
        ),
        script("compared", &printed, ""),
        script("endless", "yes", ""),
    ];
    let swept = sweep(&site, "repeats = 1", &cases).expect(3, "");
    for case in ["errors", "ignored", "extracted"] {
        expect_cells(&swept, case, "ok", "");
    }
    for case in ["compared", "endless"] {
        expect_cells(&swept, case, "not_run", "more than 16 MiB of text to compare");
    }
}

#[test]
fn a_forbidden_line_is_found_in_the_midst_of_a_flood() {
    let run = format!("({NOISE}; echo diverged; {NOISE}) >&2; echo 1");
    let case = script("flood", &run, "must_not_match = '^diverged$'");
    let swept = sweep(&site(), "repeats = 1", &[case]).expect(1, "");
    expect_cells(&swept, "flood", "fault", "it printed `diverged`");
}
