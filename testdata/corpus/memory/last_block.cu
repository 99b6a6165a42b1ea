#include "../common.cuh"

// A fence and a flag. Which block finishes last is open, so the result is inexact.
KERNEL last_block(const u32* in, volatile u32* partial, u32* ticket, u32* out) {
    __shared__ u32 total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, in[thread()]);
    __syncthreads();
    if (threadIdx.x != 0) return;
    partial[blockIdx.x] = total;
    __threadfence();
    if (atomicInc(ticket, gridDim.x) != gridDim.x - 1) return;
    __threadfence();
    u32 folded = 0;
    for (u32 block = 0; block < gridDim.x; block++) folded = folded * 31 + partial[block];
    *out = folded;
}
