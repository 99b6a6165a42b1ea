#include "../common.cuh"

KERNEL block_votes(const u32* in, u32* out) {
    bool holds = in[thread()] % 3 < blockIdx.x;
    out[thread() * 3] = __syncthreads_count(holds);
    out[thread() * 3 + 1] = __syncthreads_and(holds) != 0;
    out[thread() * 3 + 2] = __syncthreads_or(holds) != 0;
}
