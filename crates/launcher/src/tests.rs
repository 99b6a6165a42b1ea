//! The steps of a repeat, on a machine whose memory is the host's and whose kernels are closures.

use std::cell::RefCell;

use archsweep_model::{
    Argument, Buffer, Digest, ElementType, Init, Launch, Output, Overrun, Placement, Random,
    Region, Unwritten, Value,
};
use archsweep_store::Blobs;
use proptest::prelude::*;

use crate::{Array, Phase, *};

/// What a kernel sees.
struct View<'a> {
    arena: &'a mut [u8],
    /// Where each buffer starts.
    at: Vec<usize>,
    variable: &'a mut [u8],
    kept: &'a mut [u8],
    shared: u8,
    launch: usize,
}

enum Queued {
    Upload(Span, usize),
    Download(Span, usize),
    Fill(Span, u8),
    Launch(u8),
}

/// Does nothing until it must, which shows staging memory that is reused too early.
struct Lazy<'a> {
    layout: &'a Layout,
    kernel: &'a dyn Fn(View),
    arena: Vec<u8>,
    variable: Vec<u8>,
    staging: Vec<u8>,
    queue: Vec<Queued>,
    launches: usize,
    calls: usize,
    /// Whether it can check spans where they lie.
    checks: bool,
    copied: u64,
    kept: Vec<u8>,
}

const VARIABLE: [u8; 4] = [9; 4];

impl Lazy<'_> {
    fn push(&mut self, work: Queued) -> Result<(), Failure> {
        self.calls += 1;
        if let Queued::Upload(span, _) | Queued::Download(span, _) = &work {
            self.copied += span.len;
        }
        self.queue.push(work);
        Ok(())
    }

    fn both(&mut self, span: Span, staged: usize) -> (&mut [u8], &mut [u8]) {
        let area =
            if let Area::Symbol(_) = span.area { &mut self.variable } else { &mut self.arena };
        (&mut area[span.offset as usize..span.end() as usize], &mut self.staging[staged..])
    }
}

impl Machine for Lazy<'_> {
    fn reset(&mut self) -> Result<(), Failure> {
        assert!(self.queue.is_empty());
        self.variable = VARIABLE.to_vec();
        Ok(())
    }

    fn staging(&mut self) -> &mut [u8] {
        &mut self.staging
    }

    fn upload(&mut self, to: Span, staged: usize) -> Result<(), Failure> {
        self.push(Queued::Upload(to, staged))
    }

    fn download(&mut self, from: Span, staged: usize) -> Result<(), Failure> {
        self.push(Queued::Download(from, staged))
    }

    fn fill(&mut self, span: Span, byte: u8) -> Result<(), Failure> {
        self.push(Queued::Fill(span, byte))
    }

    fn launch(&mut self, shared: u8) -> Result<(), Failure> {
        self.push(Queued::Launch(shared))
    }

    fn wait(&mut self) -> Result<(), Failure> {
        self.calls += 1;
        for work in std::mem::take(&mut self.queue) {
            match work {
                Queued::Upload(span, staged) => {
                    let (device, host) = self.both(span, staged);
                    device.copy_from_slice(&host[..span.len as usize]);
                }
                Queued::Download(span, staged) => {
                    let (device, host) = self.both(span, staged);
                    host[..device.len()].copy_from_slice(device);
                }
                Queued::Fill(span, byte) => self.both(span, 0).0.fill(byte),
                Queued::Launch(shared) => {
                    let at = self.layout.slots.iter().map(|it| it.data.offset as usize).collect();
                    let (arena, variable, kept) =
                        (&mut self.arena, &mut self.variable, &mut self.kept);
                    (self.kernel)(View {
                        arena,
                        at,
                        variable,
                        kept,
                        shared,
                        launch: self.launches,
                    });
                    self.launches += 1;
                }
            }
        }
        Ok(())
    }

    fn digest(&mut self, span: Span) -> Result<Option<Digest>, Failure> {
        Ok(self.checks.then(|| Digest::of(self.both(span, 0).0)))
    }

    fn keep(&mut self, span: Span, _: Digest) -> Result<(), Failure> {
        self.wait()?;
        self.kept = self.both(span, 0).0.to_vec();
        Ok(())
    }

    fn recall(&mut self, span: Span, _: Digest) -> Result<bool, Failure> {
        let kept = self.kept.clone();
        self.both(span, 0).0[..kept.len()].copy_from_slice(&kept);
        Ok(!kept.is_empty())
    }

    fn finds_intact(&mut self, bands: &[(Span, u8)]) -> Result<bool, Failure> {
        Ok(self.checks && bands.iter().all(|it| pattern::is_all(self.both(it.0, 0).0, it.1)))
    }
}

