//! The recorded cases as the results of a run.

use std::fs;

use archsweep_model::{ElementType, Output, Overrun, Status};
use npyz::NpyFile;

use crate::{
    cases_dir,
    sketch::{Sketch, floats},
};

/// The recorded cells whose toolkit and flag set `keep` accepts.
///
/// The record has no arrays for flaky cells and no guard bands. Those are made as the cases'
/// README describes them, from the cases' own inputs.
pub fn replay(keep: impl Fn(&str, &str) -> bool) -> Sketch {
    let table = fs::read_to_string(cases_dir().join("recorded/cells.csv")).expect("the record");
    let mut sketch = Sketch::new("known-differences");
    let mut random = fastrand::Rng::with_seed(1);
    for row in table.lines().skip(1) {
        let [case, toolkit, target, flags, result] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("a row without five fields: {row}");
        };
        if !keep(toolkit, flags) {
            continue;
        }
        let at =
            format!("toolkit={toolkit} target={} flags={flags}", target.replace("sm_90", "native"));
        if let Some(error) = result.strip_prefix("error:") {
            sketch.ended(&at, Status::Unsupported, error);
            continue;
        }
        let (element, repeats) = match (result, case) {
            ("flaky", "atomic_order") => (ElementType::F32, atomic_order(&mut random)),
            ("flaky", _) => (ElementType::U32, uninit_shared()),
            _ => {
                let (element, array) = array(&format!("recorded/outputs/{result}.npy"));
                (element, vec![array])
            }
        };
        if sketch.results.suite.cases.last().is_none_or(|last| last.name != case) {
            let count = (repeats[0].len() / element.size()) as u64;
            sketch.case(case, &[("out", element, count, Output::default())]);
        }
        let outcome = &mut sketch.ran(&at, &repeats).outcome;
        if case == "oob_write" {
            outcome.status = Status::Fault;
            outcome.reason = Some("wrote past the end of `out`".into());
            outcome.kernel_mut().overruns.push(Overrun {
                buffer: "out".to_owned(),
                offset: 4004,
                bytes: 12,
            });
        }
    }
    sketch
}

/// Three repeats of the kernel, with its warps taking turns in a random order.
fn atomic_order(random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let terms: Vec<_> = words("inputs/words.npy").into_iter().zip(words("inputs/x.npy")).collect();
    let mut warps: Vec<_> = terms.chunks(32).collect();
    let repeat = |_| {
        random.shuffle(&mut warps);
        let mut bins = [0.0; 8];
        for &(key, weight) in warps.iter().copied().flatten() {
            bins[key as usize % 8] += f32::from_bits(weight);
        }
        floats(&bins)
    };
    (0..3).map(repeat).collect()
}

/// Three repeats of the kernel, each over another pattern in shared memory.
fn uninit_shared() -> Vec<Vec<u8>> {
    let mut counts = [0u32; 1024];
    for (index, value) in words("inputs/words.npy").into_iter().enumerate() {
        counts[index / 256 * 64 + value as usize % 64] += 1;
    }
    let over =
        |poison: u32| counts.iter().flat_map(|it| it.wrapping_add(poison).to_le_bytes()).collect();
    [0xA5A5_A5A5, 0x5A5A_5A5A, 0xFFFF_FFFF].map(over).into()
}

fn words(path: &str) -> Vec<u32> {
    array(path).1.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

/// The type and raw elements of a `.npy` file in the cases' folder.
pub fn array(path: &str) -> (ElementType, Vec<u8>) {
    let file = fs::read(cases_dir().join(path)).expect("a recorded array");
    let header = NpyFile::new(&file[..]).expect("a .npy header");
    let element = match header.dtype().descr().trim_matches('\'') {
        "<f4" => ElementType::F32,
        "<i4" => ElementType::I32,
        "<u4" => ElementType::U32,
        "<u8" => ElementType::U64,
        other => panic!("{path} has the type {other}"),
    };
    (element, file[file.len() - header.len() as usize * element.size()..].to_vec())
}
