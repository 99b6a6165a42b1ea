#include "../common.cuh"

KERNEL fft(const float2* in, float2* out) {
    __shared__ float2 data[128];
    u32 t = threadIdx.x;
    for (u32 i = t; i < 128; i += 64) data[__brev(i) >> 25] = in[blockIdx.x * 128 + i];
    for (u32 half = 1; half < 128; half *= 2) {
        __syncthreads();
        u32 at = t / half * half * 2 + t % half;
        float sine, cosine;
        sincospif(-float(t % half) / half, &sine, &cosine);
        float2 even = data[at], odd = data[at + half];
        float x = odd.x * cosine - odd.y * sine, y = odd.x * sine + odd.y * cosine;
        data[at] = {even.x + x, even.y + y}, data[at + half] = {even.x - x, even.y - y};
    }
    __syncthreads();
    for (u32 i = t; i < 128; i += 64) out[blockIdx.x * 128 + i] = data[i];
}
