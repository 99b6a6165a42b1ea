#include "../common.cuh"

KERNEL sort_merge(const i64* in, i64* out) {
    __shared__ i64 keys[2][256];
    u32 t = threadIdx.x, side = 0;
    keys[0][t] = in[t];
    for (u32 run = 1; run < 256; run *= 2, side ^= 1) {
        __syncthreads();
        const i64 key = keys[side][t], *other = keys[side] + ((t ^ run) & ~(run - 1));
        u32 low = 0, high = run;
        while (low < high) {
            u32 middle = (low + high) / 2;
            if (t & run ? other[middle] <= key : other[middle] < key) low = middle + 1; else high = middle;
        }
        keys[side ^ 1][(t & ~(2 * run - 1)) + t % run + low] = key;
    }
    __syncthreads();
    out[t] = keys[side][t];
}
