//! BLAKE3 as a kernel and a list of launches. Nothing here calls CUDA.

use archsweep_model::limits::BUFFER_BYTES;

pub(super) const CHUNK: u64 = 1024;
const NODE: u64 = 32;
/// A longer array is hashed as subtrees of this size, which bounds the scratch memory.
pub(super) const SEGMENT: u64 = 1 << 30;
const MOST_SEGMENTS: u64 = BUFFER_BYTES / SEGMENT;

/// The words of the state that each step of a round mixes: four columns, then four diagonals.
const STEPS: [[usize; 4]; 8] = [
    [0, 4, 8, 12],
    [1, 5, 9, 13],
    [2, 6, 10, 14],
    [3, 7, 11, 15],
    [0, 5, 10, 15],
    [1, 6, 11, 12],
    [2, 7, 8, 13],
    [3, 4, 9, 14],
];
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];

/// The first Kepler has no funnel shift.
pub(super) fn ptx(has_funnel_shift: bool) -> String {
    let mix = |word: usize, with: usize, bits: u32| {
        let v = format!("%v{word}");
        let rotate = match bits {
            8 => format!("prmt.b32 {v}, {v}, {v}, 0x0321;"),
            16 => format!("prmt.b32 {v}, {v}, {v}, 0x1032;"),
            _ if has_funnel_shift => format!("shf.r.wrap.b32 {v}, {v}, {v}, {bits};"),
            _ => format!(
                "shr.b32 %spare, {v}, {bits}; shl.b32 {v}, {v}, {}; or.b32 {v}, {v}, %spare;",
                32 - bits
            ),
        };
        format!("xor.b32 {v}, {v}, %v{with}; {rotate}\n")
    };
    let mut compress = String::new();
    let mut order: [usize; 16] = std::array::from_fn(|index| index);
    for _ in 0..7 {
        for ([a, b, c, d], words) in STEPS.into_iter().zip(order.chunks(2)) {
            for (word, [first, second]) in words.iter().zip([[16, 12], [8, 7]]) {
                compress += &format!("add.u32 %v{a}, %v{a}, %m{word};\n");
                compress += &format!("add.u32 %v{a}, %v{a}, %v{b};\n{}", mix(d, a, first));
                compress += &format!("add.u32 %v{c}, %v{c}, %v{d};\n{}", mix(b, c, second));
            }
        }
        order = PERMUTATION.map(|index| order[index]);
    }
    compress += &lines(8, |i| format!("xor.b32 %v{i}, %v{i}, %v{};\n", i + 8));
    let shift_in = lines(15, |i| format!("prmt.b32 %m{i}, %m{i}, %m{}, 0x4321;\n", i + 1));
    include_str!("digest.ptx")
        .replace("{target}", if has_funnel_shift { "sm_35" } else { "sm_30" })
        .replace("{compress}", &compress)
        .replace("{clear}", &lines(16, |i| format!("mov.u32 %m{i}, 0;\n")))
        .replace("{shift_in}", &(shift_in + "prmt.b32 %m15, %m15, %spare, 0x4321;"))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// One launch, which makes one level of the tree.
pub(super) struct Pass {
    pub threads: u64,
    pub parameters: [u64; 6],
}

/// The scratch memory is the digest, a node for each segment, and two levels that take turns.
fn levels(len: u64, segment: u64) -> [u64; 3] {
    let nodes = len.min(segment).div_ceil(CHUNK).max(MOST_SEGMENTS);
    let first = (1 + MOST_SEGMENTS) * NODE;
    let second = first + nodes * NODE;
    [first, second, second + nodes.div_ceil(2) * NODE]
}

pub(super) fn scratch_bytes(len: u64) -> u64 {
    levels(len, SEGMENT)[2]
}

/// The launches that leave the digest at the start of `scratch`, or `None` for an array that the
/// kernel cannot take. `segment` is a power of two of chunks.
pub(super) fn passes(from: u64, len: u64, scratch: u64, segment: u64) -> Option<Vec<Pass>> {
    let segments = len.div_ceil(segment);
    if !from.is_multiple_of(16) || !(1..=MOST_SEGMENTS).contains(&segments) {
        return None;
    }
    let levels = levels(len, segment);
    let mut passes = Vec::new();
    let mut reduce = |mut from: u64, mut bytes: u64, mut first_chunk: Option<u64>, top: u64| {
        for level in [levels[0], levels[1]].into_iter().cycle() {
            let threads = bytes.div_ceil(if first_chunk.is_some() { CHUNK } else { 2 * NODE });
            let to = if threads == 1 { top } else { scratch + level };
            let (is_parent, is_root) = (first_chunk.is_none().into(), (to == scratch).into());
            let parameters = [from, to, bytes, first_chunk.unwrap_or(0), is_parent, is_root];
            passes.push(Pass { threads, parameters });
            if threads == 1 {
                break;
            }
            (from, bytes, first_chunk) = (to, threads * NODE, None);
        }
    };
    let tops = if segments == 1 { scratch } else { scratch + NODE };
    for index in 0..segments {
        let offset = index * segment;
        reduce(from + offset, segment.min(len - offset), Some(offset / CHUNK), tops + index * NODE);
    }
    if segments > 1 {
        reduce(tops, segments * NODE, None, scratch);
    }
    Some(passes)
}

#[cfg(test)]
mod tests {
    use archsweep_model::Digest;
    use archsweep_reference::{Buffer, End, Launch, Program, buffer_address};

    use super::*;

    fn on_reference(program: &Program, bytes: &[u8], segment: u64) -> Digest {
        let len = bytes.len() as u64;
        let mut scratch = vec![0; scratch_bytes(len) as usize];
        for pass in passes(buffer_address(0), len, buffer_address(1), segment).unwrap() {
            let buffer = |bytes| Buffer { bytes, output: true, ..Buffer::default() };
            let launch = Launch {
                entry: "digest".to_owned(),
                grid: [pass.threads.div_ceil(32) as u32, 1, 1],
                block: [32, 1, 1],
                parameters: pass.parameters.map(|it| it.to_le_bytes().to_vec()).to_vec(),
                buffers: vec![buffer(bytes.to_vec()), buffer(scratch)],
                ..Launch::default()
            };
            let mut report = program.run(launch, &|| false).unwrap();
            assert_eq!((report.end, report.hazards), (End::Finished, vec![]), "{len} bytes");
            scratch = report.buffers.remove(1).bytes;
        }
        Digest(*scratch.first_chunk().unwrap())
    }

    #[test]
    fn the_kernel_matches_the_host_around_every_boundary() {
        let mut bytes = vec![0; 34 << 10];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let blocks = (1..16).map(|blocks| blocks * 64);
        let chunks = (1..=9).chain([16, 17, 32, 33]).map(|chunks| chunks * 1024);
        let edges = [2, 32, 1024 + 32].into_iter().chain(blocks).chain(chunks);
        let sizes: Vec<usize> = edges.flat_map(|edge| [edge - 1, edge, edge + 1]).collect();
        for (has_funnel_shift, segment) in [(true, SEGMENT), (false, 4 * CHUNK)] {
            let program = Program::link(&[ptx(has_funnel_shift).as_str()]).unwrap();
            for &len in &sizes {
                let bytes = &bytes[..len];
                assert_eq!(on_reference(&program, bytes, segment), Digest::of(bytes), "{len}");
            }
        }
    }

    #[test]
    fn what_the_kernel_cannot_take_is_left_to_the_host() {
        let takes = |from, len| passes(from, len, 0, SEGMENT).is_some();
        assert!(takes(16, BUFFER_BYTES));
        assert!(!takes(16, BUFFER_BYTES + 1) && !takes(16, 0) && !takes(8, 64));
    }
}
