//! A suite or a baseline is read in ten times its size, or refused. The cap is the test.

use archsweep_testkit::{Ran, Site};

use super::run_within;
use crate::{BINARY, FILL, case, write_suite};

/// Ten times this is just what any file may take.
const FILE_BYTES: usize = 6_700_000;
/// What the binary needs with no file, with its threads' stacks.
const OWN_BYTES: u64 = 20 << 20;
const HEAD: &str = "format = 1\nsuite = 'other'\n";
const CASE: &str =
    "fingerprint = '611140fdce02891ec884ccad72cec5e59d5f340120fd874c4be045a760be9cad'\n";

/// Reads both files. If it can, it stops at the baseline's being of another suite.
fn read(name: &str, text: &str) -> Ran {
    let site = Site::new(BINARY);
    site.write("fill.cu", FILL);
    write_suite(&site, "", &case("fill", "fill.cu"));
    site.write("baseline.toml", format!("{HEAD}[case]"));
    site.write(name, text);
    let cap = OWN_BYTES + 10 * text.len().max(FILE_BYTES) as u64;
    run_within(&site, "run suite.toml --reference 8.0 --baseline baseline.toml", cap)
}

fn repeated(item: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for index in 0.. {
        text += &item(index);
        if text.len() >= FILE_BYTES {
            break;
        }
    }
    text
}

fn cell(index: usize) -> String {
    format!(
        "  {{ at = {{ kind = 'gpu', compute_capability = '9.0', device = 'NVIDIA H100', target = \
         'native', flags = ['-DN={index}'], toolkit = '12.4', driver = '580.65' }}, compiler = \
         'nvrtc 12.4.127', status = 'ok', outputs = {{ out = ['{index:064x}'] }} }},\n"
    )
}

#[test]
fn a_large_baseline_is_read() {
    let cases = repeated(|it| {
        // One case has half of the cells.
        let cells = String::from_iter((0..if it == 0 { 12_000 } else { 2 }).map(cell));
        format!("[case.'c{it}']\n{CASE}cells = [\n{cells}]\n")
    });
    read("baseline.toml", &format!("{HEAD}{cases}")).expect(2, "a baseline of the suite \"other\"");
}

/// With the shortest names, and one entry in each of its maps, a cell takes the most for its size.
#[test]
fn the_densest_baseline_that_can_be_saved_is_read() {
    let cell = format!(
        "{{ at = {{ kind = 'gpu', compute_capability = '7.5', device = 'Tesla T4', target = 'native', \
         environment = 'e', driver = '580.65' }}, status = 'ok', outputs = {{ o = ['{0:064x}'] }}, \
         layouts = {{ o = ['u8[2]'] }}, kernels = {{ k = '{0:016x}' }}, libraries = {{ cufft = '11' }} }}",
        1
    );
    let cases = repeated(|it| format!("\n[case.'{it}']\n{CASE}cells = [\n  {cell},\n]\n"));
    read("baseline.toml", &format!("{HEAD}{cases}")).expect(2, "a baseline of the suite \"other\"");
}

#[test]
fn a_large_suite_is_read() {
    let cases = repeated(|it| {
        case(&format!("c{it}"), "fill.cu").replace("= 4,", &format!("= {},", it + 4))
    });
    read("suite.toml", &cases).expect(2, "a baseline of the suite \"other\"");
}

#[test]
fn a_file_that_would_take_more_is_refused() {
    let times = |piece: &str| piece.repeat(FILE_BYTES / piece.len() / 4);
    let sets = String::from_iter((0..2000).map(|it| format!("s{it} = ['-DN={it}']\n")));
    let own_matrices = (1..1000).map(|it| format!("[[kernel]]\nmatrix.repeats = {it}\n"));
    let flagged = cell(0).replace("'-DN=0'", &times("'a',"));
    for (name, text) in [
        ("baseline.toml", format!("{HEAD}[case.a]\n{CASE}cells = [{}]", times("0,"))),
        ("baseline.toml", format!("{HEAD}[case.a]\n{CASE}cells = [{flagged}{flagged}]")),
        ("baseline.toml", format!("{HEAD}a = [{}]", times("{a.b.c=1},"))),
        ("suite.toml", format!("[[kernel]]\nargs = [{{ value = [{}] }}]", times("1,"))),
        ("suite.toml", format!("[[kernel]]\ngrid = [{}]", times("[[0]],"))),
        ("suite.toml", format!("[matrix.flags]\n{sets}{}", String::from_iter(own_matrices))),
    ] {
        let said = format!(
            "MiB of memory or more, and the limit for a file of {} bytes is 64 MiB; ",
            text.len()
        );
        read(name, &text).expect(2, &said).expect(2, &format!("{name}:"));
    }
}

#[test]
fn a_bracket_left_open_in_a_large_file_is_named_as_that() {
    let cases = repeated(|it| case(&format!("c{it}"), "fill.cu"));
    let text = cases.replacen("grid = [1]", "grid = [1", 1);
    read("suite.toml", &text).expect(2, "suite.toml:6: this is not valid TOML");
}

/// Compiled for each use, it would take far longer than the cap allows.
#[test]
fn a_regular_expression_is_compiled_once() {
    let program =
        |it| format!("[[program]]\nname = 'p{it}'\nrun = 'true'\nmust_match = ['\\w{{100}}']\n");
    read("suite.toml", &String::from_iter((0..5000).map(program)))
        .expect(2, "a baseline of the suite \"other\"");
}