struct Ran {
    outcome: Outcome,
    /// For each output, its distinct arrays.
    arrays: Vec<Vec<Vec<u8>>>,
    files: usize,
    spent: bool,
    calls: usize,
    copied: u64,
    timed_launches: usize,
}

fn output(element: ElementType, count: u64) -> Buffer {
    Buffer { element, count, init: Init::Poison, output: Some(Output::default()) }
}

fn input(count: u64, init: Init) -> Buffer {
    Buffer { element: ElementType::U8, count, init, output: None }
}

fn launch_of(buffers: &[Buffer]) -> Launch {
    let mut regions = Vec::new();
    let args = Vec::from_iter(buffers.iter().enumerate().map(|(index, &it)| {
        let name = format!("b{index}");
        Argument { value: Value::own(name.clone(), it, &mut regions), name }
    }));
    Launch {
        grid: [1; 3],
        block: [1; 3],
        shared_bytes: 0,
        timeout_ms: 1,
        args,
        regions,
        ..Launch::default()
    }
}

const BLOB: &[u8] = b"seventeen bytes..";

fn run_on(staging: usize, launch: &Launch, repeats: u32, kernel: &dyn Fn(View)) -> Ran {
    run_with(None, staging, launch, repeats, kernel)
}

/// With `stored`, the machine checks spans where they lie, and the store has that array.
fn run_with(
    stored: Option<&[u8]>,
    staging: usize,
    launch: &Launch,
    repeats: u32,
    kernel: &dyn Fn(View),
) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let blobs = Blobs::open(folder.path()).unwrap();
    if !launch.input_blobs().is_empty() {
        blobs.put(BLOB).unwrap();
    }
    if let Some(stored) = stored {
        blobs.put(stored).unwrap();
    }
    let phases = RefCell::new(Vec::new());
    let enter = |phase| phases.borrow_mut().push(phase);
    let context = Context { blobs: &blobs, scratch: blobs.scratch(), enter: &enter };
    let layout = Layout::of(launch);
    let mut machine = Lazy {
        layout: &layout,
        kernel,
        arena: vec![
            0;
            layout.slots.iter().map(|it| it.whole().end()).fold(layout.arena_bytes, u64::max)
                as usize
        ],
        variable: VARIABLE.to_vec(),
        staging: vec![0; staging],
        queue: Vec::new(),
        launches: 0,
        calls: 0,
        checks: stored.is_some(),
        copied: 0,
        kept: Vec::new(),
    };
    let (launches, inputs) = (launch.launches(repeats), &mut Inputs::default());
    let Executed { outcome, arrays, spent } =
        run(&mut machine, &layout, launches, Patterns::default(), inputs, &context)
            .unwrap_or_else(Executed::from);
    let bytes_of = |digest: &Digest| {
        let bytes = match arrays.iter().find(|it| it.0 == *digest).map(|it| &it.1) {
            Some(Array::Memory(bytes)) => bytes.clone(),
            Some(Array::File(path)) => std::fs::read(path).unwrap(),
            None => blobs.read(*digest).unwrap(),
        };
        assert_eq!(Digest::of(&bytes), *digest);
        bytes
    };
    Ran {
        arrays: outcome
            .outputs
            .iter()
            .map(|it| it.digests.iter().map(bytes_of).collect())
            .collect(),
        files: std::fs::read_dir(blobs.scratch()).unwrap().count(),
        timed_launches: phases.take().iter().filter(|&&it| it == Phase::Kernel).count(),
        calls: machine.calls,
        copied: machine.copied,
        outcome,
        spent,
    }
}

