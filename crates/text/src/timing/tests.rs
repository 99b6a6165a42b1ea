//! In these texts `{a¦b}` is what one run prints, and what the next does.

use proptest::prelude::*;

use super::*;

/// 2027-03-01 14:22:33 UTC, a Monday.
const NOW: u64 = 1_803_910_953;

fn runs(pattern: &str) -> Vec<String> {
    let count = pattern.split('{').map(|it| it.split('}').next().unwrap().split('¦').count());
    let of_run = |run: usize| {
        let parts = pattern.split(['{', '}']).enumerate();
        let parts = parts
            .map(|(at, it)| if at % 2 == 0 { it } else { it.split('¦').cycle().nth(run).unwrap() });
        parts.chain(["\n"]).collect()
    };
    (0..count.max().unwrap().max(2)).map(of_run).collect()
}

fn marked(texts: &[String]) -> Vec<String> {
    let mut evidence = Evidence::default();
    texts.iter().for_each(|it| evidence.add(it, &(NOW..=NOW + 2)));
    texts.iter().map(|it| evidence.marks().apply(it.clone())).collect()
}

fn agree(pattern: &str) -> bool {
    let texts = marked(&runs(pattern));
    texts.iter().all(|it| *it == texts[0])
}

#[test]
fn a_share_is_of_time_only_if_its_heading_names_nothing_else() {
    for (heading, is_time) in
        [("Self GPU %", true), ("GPU wrong %", false), ("GPU/CPU match %", false)]
    {
        assert_eq!(
            agree(&format!("N,{heading},time ms\n8,{{1.5¦2.5}},{{3.1¦4.2}}")),
            is_time,
            "{heading}"
        );
    }
}

