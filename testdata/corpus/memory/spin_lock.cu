#include "../common.cuh"

// Lanes of one warp wait for each other here. The order is open, so the result is inexact.
KERNEL spin_lock(const u32* in, u32* lock, volatile u32* out) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    out[0] = out[0] + in[thread()];
    out[1] = out[1] + 1;
    __threadfence();
    atomicExch(lock, 0);
}
