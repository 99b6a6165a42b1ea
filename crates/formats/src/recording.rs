//! What was recorded inside programs.

use std::sync::Arc;

use archsweep_model::*;

use crate::{convert::stored, is_default};

/// The first word of a trace. The others are, for each launch, its kernel, occurrence, number,
/// parameters and count of ranges, and three for each range. All have 64 bits and are little-endian.
const TRACE_1: u64 = u64::from_le_bytes(*b"trace 1\n");

stored! {
    struct KernelChecks {
        only: Vec<String> = default, launches: u32, budget: u64, tolerance: Option<Tolerance> = default,
    }
    enum RecorderTask { Digest, Serialise, Snapshot(launches: Vec<LaunchId>), }
    struct LaunchId { kernel: String, occurrence: u64, }
    struct Recording {
        kernels: Vec<RecordedKernel> = default, trace: Option<Digest>,
        snapshots: Vec<Snapshot> = default, unseen: Vec<String> = default,
        has_streams: bool = default, outputs: Vec<Digest> = default, ranks: u64 = default,
        unnamed_printf: Vec<String> = default, fatal: Option<FatalLaunch>,
    }
    struct FatalLaunch { of: LaunchId, number: u64, bytes: u64, error: u32, }
    struct RecordedKernel {
        signature: String, name: String, launches: u64, grid: [u32; 3] = default, block: [u32; 3],
        shared_bytes: u32, is_watched: bool,
        code: Option<KernelCode>, digests: Vec<[u64; 2]> = default,
    }
    struct KernelCode {
        artifact: Arc<KernelArtifact>, variables: Vec<String>, is_own: bool, has_atomics: bool,
        has_textures: bool, reads_clock: bool = default, calls_malloc: bool = default,
        floats: Vec<ElementType>, printf: Option<Vec<String>> = default,
    }
    struct Snapshot {
        of: LaunchId, launch: Option<Arc<Launch>>, after: Vec<Digest>, refusal: Option<String>,
        neighbours: Vec<[u64; 2]> = default,
    }
    struct ProgramKernels {
        case: String, first_difference: Option<FirstDifference>, kernels: Vec<JudgedKernel>,
    }
    struct FirstDifference { launch: u64, kernel: String, }
    struct JudgedKernel {
        name: String, signature: String, launches: u64, compared: u64, verdict: KernelVerdict,
        cause: Option<Cause>, detail: Option<String>, unchecked: Option<String>,
        is_left_out: bool = default, lines: Vec<SourceLine> = default,
        accuracy: Vec<(String, Accuracy)> = default, rounds_beside_race: bool = default,
    }
    struct Replayed { number: u64, launch: Arc<Launch>, trials: Vec<(u32, u32)>, }
}

pub fn encode_trace(trace: &[Traced]) -> Vec<u8> {
    let words = trace.iter().flat_map(|it| {
        let head = [it.kernel, it.occurrence, it.number, it.parameters, it.ranges.len() as u64];
        head.into_iter().chain(it.ranges.as_flattened().iter().copied())
    });
    [TRACE_1].into_iter().chain(words).flat_map(u64::to_le_bytes).collect()
}

/// `None` unless it is a whole trace.
pub fn decode_trace(bytes: &[u8]) -> Option<Trace> {
    let (words, []) = bytes.as_chunks() else { return None };
    let words = Vec::from_iter(words.iter().map(|it| u64::from_le_bytes(*it)));
    let (mut rest, mut trace) = (words.strip_prefix(&[TRACE_1])?, Vec::new());
    while !rest.is_empty() {
        let [kernel, occurrence, number, parameters, count] =
            rest.split_off(..5)?.try_into().ok()?;
        let ranges =
            rest.split_off(..usize::try_from(count).ok()?.checked_mul(3)?)?.as_chunks().0.to_vec();
        trace.push(Traced { kernel, occurrence, number, parameters, ranges });
    }
    Some(trace)
}

#[test]
fn a_trace_comes_back_whole_or_not_at_all() {
    let launch = |ranges| Traced { kernel: 1, occurrence: 2, number: 3, parameters: 4, ranges };
    let trace = vec![launch(vec![]), launch(vec![[5, 6, 7], [8, 9, u64::MAX]])];
    let bytes = encode_trace(&trace);
    assert_eq!(decode_trace(&bytes), Some(trace));
    assert!((49..bytes.len()).all(|end| decode_trace(&bytes[..end]).is_none()));
}
