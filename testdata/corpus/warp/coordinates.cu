#include "../common.cuh"

KERNEL coordinates(u32* out) {
    u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    u32 within = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    u32 *to = out + (block * blockDim.x * blockDim.y * blockDim.z + within) * 3, lane, below, from;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt; mov.u32 %2, %%lanemask_ge;" : "=r"(lane), "=r"(below), "=r"(from));
    to[0] = lane + warpSize * gridDim.z, to[1] = below, to[2] = from;
}