#[test]
fn times_and_rates_that_move_are_left_out() {
    let patterns = [
        "Average kernel execution time: {0.013¦0.015} (s)",
        "finished in {9¦12}ms",
        "    Name  Self CPU %  Self CPU  CPU time avg  # of Calls\nop::fill       {0.27¦0.31}%    {4.10¦4.71}us        {4.10¦4.71}us           1",
        "throughput = {61.4987¦61.1312}\ngain {61.5¦61.1} %",
        "raw: [{5.55534,7.44507¦16.4819,13.1411}]\nmin_ms: {5.555¦13.141}",
        "took {999 us¦1.2 ms}",
        "took {59.5s¦1m2.5s}",
        "real\t{0m0.012s¦0m0.013s}",
        "{0.01¦0.02}user {0:00.02¦0:00.03}elapsed",
        "Wall clock {0.31¦0.4}",
        "First step overhead {-1.2e-05¦3.1e-05}",
        "Time (ms): {3¦4}",
        "elapsedMs={3¦4} wall_time={0.3¦0.4}",
        "N=8 elapsed time={0.1¦0.2} GDOF/s={3¦4} GFLOPS/s={1¦2}",
        "Lookups/s: {999,123¦1,234,567}",
        "{3.1¦inf} GB/s, {1.5¦1.7} billion items/s, {3¦4} iterations per second",
        "Options per second : {100¦200}",
        "time {0.1¦0.2} ms | tflops {3.1¦3.2}",
        "Speedup using GPU: {30.1¦28.2}",
        "the GPU is {3.1¦3.3}x faster",
        "time for 100 iterations of size 32: {0.31¦0.32}",
        "Total time for 100 time steps: {0.31¦0.32}",
        "Time per time step: {0.31¦0.32}",
        "Time kernel 2: {0.31¦0.32}",
        "time to sum into the matrix: {0.31¦0.32}",
        "Copy time: {0.3¦0.4} seconds, {0.03¦0.04} per iteration",
        "latency min : {1.1¦1.2}, max : {3.1¦3.3}, avg:{2.1¦2.2}",
        "took {3.1¦3.2} ms (min {2.9¦2.8}, max {3.4¦3.5}) +- {0.1¦0.2}",
        "Kernel . . . {1.25¦11.25} ms ({ 5.10¦15.10} %)",
        "{0.12¦0.13} s, {4.1¦4.2} % : READ INPUT",
        "{0.12¦0.13}\t#runtime [s]",
        "kernel times: {0.31¦0.32} {0.29¦0.28} {0.30¦0.33}",
        "Time breakdown: ENUM {0.1¦0.2}, EVAL {0.3¦0.4}",
        "Total time:\n{0.12¦0.13}",
        "Timing Information\n Coarsening: {0.12¦0.13}\n  Matching: {0.02¦0.03}",
        "[{  0.003¦ 10.004}] reading the mesh",
        "Average Time: {2.5¦2.7} ms\nStandard Deviation: {0.9¦6.5}\n\
         %error (3*stdDev)/Average: {1.1¦7.2}%\nmin time: {2.1¦2.2} ms",
        "Total clocks = {12345¦12346}",
        "Rate (GB/s) for rows: {2.1e+02¦2.2e+02}; for columns: {4.11e+02¦1.04e+03}",
        "time {0.31250¦0.40000¦0.50000} s, merit {3200.0¦2500.0¦2000.0}",
        "time:{  9.1¦110.1} ms, {9.1   ¦110.12} GB/s| ok",
        "size,time_ms,sum\n8,{0.1¦0.2},17\n16,{0.3¦0.4},34",
        "n time sum\n8 {0.1¦0.2} 17",
        "Function    MBytes/sec  Min (sec)   Max         Average\n\
         Copy        {901.1 ¦1002.2}      {0.1¦0.2}     {0.3¦0.4}     {0.2¦0.3}",
        " Profiler Output        Time     Percentage\n Ideal Gas   :{0.1¦0.2} {9.5¦10.5}\n \
         PdV         :{0.3¦0.4} {20.1¦21.1}",
        "+---+{-----¦------}+\n| n | ms{  ¦   }|\n+---+{-----¦------}+\n| 8 | {9.5¦10.5} |\n\
         +---+{-----¦------}+",
        "started at {1803910953.123¦1803910954.456}",
        "{14:22:33¦14:22:35} step 1",
        "scan: {23.5¦24.1} ± {0.4¦0.3} ms",
        "CPU {25¦26} ms, GPU {1.2¦1.3} ms ({20.83¦20.00}x)",
        "{99.4¦98.1}% CPU use with 1 tasks",
        "#  size    time   algbw  #wrong\n#   (B)    (us)  (GB/s)\n      8   {10.1¦10.2}    {0.01¦0.02}       0",
        "compiled on {Feb  9 2027 10:00:01¦Feb 11 2027 09:12:44}",
    ];
    assert_eq!(Vec::from_iter(patterns.into_iter().filter(|it| !agree(it))), [""; 0]);
}

