#include "../common.cuh"

// One warp produces and the other consumes, with a barrier for "full" and one for "empty".
KERNEL named_barriers(const u32* in, u32* out) {
    __shared__ u32 slot[32];
    u32 lane = threadIdx.x % 32, total = 0;
    for (u32 round = 0; round < 4; round++) {
        if (threadIdx.x < 32) {
            slot[lane] = in[blockIdx.x * 128 + round * 32 + lane];
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            total = total * 3 + slot[31 - lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    if (threadIdx.x >= 32) out[blockIdx.x * 32 + lane] = total;
}
