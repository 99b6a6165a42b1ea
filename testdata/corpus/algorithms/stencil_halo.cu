#include "../common.cuh"

KERNEL stencil_halo(const float* in, float* out) {
    __shared__ float tile[18][18];
    int left = blockIdx.x * 16, top = blockIdx.y * 16, x = threadIdx.x + 1, y = threadIdx.y + 1;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 18 * 18; i += 256)
        tile[i / 18][i % 18] = in[min(max(top + i / 18 - 1, 0), 31) * 32 + min(max(left + i % 18 - 1, 0), 31)];
    __syncthreads();
    float around = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1];
    out[(top + y - 1) * 32 + left + x - 1] = fmaf(0.15f, around, 0.4f * tile[y][x]);
}
