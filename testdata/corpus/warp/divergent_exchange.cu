#include "../common.cuh"

// Lanes meet at different instructions, and in groups that the data chooses.
KERNEL divergent_exchange(const u32* in, u32* out) {
    __shared__ u32 posted[64];
    u32 t = threadIdx.x, x = in[thread()], odd = __ballot_sync(WARP, x & 1);
    if (x & 1) {
        posted[t] = __shfl_sync(odd, x, 31 - __clz(odd));
        __syncwarp();
        x += posted[t ^ 1];
    } else {
        for (u32 n = x % 7; n > 0; n--) x = scramble(x);
        posted[t] = x + __popc(__ballot_sync(~odd, x & 2));
        __syncwarp();
        x ^= posted[t ^ 31];
    }
    out[thread()] = x;
}
