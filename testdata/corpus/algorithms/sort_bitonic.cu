#include "../common.cuh"

KERNEL sort_bitonic(const float* in, float* out) {
    __shared__ float keys[128];
    u32 t = threadIdx.x;
    keys[t] = in[thread()];
    for (u32 run = 2; run <= 128; run *= 2)
        for (u32 gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            if (t & gap) continue;
            float low = fminf(keys[t], keys[t + gap]), high = fmaxf(keys[t], keys[t + gap]);
            keys[t] = t & run ? high : low;
            keys[t + gap] = t & run ? low : high;
        }
    __syncthreads();
    out[thread()] = keys[t];
}