fn check(buffers: &[Buffer], repeats: u32, kernel: impl Fn(View)) -> Ran {
    run_on(1 << 20, &launch_of(buffers), repeats, &kernel)
}

#[test]
fn a_small_cell_takes_one_copy_each_way_and_one_wait_for_a_repeat() {
    let buffers = [input(17, Init::Blob(Digest::of(BLOB))), output(ElementType::U8, 17)];
    let ran = check(&buffers, 3, |it| {
        it.arena.copy_within(it.at[0]..it.at[0] + 17, it.at[1]);
        it.arena[it.at[0]] = 0;
    });
    assert_eq!((ran.outcome.status, ran.calls, ran.timed_launches), (Status::Ok, 3 * 4, 3));
    assert_eq!(ran.arrays, [[BLOB]]);
}

#[test]
fn no_written_byte_passes_for_poison_even_with_one_repeat() {
    let values: Vec<u8> = (0..=255).collect();
    let ran = check(&[output(ElementType::U8, 259)], 1, |it| {
        it.arena[it.at[0]..][..256].copy_from_slice(&values);
    });
    assert_eq!(ran.outcome.outputs[0].unwritten, Some(Unwritten { count: 3, first: 256 }));
    assert_eq!(ran.arrays, [[[&values[..], &[0; 3]].concat()]]);
}

#[test]
fn an_element_written_in_part_or_only_sometimes_is_variation() {
    let partly = check(&[output(ElementType::U32, 1)], 2, |it| it.arena[it.at[0]] = 1);
    let sometimes = check(&[output(ElementType::U8, 1)], 3, |it| {
        if it.launch == 2 {
            it.arena[it.at[0]] = 0;
        }
    });
    for (ran, arrays) in [(partly, 2), (sometimes, 3)] {
        assert_eq!((ran.outcome.outputs[0].unwritten, ran.arrays[0].len()), (None, arrays));
    }
}

#[test]
fn adding_to_an_output_that_has_no_start_value_is_variation() {
    for x in [1e-5_f32, -1.0, 1e6] {
        let ran = check(&[output(ElementType::F32, 1)], 1, |it| {
            let out = it.arena[it.at[0]..].first_chunk_mut().unwrap();
            *out = (f32::from_le_bytes(*out) + x).to_le_bytes();
        });
        assert_eq!((ran.outcome.outputs[0].unwritten, ran.arrays[0].len()), (None, 2));
    }
}

#[test]
fn copying_unset_shared_memory_is_variation() {
    let ran = check(&[output(ElementType::U8, 1)], 5, |it| it.arena[it.at[0]] = it.shared);
    assert_eq!((ran.outcome.outputs[0].unwritten, ran.arrays[0].len()), (None, 5));
}

#[test]
fn an_overrun_is_a_fault_that_keeps_the_outputs() {
    let ran =
        check(&[output(ElementType::I32, 1001)], 3, |it| it.arena[it.at[0]..][..4016].fill(7));
    assert_eq!(
        ran.outcome.kernel().overruns,
        [Overrun { buffer: "b0".into(), offset: 4004, bytes: 12 }]
    );
    assert_eq!(
        ran.outcome.reason.unwrap(),
        "the kernel wrote 12 bytes past the end of `b0`".into()
    );
    assert_eq!((ran.outcome.status, ran.spent), (Status::Fault, false));
    assert_eq!(ran.arrays, [[[7; 4004]]]);
}

#[test]
fn a_copy_that_runs_too_far_is_seen() {
    let buffers = [input(8, Init::Fill(1)), output(ElementType::U8, 8)];
    let ran = check(&buffers, 2, |it| it.arena.copy_within(it.at[0]..it.at[0] + 9, it.at[1]));
    assert_eq!(
        ran.outcome.kernel().overruns,
        [Overrun { buffer: "b1".into(), offset: 8, bytes: 1 }]
    );
}

