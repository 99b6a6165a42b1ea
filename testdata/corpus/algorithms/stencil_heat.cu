#include "../common.cuh"

KERNEL stencil_heat(const double* in, double* out) {
    __shared__ double field[4][8][8];
    u32 x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, i = (z * 8 + y) * 8 + x;
    double heat = in[i];
    for (int step = 0; step < 6; step++) {
        field[z][y][x] = heat;
        __syncthreads();
        heat += 0.1 * (field[(z + 1) % 4][y][x] + field[(z + 3) % 4][y][x] + field[z][(y + 1) % 8][x]
            + field[z][(y + 7) % 8][x] + field[z][y][(x + 1) % 8] + field[z][y][(x + 7) % 8] - 6 * heat);
        __syncthreads();
    }
    out[i] = heat;
}