#[test]
fn results_that_vary_stay() {
    let patterns = [
        "sums: [{5.55534,7.44507¦16.4819,13.1411}]\nmin_ms: {5.555¦13.151}",
        "{3.5 5.555¦3.7 13.141}\nmin_ms: {5.555¦13.141}",
        "took {3¦4} ms, checksum {17¦18}",
        "throughput = {61.4987¦61.3312}\ngain {61.5¦61.1} %",
        "took {3¦4} ms\nfound {3¦4}",
        "Average time: {3¦4} ms\nStandard deviation: {0.9¦6.5}",
        "Average time: {3¦4} ms\nStandard deviation: {0.9¦6.5}\nAverage copy time: {1¦2} ms",
        "Average time: {3¦4} ms\nStandard deviation of the price: {0.9¦6.5}\nmin time: {1¦2} ms",
        "Average time: {3¦4} ms\nRelative error: {0.9¦6.5}\nmin time: {1¦2} ms",
        "took {3¦4} ms total {4711¦4712}",
        "Time for rows: {3¦4} ms; for columns the sum is {4.1¦5.7}",
        "Kernel time: {3¦4} ms; for columns: {4.1¦5.7}",
        "elapsed {0.31¦0.32} s max {17.2¦17.9}",
        "sum {17¦18} elapsed {0.3¦0.4}",
        "errors={17¦18} GB/s={3¦4}",
        "time {0.3¦0.4} quality {0.71¦0.93}",
        "time 5 height {3.2¦3.9}",
        "time 5: {3.2¦3.9}",
        "time for the sort: {12¦13}, swaps {99¦98}",
        "the solver took {17¦18} iterations",
        "the search took {17¦18} moves",
        "GPU error rate {0.01¦0.02}",
        "wall shear stress {0.3¦0.4}",
        "eta = {0.3¦0.4}",
        "finished with score {0.3¦0.4}",
        "drag at the final time: {0.3¦0.4}",
        "sum after the timing loop: {17¦18}",
        "converged in {17¦18} cycles",
        "max {5¦6} min 3",
        "found {17¦18} times",
        "Error rate: {0.01¦0.02}",
        "runtime error {0.01¦0.02}",
        "wind speed {3.1¦3.9} m/s",
        "D = {1.1e-5¦1.9e-5} cm^2/s",
        "step 10 time {0.2500001¦0.2500002}",
        "simulated time: {0.25¦0.31} s",
        "dt = {0.01¦0.02} s",
        "time step {0.01¦0.02}",
        "time-averaged drag {0.3¦0.4}",
        "largest at {12:34¦13:35}",
        "matures on {2012-03-10¦2013-04-11}",
        "id {3e5a¦3e6a}",
        "n time sum\n8 {0.1¦0.2} {17¦18}",
        "time  min  max\n0.5  {0.1¦0.2}  0.9",
        "Measuring kernel time\nthe total {17¦18}",
        "Kernel    Time (ms)\nscan      {0.1¦0.2}\nchecksum  {17¦18}",
        "Timings:\n  kernel {3¦4} ms\n  drag {0.3¦0.4}",
        "Timings:\n  kernel {0.3¦0.4}\ndrag {0.5¦0.6}",
        "time {0.31250¦0.40000¦0.50000} s, merit {3200.0¦2511.0¦2093.0}",
        "took {3¦4} ms: {PASS¦FAIL}",
        "the solver took {17¦18} Newton iterations",
        "Step 100 time {0.31¦0.47} timestep 0.04",
        "Shortest travel time: {4711¦5001}",
        "Matrix bandwidth after reordering: {17¦18}",
        "MS-SSIM: {0.91¦0.93}",
        "Classifier performance: {0.91¦0.93}",
        "Built a tree, latest event {2020-01-01 10:00:00¦2021-01-01 10:00:00}",
    ];
    assert_eq!(Vec::from_iter(patterns.into_iter().filter(|it| agree(it))), [""; 0]);
}

#[test]
fn a_figure_that_does_not_move_stays_unless_it_names_the_present() {
    for (text, left) in [
        ("step 10 time 0.25 wall {0.1¦0.2}", "step 10 time 0.25 wall <timing>"),
        ("period 2.5 s\ntook {1¦2} ms", "period 2.5 s\ntook <timing>"),
        (
            "run 1 took 0.00 ms\nrun 2 took {0.00¦0.01} ms",
            "run 1 took <timing>\nrun 2 took <timing>",
        ),
        (
            "scan() time (average) : 0.00020 sec, {335544.3¦332221.1} MB/sec",
            "scan() time (average) : <timing>, <timing>",
        ),
        (
            "Throughput = {90.1¦90.7} MB/s, Time = 0.0002 s",
            "Throughput = <timing>, Time = <timing>",
        ),
        ("time 0.00020 s, {90.1¦45.7} MB/s", "time 0.00020 s, <timing>"),
        ("time 2.5 s, {90.1¦90.7} MB/s", "time 2.5 s, <timing>"),
        ("Time: 0.5\nTime: 1.0\nTime: {3.1¦3.3}", "Time: 0.5\nTime: 1.0\nTime: <timing>"),
        ("Elapsed time (ms):\n{1.234¦1.567}\n3.14", "Elapsed time (ms):\n<timing>\n3.14"),
        ("Mon Mar  1 14:22:33 UTC 2027", "<timing>"),
        ("2027-03-01T19:52:34+05:30 up", "<timing> up"),
        ("on 01/03/2027, 1 March 2027 or 20270301", "on <timing>, <timing> or <timing>"),
        ("log_20270301_142233.txt at 1803910953", "log_ <timing>.txt at <timing>"),
        ("valid 2027-03-01 06:00:00", "valid 2027-03-01 06:00:00"),
        ("issued 2012-03-01 14:22:33", "issued 2012-03-01 14:22:33"),
    ] {
        assert_eq!(marked(&runs(text))[0], format!("{left}\n"));
    }
}