#[test]
fn a_write_far_into_a_guard_spends_the_worker() {
    for (distance, spent) in [(1, false), (4000, true)] {
        let ran = check(&[input(8, Init::Fill(1))], 1, |it| it.arena[it.at[0] - distance] = 0);
        assert_eq!(
            (ran.outcome.kernel().overruns[0].offset, ran.spent),
            (-(distance as i64), spent)
        );
    }
}

#[test]
fn variables_start_afresh_in_every_repeat() {
    let unnamed = check(&[output(ElementType::U8, 1)], 3, |it| {
        it.variable[0] += 1;
        it.arena[it.at[0]] = it.variable[0];
    });
    assert_eq!(unnamed.arrays, [[[10]]]);

    let buffer = Buffer { init: Init::Fill(0x0102), ..output(ElementType::U16, 2) };
    let regions = vec![Region { name: "v".into(), buffer, placement: Placement::Variable }];
    let named = run_on(64, &Launch { regions, ..launch_of(&[]) }, 3, &|it| it.variable[0] += 1);
    assert_eq!(named.arrays, [[[3, 1, 2, 1]]]);
}

#[test]
fn large_outputs_go_to_one_file_for_each_distinct_array() {
    const BYTES: usize = (2 << 20) + 8;
    let buffers = [output(ElementType::U64, BYTES as u64 / 8)];
    let fill = |value: fn(usize) -> u8, len| {
        check(&buffers, 3, |it| it.arena[it.at[0]..][..len].fill(value(it.launch)))
    };
    let flaky = fill(|launch| launch as u8 / 2, BYTES);
    assert!(flaky.files == 2 && flaky.arrays == [[vec![0; BYTES], vec![1; BYTES]]]);

    let short = fill(|_| 5, BYTES - 24);
    let first = BYTES as u64 / 8 - 3;
    assert_eq!(short.outcome.outputs[0].unwritten, Some(Unwritten { count: 3, first }));
    assert!(short.files == 1 && short.arrays == [[[vec![5; BYTES - 24], vec![0; 24]].concat()]]);
}

const LARGE: usize = (1 << 20) + 4096;

fn check_in_place(stored: Option<&[u8]>, kernel: &dyn Fn(View)) -> Ran {
    let buffers = [input(LARGE as u64, Init::Fill(7)), output(ElementType::U8, LARGE as u64)];
    run_with(stored, 1 << 20, &launch_of(&buffers), 3, kernel)
}

#[test]
fn a_large_input_is_copied_once_and_a_stored_output_never() {
    let kernel = |it: View| it.arena.copy_within(it.at[0]..it.at[0] + LARGE, it.at[1]);
    let copied = |stored: Option<&[u8]>| check_in_place(stored, &kernel).copied / LARGE as u64;
    assert_eq!([copied(Some(&vec![7; LARGE][..])), copied(Some(BLOB))], [1, 2]);
    assert!(copied(None) >= 6);
}

#[test]
fn an_input_at_a_fixed_address_is_uploaded_again_only_if_its_copy_is_damaged() {
    let stored = vec![7; LARGE];
    let mut launch = launch_of(&[input(LARGE as u64, Init::Blob(Digest::of(&stored)))]);
    launch.regions[0].placement = Placement::At(256);
    let uploads = |damaging: usize| {
        let kernel = |it: View| {
            assert!(it.arena[it.at[0]..][..LARGE] == stored[..], "launch {}", it.launch);
            it.arena[it.at[0] + LARGE - 1] = 0;
            it.kept[5] += u8::from(it.launch == damaging);
        };
        run_with(Some(&stored), 4096, &launch, 4, &kernel).copied / LARGE as u64
    };
    assert_eq!([uploads(usize::MAX), uploads(1)], [1, 2]);
}

