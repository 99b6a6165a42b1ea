//! The machine's speed beside the same work in Rust, and its memory beside the buffers.
//!
//! Each row is a process of its own, so that its peak memory is its own. Times are the thread's
//! processor time.
//!
//! With `--cores`, how the speed grows with the cores of an idle machine, by the clock on the wall.

use std::{env, fs, hint::black_box, process::Command, thread, time::Instant};

use archsweep_reference::{Buffer, End, Launch, Program, Question, buffer_address};
use rustix::time::{ClockId, clock_gettime};

type Native = fn(&[u32], &mut [u32]);

const KERNELS: [(&str, Native); 4] = [
    ("scale_add", |input, out| {
        for (i, out) in out.iter_mut().enumerate() {
            *out = input[i].wrapping_mul(3).wrapping_add(input[i ^ 1]);
        }
    }),
    ("block_scan", |input, out| {
        for i in 0..out.len() {
            out[i] = input[i].wrapping_add(if i % 256 == 0 { 0 } else { out[i - 1] });
        }
    }),
    ("warp_totals", |input, out| {
        for (warp, values) in input.chunks(32).enumerate() {
            let sum = values.iter().fold(0, |sum, &it| it.wrapping_add(sum));
            out[warp % 2 * 32..][..32].iter_mut().for_each(|it| *it = it.wrapping_add(sum));
        }
    }),
    ("ragged_hash", |input, out| {
        for (&seed, out) in input.iter().zip(out) {
            *out = (0..seed % 32).fold(seed, |it, _| (it ^ it >> 15).wrapping_mul(2_654_435_761));
        }
    }),
];

fn main() {
    if let [_, flag, kernel, threads] = &Vec::from_iter(env::args())[..]
        && flag == "--row"
    {
        let &(name, native) = KERNELS.iter().find(|it| it.0 == kernel).expect("a kernel's name");
        return row(name, native, threads.parse().expect("a number of threads"));
    }
    if env::args().any(|it| it == "--cores") {
        return scaling();
    }
    println!("kernel       buffers  M instructions/s  times Rust's time  memory / buffers");
    for (name, _) in KERNELS {
        for threads in [1 << 19, 10 << 19] {
            let mut own = Command::new(env::current_exe().unwrap());
            assert!(own.args(["--row", name, &threads.to_string()]).status().unwrap().success());
        }
    }
}

fn input(threads: usize) -> impl Iterator<Item = u32> {
    (0..threads as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 7)
}

fn launch(name: &str, threads: usize) -> Launch {
    let buffers = vec![
        Buffer { bytes: input(threads).flat_map(u32::to_le_bytes).collect(), ..Buffer::default() },
        Buffer {
            bytes: vec![0; 4 * threads],
            output: true,
            uninitialised: name != "warp_totals",
            ..Buffer::default()
        },
    ];
    Launch {
        entry: name.to_owned(),
        grid: [threads as u32 / 256, 1, 1],
        block: [256, 1, 1],
        parameters: (0..2).map(|it| buffer_address(it).to_le_bytes().to_vec()).collect(),
        buffers,
        ..Launch::default()
    }
}

fn row(name: &str, native: Native, threads: usize) {
    let program = Program::link(&[include_str!("kernels.ptx")]).unwrap();
    let before = kibibytes("VmRSS:");
    let launch = launch(name, threads);
    let (report, seconds) = timed(|| program.run(launch, &|| false).unwrap());
    let (used, given) = (kibibytes("VmHWM:") - before, (8 * threads / 1024) as f64);

    let (input, mut expected) = (Vec::from_iter(input(threads)), vec![0; threads]);
    let ((), baseline) = timed(|| native(black_box(&input), black_box(&mut expected)));
    assert_eq!((report.end, report.hazards, report.open), (End::Finished, vec![], vec![]));
    assert!(expected.iter().flat_map(|it| it.to_le_bytes()).eq(report.buffers[1].bytes.clone()));
    let (size, rate) = (given / 1024.0, report.instructions as f64 / seconds / 1e6);
    let (slower, multiple) = (seconds / baseline, used / given);
    println!("{name:12} {size:3} MiB  {rate:16.0}  {slower:17.0}  {multiple:16.1}");
}

/// The two ways in which the executor uses several cores: a launch on each, as for the cells and
/// checks of a run, and the blocks of one launch shared among them, as for a judgement.
fn scaling() {
    let program = Program::link(&[include_str!("kernels.ptx")]).unwrap();
    let most = thread::available_parallelism().unwrap().get();
    let counts = Vec::from_iter((0..).map(|it| 1 << it).take_while(|&it| it < most).chain([most]));
    println!(
        "kernel       cores  launches: M instructions/s  speed-up  judgement: blocks/s  speed-up"
    );
    for (name, _) in KERNELS {
        let mut on_one = None;
        for &cores in &counts {
            let best = |rate: fn(&Program, &str, usize) -> f64| {
                (0..3).map(|_| rate(&program, name, cores)).fold(0.0, f64::max)
            };
            let (apart, shared) = (best(rate_of_launches), best(rate_of_judgement));
            let (first, second) = *on_one.get_or_insert((apart, shared));
            let (first, second, apart) = (apart / first, shared / second, apart / 1e6);
            println!("{name:12} {cores:5}  {apart:26.0}  {first:8.1}  {shared:19.0}  {second:8.1}");
        }
    }
}

fn rate_of_launches(program: &Program, name: &str, cores: usize) -> f64 {
    const EACH: usize = 16;
    let (launch, began) = (launch(name, 1 << 18), Instant::now());
    let work = || -> u64 {
        (0..EACH).map(|_| program.run(launch.clone(), &|| false).unwrap().instructions).sum()
    };
    let instructions: u64 = thread::scope(|scope| {
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        workers.into_iter().map(|it| it.join().unwrap()).sum()
    });
    instructions as f64 / began.elapsed().as_secs_f64()
}

fn rate_of_judgement(program: &Program, name: &str, cores: usize) -> f64 {
    let (launch, began) = (launch(name, 1 << 23), Instant::now());
    let question = Question { threads: cores, ..Question::default() };
    let answer = program.judge(launch, &question, &|| false).unwrap();
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!((answer.end, answer.hazards), (End::Finished, vec![]));
    answer.blocks_run as f64 / seconds
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = clock_gettime(ClockId::ThreadCPUTime);
    let result = work();
    let spent = clock_gettime(ClockId::ThreadCPUTime) - began;
    (result, spent.tv_sec as f64 + spent.tv_nsec as f64 / 1e9)
}

fn kibibytes(field: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim_end_matches("kB").trim().parse().unwrap()
}
