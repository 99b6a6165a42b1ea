#include "../common.cuh"

KERNEL histogram_shared(const u8* in, u32* bins) {
    __shared__ u32 local[64];
    if (threadIdx.x < 64) local[threadIdx.x] = 0;
    __syncthreads();
    for (u32 i = thread(); i < 4096; i += 512) atomicAdd(&local[in[i] / 4], 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}
