#include "../common.cuh"

__device__ u32 rotate(u32 x, u32 y) { return __funnelshift_l(x, x, y); }
__device__ u32 blend(u32 x, u32 y) { return x * 33 ^ y; }
__device__ u32 shuffle(u32 x, u32 y) { return scramble(x + y); }
__device__ u32 (*steps[3])(u32, u32) = {rotate, blend, shuffle};

KERNEL function_pointers(const u32* in, u32* out) {
    u32 x = in[thread()];
    for (u32 n = 0; n < 6; n++) x = steps[x % 3](x, n + 1);
    out[thread()] = x;
}
