#include "../common.cuh"

KERNEL spmv_warps(const u8* columns, const float* entries, const float* x, float* y) {
    u32 row = thread() / 32, end = row * 128 + scramble(row) % 129;
    float sum = 0;
    for (u32 k = row * 128 + thread() % 32; k < end; k += 32) sum = fmaf(entries[k], __ldg(x + columns[k]), sum);
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(WARP, sum, step);
    if (thread() % 32 == 0) y[row] = sum;
}
