#include "../common.cuh"

KERNEL life(const u8* in, bool* out) {
    __shared__ bool alive[2][16][16];
    u32 x = threadIdx.x, y = threadIdx.y;
    alive[0][y][x] = in[y * 16 + x] < 90;
    for (u32 step = 0; step < 6; step++) {
        __syncthreads();
        u32 count = 0;
        for (u32 n = 0; n < 9; n++) count += alive[step % 2][(y + n / 3 + 15) % 16][(x + n % 3 + 15) % 16];
        alive[1 - step % 2][y][x] = count == 3 || (count == 4 && alive[step % 2][y][x]);
    }
    out[y * 16 + x] = alive[0][y][x];
}
