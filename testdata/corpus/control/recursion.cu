#include "../common.cuh"

__device__ __noinline__ u32 paths(u32 right, u32 down) {
    return right == 0 || down == 0 ? right + 1 : paths(right - 1, down) * 3 ^ paths(right, down - 1);
}

__device__ __noinline__ u32 ping(u32 depth, u32* above);

__device__ __noinline__ u32 pong(u32 depth, u32* above) { return depth ? ping(depth - 1, above) + *above : 1; }

__device__ __noinline__ u32 ping(u32 depth, u32* above) {
    u32 mine = *above += depth;
    u32 below = pong(depth, &mine);
    return below * 5 + mine;
}

KERNEL recursion(u32* out) {
    u32 t = threadIdx.x, seed = t;
    out[t] = paths(t % 4, t / 16) + ping(t % 3, &seed);
}
