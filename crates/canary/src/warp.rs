//! What the threads of a warp do together.

use crate::{kernel::Kernel, values::words};

const THREADS: usize = 512;

/// `right` gives a thread's `out` from its warp's values `v` and its lane.
fn warp(name: &str, body: &str, right: fn(&[u32], usize) -> u32) -> Kernel {
    let values = words(1, THREADS);
    let answers = values.chunks(32).flat_map(|warp| (0..32).map(move |lane| right(warp, lane)));
    Kernel::new(format!("warp_{name}"), THREADS, body)
        .input("v", values.clone())
        .output("out", answers)
}

pub(crate) fn sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &it| sum.wrapping_add(it))
}

fn ballot(warp: &[u32], test: impl Fn(u32) -> bool) -> u32 {
    warp.iter().enumerate().map(|(lane, &it)| u32::from(test(it)) << lane).sum()
}

pub(crate) fn kernels() -> Vec<Kernel> {
    vec![
        warp("shuffle", "out[i] = __shfl_sync(WARP, v[i], v[i] % 32);", |v, lane| v[v[lane] as usize % 32]),
        warp("shuffle_up", "out[i] = __shfl_up_sync(WARP, v[i], 3, 16);", |v, lane| v[if lane % 16 < 3 { lane } else { lane - 3 }]),
        warp("shuffle_down", "out[i] = __shfl_down_sync(WARP, v[i], 5, 8);", |v, lane| v[if lane % 8 < 3 { lane + 5 } else { lane }]),
        warp(
            "shuffle_wide",
            "
            const u64 square = __shfl_xor_sync(WARP, (u64)v[i] * v[i], 21);
            out[i] = square ^ square >> 32;",
            |v, lane| {
                let square = u64::from(v[lane ^ 21]).pow(2);
                (square ^ square >> 32) as u32
            },
        ),
        warp("ballot", "out[i] = __ballot_sync(WARP, v[i] % 3 == 0);", |v, _| ballot(v, |it| it.is_multiple_of(3))),
        warp("votes", "out[i] = !!__any_sync(WARP, v[i] % 40 == 0) + 2 * !!__all_sync(WARP, v[i] % 50 != 1);", |v, _| {
            u32::from(v.iter().any(|it| it % 40 == 0)) + 2 * u32::from(v.iter().all(|it| it % 50 != 1))
        }),
        warp(
            "butterfly_sum",
            "
            u32 sum = v[i];
            for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(WARP, sum, step);
            out[i] = sum;",
            |v, _| sum(v),
        ),
        warp(
            "scan",
            "
            u32 sum = v[i];
            for (int step = 1; step < 32; step *= 2) {
                const u32 before = __shfl_up_sync(WARP, sum, step);
                if (lane >= step) sum += before;
            }
            out[i] = sum;",
            |v, lane| sum(&v[..=lane]),
        ),
        warp(
            "divergent_leader",
            "
            const u32 odd = __ballot_sync(WARP, v[i] & 1);
            u32 first = 7;
            if (v[i] & 1) first = __shfl_sync(odd, v[i], __ffs(odd) - 1);
            out[i] = first;",
            |v, lane| v.iter().copied().find(|it| it & v[lane] & 1 == 1).unwrap_or(7),
        ),
        warp(
            "exchange",
            "
            __shared__ u32 slots[256];
            slots[t] = v[i];
            __syncwarp();
            const u32 mirrored = slots[t ^ 31];
            __syncwarp();
            slots[t] = mirrored - v[i];
            __syncwarp();
            out[i] = slots[t ^ 1];",
            |v, lane| v[lane ^ 30].wrapping_sub(v[lane ^ 1]),
        ),
        warp("match", "out[i] = __match_any_sync(WARP, v[i] % 5);", |v, lane| ballot(v, |it| it % 5 == v[lane] % 5)).requires("7.0"),
        warp("reduce", "out[i] = __reduce_add_sync(WARP, v[i]) ^ __reduce_min_sync(WARP, v[i]) ^ __reduce_max_sync(WARP, (i32)v[i]);", |v, _| {
            let signed_most = v.iter().fold(i32::MIN, |most, &it| most.max(it as i32));
            sum(v) ^ v.iter().copied().fold(u32::MAX, u32::min) ^ signed_most as u32
        })
        .requires("8.0"),
    ]
}
