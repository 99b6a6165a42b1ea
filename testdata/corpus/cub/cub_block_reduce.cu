#include <cub/block/block_reduce.cuh>

#include "../common.cuh"

KERNEL cub_block_reduce(const float* in, float* out) {
    using Warps = cub::BlockReduce<float, 96>;
    using Raking = cub::BlockReduce<float, 96, cub::BLOCK_REDUCE_RAKING>;
    __shared__ Warps::TempStorage warps;
    __shared__ Raking::TempStorage raking;
    float items[4];
    for (u32 k = 0; k < 4; k++) items[k] = in[thread() * 4 + k];
    float all = Warps(warps).Sum(items), some = Raking(raking).Sum(items[0], 70);
    if (threadIdx.x == 0) out[blockIdx.x * 2] = all, out[blockIdx.x * 2 + 1] = some;
}