#[test]
fn any_write_beside_a_region_with_an_address_is_seen_and_a_read_gives_zeros() {
    // The first two touch, and the third lies as a recorded program's next allocation does.
    let mut launch = launch_of(&[output(ElementType::U8, 8); 3]);
    for (region, address) in launch.regions.iter_mut().zip([2048, 2056, 3088]) {
        region.placement = Placement::At(address);
    }
    let overruns = |place: usize, byte: u8| {
        let ran = run_on(4096, &launch, 2, &|it| {
            let beyond = it.arena[2064];
            it.at.iter().for_each(|&at| it.arena[at..at + 8].fill(beyond));
            it.arena[place] = byte;
        });
        assert_eq!(ran.arrays[2], [[0; 8]]);
        Vec::from_iter(
            ran.outcome.kernel().overruns.iter().map(|it| (it.buffer.clone(), it.offset)),
        )
    };
    for byte in [0, 0x85, 0x86, 0x87, 0x88] {
        assert_eq!(overruns(2056, byte), []);
        for (place, name, offset) in
            [(1024, "b0", -1024), (2064, "b1", 8), (3087, "b2", -1), (4119, "b2", 1031)]
        {
            assert_eq!(overruns(place, byte), [(name.to_owned(), offset)]);
        }
    }
}

#[test]
fn checking_in_place_finds_all_that_the_host_finds() {
    let kernels: [fn(View); 6] = [
        |it| it.arena[it.at[1]..][..LARGE + it.launch / 2].fill(7),
        |it| it.arena[it.at[1] - 1..][..=LARGE].fill(7),
        |it| it.arena[it.at[1]..][..LARGE].fill(7 + it.launch as u8 % 2),
        |it| it.arena[it.at[1]..][..LARGE].fill(6 + it.launch as u8),
        |it| it.arena[it.at[1]..][..LARGE - 1].fill(7),
        |it| {
            it.arena[it.at[0] + 5] += 1;
            it.arena.copy_within(it.at[0]..it.at[0] + LARGE, it.at[1]);
        },
    ];
    let whole = vec![7; LARGE];
    let poisoned = [&whole[1..], &[Patterns::default().poison(0)]].concat();
    for (index, kernel) in kernels.iter().enumerate() {
        let host = check_in_place(None, kernel);
        let stored = if index == 4 { &poisoned } else { &whole };
        let ran = check_in_place(Some(stored.as_slice()), kernel);
        assert_eq!(ran.outcome, host.outcome, "kernel {index}");
        assert!(ran.arrays == host.arrays, "kernel {index}");
    }
}

#[test]
fn an_input_that_is_missing_or_of_another_size_ends_the_cell() {
    let status = |buffer| check(&[buffer], 1, |_| panic!("launched")).outcome.status;
    assert_eq!(status(input(16, Init::Blob(Digest::of(BLOB)))), Status::LaunchFailed);
    assert_eq!(status(input(1, Init::Blob(Digest::of(b"?")))), Status::NotRun);
}

#[test]
fn sizes_too_large_to_count_do_not_wrap() {
    let huge = output(ElementType::F64, u64::MAX / 4);
    assert_eq!(Layout::of(&launch_of(&[huge, huge])).arena_bytes, u64::MAX);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn buffers_are_aligned_and_come_back_whole_through_any_staging(
        shapes in prop::collection::vec((0..ElementType::ALL.len(), 0..700_u64), 1..5),
        staging in 8..30_000_usize,
        victim: prop::sample::Index,
    ) {
        let random = Random { seed: 3, min: 0, max: 1 };
        let buffer = |&(element, count): &(usize, u64)| Buffer {
            init: Init::Random(random),
            ..output(ElementType::ALL[element], count)
        };
        let buffers: Vec<_> = shapes.iter().map(buffer).collect();
        let victim = victim.index(buffers.len());
        let end = buffers[victim].bytes();
        let ran = run_on(staging, &launch_of(&buffers), 2, &|it| {
            assert!(it.at.iter().all(|at| at % 256 == 0));
            it.arena[it.at[victim] + end as usize] = 0;
        });
        let overrun = Overrun { buffer: format!("b{victim}"), offset: end as i64, bytes: 1 };
        prop_assert_eq!(&ran.outcome.kernel().overruns, &[overrun]);
        for (buffer, arrays) in buffers.iter().zip(ran.arrays) {
            let mut expected = vec![0; buffer.bytes() as usize];
            random.fill(buffer.element, 0, &mut expected);
            prop_assert_eq!(arrays, [expected]);
        }
    }
}
