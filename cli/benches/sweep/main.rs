//! The benchmarks that need a GPU, with nvcc on the `PATH`. See docs/performance.md.

mod arrays;
mod cells;
#[path = "../common/mod.rs"]
mod common;
mod inside;

fn main() {
    common::run_rows(&[
        ("digest", arrays::digest),
        ("large", arrays::large),
        ("start", cells::start),
        ("rates", cells::rates),
        ("launches", inside::launches),
        ("memory", inside::memory),
        ("application", inside::application),
    ]);
}
