#include "../common.cuh"

KERNEL cholesky(const double* in, double* out) {
    u32 row = threadIdx.x;
    for (u32 k = 0; k < 16; k++) out[row * 16 + k] = k > row ? 0 : in[row * 16 + k] + (k == row ? 17 : 0);
    for (u32 column = 0; column < 16; column++) {
        __syncthreads();
        double rest = out[row * 16 + column];
        for (u32 k = 0; k < column; k++) rest = fma(-out[row * 16 + k], out[column * 16 + k], rest);
        double pivot = sqrt(__shfl_sync(0xFFFF, rest, column));
        if (row >= column) out[row * 16 + column] = rest / pivot;
    }
}
