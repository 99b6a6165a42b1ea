#include "../common.cuh"

__constant__ int weights[8];
__device__ int state[64];

KERNEL symbols(int* out) {
    u32 t = threadIdx.x;
    out[t] = state[t] * weights[t % 8];
    state[t] -= weights[7 - t % 8];
}
