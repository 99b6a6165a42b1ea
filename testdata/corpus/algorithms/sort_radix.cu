#include "../common.cuh"

KERNEL sort_radix(const u16* in, u16* out) {
    __shared__ u16 keys[32];
    u32 lane = threadIdx.x, below = (1u << lane) - 1;
    u16 key = in[thread()];
    for (u32 bit = 0; bit < 16; bit++) {
        u32 ones = __ballot_sync(WARP, key >> bit & 1);
        keys[key >> bit & 1 ? __popc(~ones) + __popc(ones & below) : __popc(~ones & below)] = key;
        __syncwarp();
        key = keys[lane];
        __syncwarp();
    }
    out[thread()] = key;
}
