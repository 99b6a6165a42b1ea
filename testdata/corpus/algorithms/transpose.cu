#include "../common.cuh"

// 40 rows of 50, which leaves ragged tiles.
KERNEL transpose(const float* in, float* out) {
    __shared__ float tile[32][33];
    u32 x = threadIdx.x, top = blockIdx.y * 32, left = blockIdx.x * 32;
    for (u32 y = threadIdx.y; y < 32; y += 8)
        if (top + y < 40 && left + x < 50) tile[y][x] = in[(top + y) * 50 + left + x];
    __syncthreads();
    for (u32 y = threadIdx.y; y < 32; y += 8)
        if (left + y < 50 && top + x < 40) out[(left + y) * 40 + top + x] = tile[x][y];
}
