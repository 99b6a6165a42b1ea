//! The machine on PTX written by hand, where each test can pin one behaviour.

mod batches;
mod clusters;
mod control;
mod cooperative;
mod crowds;
mod exactness;
mod fences;
mod idioms;
mod limits;
mod masks;
mod memory;
mod races;
mod reach;
mod samples;
mod tensor;
mod textures;
mod transfers;
mod volatile;
mod warps;

use std::cell::Cell;

use archsweep_model::ElementType;
use archsweep_reference::{
    Buffer, End, Envelope, HazardKind, Launch, Openness, Program, Question, Report, buffer_address,
};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// A kernel that stores `%v` in its thread's word of `out` if it comes to the end of `body`.
///
/// `%t` is the thread, `%b` the block and `%i` both. `%data` points to 4096 zeroed words, and
/// `%cell` is the thread's word of the shared array `tile`.
fn module(outside: &str, body: &str) -> String {
    format!(
        r#"{HEADER} .file 1 "k.cu"
        {outside}
        .visible .entry k(.param .u64 data, .param .u64 out) {{
            .reg .b32 %t, %b, %i, %v, %cell, %r<9>; .reg .b64 %data, %out, %d<9>;
            .reg .pred %p<4>; .reg .f32 %f<4>;
            .shared .align 16 .b8 tile[512];
            ld.param.u64 %data, [data]; ld.param.u64 %out, [out];
            mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %i, %ntid.x; mov.u32 %v, 0;
            mad.lo.u32 %i, %i, %b, %t; mad.wide.u32 %out, %i, 4, %out;
            mov.u32 %cell, tile; mad.lo.u32 %cell, %t, 4, %cell;
            {body}
            st.global.u32 [%out], %v;
        }}"#
    )
}

fn launch(blocks: u32, threads: u32) -> Launch {
    let out = Buffer {
        name: "out".into(),
        bytes: vec![0xee; 4 * (blocks.min(4096) * threads) as usize],
        uninitialised: true,
        output: true,
        ..Buffer::default()
    };
    Launch {
        entry: "k".into(),
        grid: [blocks, 1, 1],
        block: [threads, 1, 1],
        parameters: (0..2).map(|it| buffer_address(it).to_le_bytes().to_vec()).collect(),
        buffers: vec![
            Buffer { name: "data".into(), bytes: vec![0; 16384], ..Buffer::default() },
            out,
        ],
        ..Launch::default()
    }
}

struct Ran(Report);

fn run(blocks: u32, threads: u32, body: &str) -> Ran {
    run_modules(&[&module("", body)], launch(blocks, threads))
}

/// A kernel that hangs is stopped, after an amount of work and not of time.
fn run_modules(modules: &[&str], launch: Launch) -> Ran {
    let asked = Cell::new(0);
    let stop = || asked.replace(asked.get() + 1) == 400;
    Ran(Program::link(modules).unwrap().run(launch, &stop).unwrap())
}

/// The words of `out` that a judgement of all blocks, with no hazard, calls exact.
#[track_caller]
fn exact_words(program: &Program, launch: Launch) -> Vec<u32> {
    let blocks = launch.grid[0].into();
    let answer = program.judge(launch, &Question::default(), &|| false).unwrap();
    assert_eq!((answer.blocks, answer.blocks_run, &answer.hazards), (blocks, blocks, &vec![]));
    let elements = answer.outputs[1].elements(ElementType::U32);
    elements.filter(|it| it.envelope == Envelope::Exact).map(|it| it.bits as u32).collect()
}

impl Ran {
    fn words(&self, buffer: usize) -> Vec<u32> {
        self.0.buffers[buffer]
            .bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| u32::from_le_bytes(it))
            .collect()
    }

    #[track_caller]
    fn hazards(&self) -> Vec<HazardKind> {
        assert_eq!(self.0.end, End::Finished);
        let mut kinds = Vec::from_iter(self.0.hazards.iter().map(|it| it.kind));
        kinds.sort();
        kinds.dedup();
        kinds
    }

    #[track_caller]
    fn clean(self) -> Self {
        assert_eq!((&self.0.end, &self.0.hazards), (&End::Finished, &vec![]));
        self
    }

    #[track_caller]
    fn open(self) -> Vec<Openness> {
        self.clean().0.open.iter().map(|it| it.kind).collect()
    }

    /// The run is clean and exact, and each thread stored this.
    #[track_caller]
    fn gives(self, expected: impl Fn(u32) -> u32) {
        let out = self.words(1);
        assert_eq!(self.open(), []);
        assert_eq!(out, Vec::from_iter((0..out.len() as u32).map(expected)));
    }
}
