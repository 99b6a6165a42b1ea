#include "../common.cuh"

KERNEL reduce_tree(const float* in, float* out) {
    __shared__ float sums[256];
    u32 t = threadIdx.x;
    sums[t] = 0;
    for (u32 i = thread(); i < 3000; i += gridDim.x * blockDim.x) sums[t] += in[i];
    for (u32 half = 128; half > 0; half /= 2) {
        if (half >= 32) __syncthreads(); else __syncwarp();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) out[blockIdx.x] = sums[0];
}