#[test]
fn memory_in_use_is_left_out_only_if_it_varies() {
    for (text, left) in [
        ("loss 0.3 peak memory {812¦816} MB", "loss 0.3 peak memory <memory-use> MB"),
        ("GPU memory used: {3¦4} / 80 GB", "GPU memory used: <memory-use> / 80 GB"),
        ("free = {3¦4} MB, total = 80 MB", "free = <memory-use> MB, total = 80 MB"),
        ("peak memory: {812¦816} MB in 3 pools", "peak memory: <memory-use> MB in 3 pools"),
        ("memory 12 MB {3¦4}", "memory 12 MB 3"),
        ("Max RSS (kB): {9120¦10244}", "Max RSS (kB): <memory-use>"),
        ("{1.5¦1.6} GiB of device memory free", "<memory-use> GiB of device memory free"),
        (
            "pool 1 heap 64 bytes\npool 2 heap {64¦96} bytes",
            "pool 1 heap <memory-use> bytes\npool 2 heap <memory-use> bytes",
        ),
        ("memory bandwidth {90.1¦90.7} GB/s", "memory bandwidth <timing>"),
        ("memory used: 512 MB", "memory used: 512 MB"),
    ] {
        assert_eq!(marked(&runs(text))[0], format!("{left}\n"));
    }
    let results = [
        "compressed in device memory to {4711¦4712} bytes",
        "memory cells alive: {17¦18}",
        "shared mem kernel: max|A-B| = {1.5¦2.5}",
        "unified memory: dot(a,b) = {1.5¦2.5}",
        "memory test: {3¦4} bytes corrupted",
        "memory: {3¦4} bytes differ",
        "memory test: bad bytes: {3¦4}",
        "Memory check FAILED: {3¦4} bytes",
    ];
    assert_eq!(results.into_iter().find(|it| agree(it)), None);
    // A cell in which it stood still is compared without it too.
    let (varied, mut marks) = ("heap <memory-use> MB\n", Marks::default());
    marks.add(varied);
    assert_eq!(marks.apply("heap 12 MB\n".to_owned()), varied);
    assert!(left_out("stdout", varied, "./main").unwrap().is_all);
    assert!(!escape(varied).contains(MEMORY_MARK));
}

#[test]
fn beside_equal_gpu_work_only_figures_that_are_not_called_results_are_left_out() {
    let agree = |pattern: &&str| {
        let (texts, mut marks) = (runs(pattern), Marks::default());
        marks.add_unlabelled(&texts[0], &texts[1]);
        marks.apply(texts[0].clone()) == marks.apply(texts[1].clone())
    };
    let timings = [
        "memcopy:\t{2.61¦2.70}",
        "{48211¦51007} turns while waiting",
        "n, capture, launch\n20, {31.5¦29.0}, {0.00¦0.01}",
    ];
    assert_eq!(timings.iter().find(|it| !agree(it)), None);
    let results = [
        "checksum {2.61¦2.70}",
        "{2.61¦2.70} is the sum",
        "n, error\n20, {31.5¦29.0}",
        "drawn {17¦18}",
        "Verification FAILED: {4711¦5200} elements",
        "{4711¦5200} bytes corrupted",
        "incorrect: {4711¦5200}",
        "count {48211¦51007}",
        "pi {3.141592¦3.141593}",
        "x {-2.61¦2.70}",
        "x {2.61¦nan}",
        "x {2.61¦inf}",
        "{left¦right} {2.61¦2.70}",
    ];
    assert_eq!(results.iter().find(|it| agree(it)), None);
}

