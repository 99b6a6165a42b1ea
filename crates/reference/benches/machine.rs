//! The machine's speed beside the same work in Rust, and its memory beside the buffers.
//!
//! Each row is a process of its own, so that its peak memory is its own. Times are the thread's
//! processor time.

use std::{env, fs, hint::black_box, process::Command};

use archsweep_reference::{Buffer, End, Launch, Program, buffer_address};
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
    println!("kernel       buffers  M instructions/s  times Rust's time  memory / buffers");
    for (name, _) in KERNELS {
        for threads in [1 << 19, 10 << 19] {
            let mut own = Command::new(env::current_exe().unwrap());
            assert!(own.args(["--row", name, &threads.to_string()]).status().unwrap().success());
        }
    }
}

fn row(name: &str, native: Native, threads: usize) {
    let program = Program::link(&[include_str!("kernels.ptx")]).unwrap();
    let input = || (0..threads as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 7);
    let before = kibibytes("VmRSS:");
    let buffers = vec![
        Buffer { bytes: input().flat_map(u32::to_le_bytes).collect(), ..Buffer::default() },
        Buffer {
            bytes: vec![0; 4 * threads],
            output: true,
            uninitialised: name != "warp_totals",
            ..Buffer::default()
        },
    ];
    let launch = Launch {
        entry: name.to_owned(),
        grid: [threads as u32 / 256, 1, 1],
        block: [256, 1, 1],
        parameters: (0..2).map(|it| buffer_address(it).to_le_bytes().to_vec()).collect(),
        buffers,
        ..Launch::default()
    };
    let (report, seconds) = timed(|| program.run(launch, &|| false).unwrap());
    let (used, given) = (kibibytes("VmHWM:") - before, (8 * threads / 1024) as f64);

    let (input, mut expected) = (Vec::from_iter(input()), vec![0; threads]);
    let ((), baseline) = timed(|| native(black_box(&input), black_box(&mut expected)));
    assert_eq!((report.end, report.hazards, report.open), (End::Finished, vec![], vec![]));
    assert!(expected.iter().flat_map(|it| it.to_le_bytes()).eq(report.buffers[1].bytes.clone()));
    let (size, rate) = (given / 1024.0, report.instructions as f64 / seconds / 1e6);
    let (slower, multiple) = (seconds / baseline, used / given);
    println!("{name:12} {size:3} MiB  {rate:16.0}  {slower:17.0}  {multiple:16.1}");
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
