#include "../common.cuh"

KERNEL compact(const int* in, int* out) {
    __shared__ u32 counts[8];
    u32 t = threadIdx.x, kept = __ballot_sync(WARP, in[t] > 0), at = __popc(kept & ((1u << t % 32) - 1));
    if (t % 32 == 0) counts[t / 32] = __popc(kept);
    __syncthreads();
    for (u32 warp = 0; warp < t / 32; warp++) at += counts[warp];
    if (in[t] > 0) out[at] = in[t];
}
