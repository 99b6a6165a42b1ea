#include <cuda_bf16.h>

#include "../common.cuh"

__device__ float mean_of_row(float x) {
    for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(WARP, x, step);
    return x / 64;
}

KERNEL layer_norm(const __nv_bfloat162* in, __nv_bfloat162* out) {
    float2 v = __bfloat1622float2(in[thread()]);
    float mean = mean_of_row(v.x + v.y), x = v.x - mean, y = v.y - mean;
    float spread = sqrtf(mean_of_row(x * x + y * y) + 1e-5f);
    out[thread()] = __floats2bfloat162_rn(x / spread, y / spread);
}