#[test]
fn a_run_is_slowed_only_for_a_time_that_has_not_moved() {
    let doubt = |pattern: &str| {
        let mut evidence = Evidence::default();
        runs(pattern).iter().for_each(|it| evidence.add(it, &(NOW..=NOW)));
        evidence.doubt().map(|it| (it.as_secs_f64() * 1e3).round())
    };
    let all = ["took {1¦2} s, sum 3", "took 0.00 s", "took 3 ms", "took 0 s"].map(doubt);
    assert_eq!(all, [None, Some(10.0), Some(1.0), Some(1000.0)]);
}

#[test]
fn banners_and_parameters_are_no_results() {
    let is_all = |rest: &str| {
        let text = marked(&runs(&format!("{rest}\nkernel time {{0.1¦0.2}} ms"))).remove(0);
        left_out("stdout", &text, "./main 777 0.5").unwrap().is_all
    };
    let empty = [
        "Matrix multiply\nResults:\nDone.",
        "Using device 0: NVIDIA H100 80GB HBM3 (sm_90), CUDA 13.0",
        "grid 13 x 7, 5 iterations, 12.5 MB",
        "cutoff 0.5 and keys 777",
        "block_size 48 | time {1¦2} ms",
        "forward pass 3 took {1¦2} ms",
        "copy time 0.00 ms",
        "Output file: out.bin\nWarmup 5\nCUDA init OK",
        "size  time (ms)\n12  {0.1¦0.2}",
    ];
    assert_eq!(Vec::from_iter(empty.into_iter().filter(|it| !is_all(it))), [""; 0]);
    let telling = [
        "PASS",
        "Test passed.",
        "scan took {1¦2} ms: ok",
        "result 42",
        "sum = 4096",
        "pi is 3.14159",
        "17 primes in {1¦2} ms",
        "digest 9f86d081884c7d65",
        "answer: blue",
        "converged after 57 iterations",
        "step 10 time 0.25",
    ];
    assert_eq!(Vec::from_iter(telling.into_iter().filter(|it| is_all(it))), [""; 0]);
    assert!(left_out("stdout", "kernel time = 0.002 (s)\n", "./main").unwrap().is_all);
    assert_eq!(left_out("stdout", "hello\n", "./main"), None);
}

#[test]
fn a_time_that_no_clock_could_have_repeated_is_kept_though_another_cell_left_it_out() {
    for (steady, is_kept) in [("0.731", true), ("100", true), ("0.00", false), ("3", false)] {
        let (text, mut marks) = (format!("Voyage time: {steady}\n"), Marks::default());
        marks.add("Voyage time: <timing>\n");
        marks.keep_steady(&text);
        assert_eq!(marks.apply(text).contains(steady), is_kept, "{steady}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Which is how a stored text is held against an expected one, or against an old baseline.
    #[test]
    fn the_marks_of_one_text_carry_over_to_its_original(
        text in r"(( |\n|, |: |\|  |time|ms|took|heap|MB|sum|é|Mar |\{1¦22\}|\{0\.5¦9\.25\}|7|-|:30|\(|%) ?){0,24}"
    ) {
        let originals = runs(&text);
        let (stored, mut marks) = (marked(&originals).remove(0), Marks::default());
        marks.add(&stored);
        left_out("stdout", &stored, "");
        prop_assert_eq!(marks.apply(originals[0].clone()), marks.apply(stored));
    }
}
