#include "../common.cuh"

KERNEL reduce_argmax(const float* in, u32* out) {
    __shared__ u32 winners[4];
    u32 best = thread();
    for (int step = 1; step < 32; step *= 2) {
        u32 other = __shfl_xor_sync(WARP, best, step);
        if (in[other] > in[best] || (in[other] == in[best] && other < best)) best = other;
    }
    if (threadIdx.x % 32 == 0) winners[threadIdx.x / 32] = best;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (u32 other : winners) best = in[other] > in[best] ? other : best;
    out[blockIdx.x] = best;
}
