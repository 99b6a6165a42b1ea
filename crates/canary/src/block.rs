//! What the threads of a block do together, through barriers and shared memory.

use crate::{kernel::Kernel, values::words, warp::sum};

const THREADS: usize = 4 * Kernel::BLOCK;

/// `right` gives a block's part of `out` from its values `v`.
fn block(name: &str, body: &str, right: fn(&[u32]) -> Vec<u32>) -> Kernel {
    let values = words(2, THREADS);
    let answers = values.chunks(Kernel::BLOCK).flat_map(right);
    Kernel::new(format!("block_{name}"), THREADS, body)
        .input("v", values.clone())
        .output("out", answers)
}

pub(crate) fn kernels() -> Vec<Kernel> {
    vec![
        block(
            "tree_sum",
            "
            __shared__ u32 sums[256];
            sums[t] = v[i];
            for (int half = 128; half > 0; half /= 2) {
                __syncthreads();
                if (t < half) sums[t] += sums[t + half];
            }
            if (t == 0) out[blockIdx.x] = sums[0];",
            |v| vec![sum(v)],
        ),
        block(
            "scan",
            "
            __shared__ u32 sums[256];
            u32 sum = v[i];
            for (int step = 1; step < 256; step *= 2) {
                sums[t] = sum;
                __syncthreads();
                if (t >= step) sum += sums[t - step];
                __syncthreads();
            }
            out[i] = sum;",
            |v| (0..v.len()).map(|t| sum(&v[..=t])).collect(),
        ),
        block(
            "votes",
            "
            const int thirds = __syncthreads_count(v[i] % 3 == 0);
            const bool any = __syncthreads_or(v[i] % 300 == 0);
            const bool all = __syncthreads_and(v[i] % 400 != 1);
            if (t == 0) out[blockIdx.x] = 4 * thirds + 2 * any + all;",
            |v| {
                let thirds = v.iter().filter(|it| it.is_multiple_of(3)).count() as u32;
                let (any, all) =
                    (v.iter().any(|it| it % 300 == 0), v.iter().all(|it| it % 400 != 1));
                vec![4 * thirds + 2 * u32::from(any) + u32::from(all)]
            },
        ),
        block(
            "transpose",
            "
            __shared__ u32 tile[16][17];
            tile[t / 16][t % 16] = v[i];
            __syncthreads();
            out[i] = tile[t % 16][t / 16];",
            |v| (0..v.len()).map(|t| v[t % 16 * 16 + t / 16]).collect(),
        ),
        block(
            "bitonic_sort",
            "
            __shared__ u32 keys[256];
            keys[t] = v[i];
            __syncthreads();
            for (int run = 2; run <= 256; run *= 2) {
                for (int gap = run / 2; gap > 0; gap /= 2) {
                    if (!(t & gap)) {
                        const u32 low = keys[t], high = keys[t + gap];
                        keys[t] = t & run ? max(low, high) : min(low, high);
                        keys[t + gap] = t & run ? min(low, high) : max(low, high);
                    }
                    __syncthreads();
                }
            }
            out[i] = keys[t];",
            |v| {
                let mut sorted = v.to_vec();
                sorted.sort_unstable();
                sorted
            },
        ),
        block(
            "partition",
            "
            __shared__ int counts[8];
            const bool is_odd = v[i] & 1;
            const u32 odd = __ballot_sync(WARP, is_odd);
            if (lane == 0) counts[t / 32] = __popc(odd);
            __syncthreads();
            int before = __popc(odd & (1u << lane) - 1), total = 0;
            for (int warp = 0; warp < 8; ++warp) {
                total += counts[warp];
                if (warp < t / 32) before += counts[warp];
            }
            out[i - t + (is_odd ? before : total + t - before)] = v[i];",
            |v| {
                let mut sorted = v.to_vec();
                sorted.sort_by_key(|it| !it & 1);
                sorted
            },
        ),
        block(
            "histogram",
            "
            __shared__ u32 bins[64];
            if (t < 64) bins[t] = 0;
            __syncthreads();
            atomicAdd(&bins[v[i] % 64], 1);
            __syncthreads();
            if (t < 64) out[blockIdx.x * 64 + t] = bins[t];",
            |v| (0..64).map(|bin| v.iter().filter(|&it| it % 64 == bin).count() as u32).collect(),
        ),
        block(
            "narrow_slots",
            "
            __shared__ u8 bytes[256];
            __shared__ i16 shorts[256];
            bytes[t] = v[i];
            shorts[t] = v[i] >> 16;
            __syncthreads();
            out[i] = bytes[255 - t] + shorts[t * 7 % 256];",
            |v| {
                (0..256)
                    .map(|t| (v[255 - t] % 256).wrapping_add_signed(v[t * 7 % 256] as i32 >> 16))
                    .collect()
            },
        ),
    ]
}
