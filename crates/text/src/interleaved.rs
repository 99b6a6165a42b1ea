//! Lines that say which thread or process printed them. How those take turns is no result.

use std::sync::LazyLock;

use regex::Regex;

static PRINTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:thread|process|rank|worker)(?:[ _]?id)?[ :=#\[]{1,3}(\d{1,9})\b")
        .expect("a valid pattern")
});

/// `text` with each stretch of such lines sorted: those of each thread together, and in their own
/// order. None passes another kind of line, since the step under which it stands may be a result.
pub fn by_thread(text: &str) -> String {
    let mut printer = None;
    let mut lines = Vec::from_iter(text.lines().map(|line| {
        // A blank line belongs to whoever printed the one before.
        if !line.trim().is_empty() {
            printer = PRINTER.captures(line).and_then(|it| it[1].parse::<u32>().ok());
        }
        (printer, line)
    }));
    for stretch in lines.chunk_by_mut(|a, b| a.0.is_some() == b.0.is_some()) {
        stretch.sort_by_key(|it| it.0);
    }
    lines.iter().flat_map(|it| [it.1, "\n"]).collect()
}

#[test]
fn threads_may_take_turns_but_each_keeps_its_order_and_its_values() {
    let first = by_thread("start\nThread=1: 5\n\nThread=0: 7\nThread=0: done\nend\n");
    assert_eq!(first, "start\nThread=0: 7\nThread=0: done\nThread=1: 5\n\nend\n");
    assert_eq!(first, by_thread("start\nThread=0: 7\nThread=1: 5\n\nThread=0: done\nend\n"));
    for other in [
        "start\nThread=1: 5\n\nThread=0: done\nThread=0: 7\nend\n",
        "start\nThread=1: 7\n\nThread=0: 5\nThread=0: done\nend\n",
        "end\nThread=1: 5\n\nThread=0: 7\nThread=0: done\nstart\n",
    ] {
        assert_ne!(first, by_thread(other));
    }
    assert_eq!(by_thread("threads 2\nthreads 1\n"), "threads 2\nthreads 1\n");
}

#[test]
fn a_line_stays_under_its_step() {
    for [a, b] in [
        [
            "step 1\nbest: rank 3\nstep 2\nbest: rank 1\n",
            "step 1\nbest: rank 1\nstep 2\nbest: rank 3\n",
        ],
        ["step 1\nrank 0 has converged\nstep 2\n", "step 1\nstep 2\nrank 0 has converged\n"],
    ] {
        assert_ne!(by_thread(a), by_thread(b));
    }
}
