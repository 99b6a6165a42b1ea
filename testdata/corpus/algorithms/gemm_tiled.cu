#include "../common.cuh"

// C (32 x 32) = A (32 x 48) B (48 x 32).
KERNEL gemm_tiled(const float* a, const float* b, float* c) {
    __shared__ float left[16][16], right[16][16];
    u32 x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (u32 start = 0; start < 48; start += 16) {
        left[y][x] = a[row * 48 + start + x];
        right[y][x] = b[(start + y) * 32 + column];
        __syncthreads();
        for (u32 k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * 32 + column] = sum;
}
