#include "../common.cuh"

KERNEL early_exit(const u32* in, u32* out) {
    __shared__ u32 kept[70];
    u32 t = threadIdx.x, staying = __ballot_sync(WARP, t < 70);
    if (t >= 70) return;
    kept[t] = in[thread()];
    __syncthreads();
    out[blockIdx.x * 70 + t] = __shfl_xor_sync(staying, kept[69 - t], 1);
}
