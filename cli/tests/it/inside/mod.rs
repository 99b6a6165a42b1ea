//! Inside programs: `check`, `extract`, and the recorder.

mod tooled;

use archsweep_testkit::Site;

use crate::BINARY;

#[test]
fn mistakes_on_the_line_of_check_are_named() {
    let site = Site::new(BINARY);
    for (words, said) in [
        ("check", "<COMMAND>"),
        ("check --flags a=-G -- ./app", "--build"),
        ("check --toolkit 13.0 -- ./app", "--toolkit needs --build"),
        ("check --build make --flags -fmad=false -- ./app", "'mine=-fmad=false'"),
        ("check --build make --flags a= --flags a=-G -- ./app", "names `a` twice"),
    ] {
        site.run(words).expect(2, said);
    }
}
