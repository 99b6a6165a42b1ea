#include "../common.cuh"

// Threads contend, but the operations commute and their results are unused.
KERNEL atomic_totals(const u32* in, u32* words, u64* longs) {
    u32 x = in[thread()];
    atomicAdd(words, x), atomicSub(words + 1, x), atomicMin(words + 2, x >> 12), atomicMax(words + 3, x);
    atomicMin(reinterpret_cast<int*>(words + 4), int(x)), atomicXor(words + 5, x), atomicOr(words + 6, x & 0xF0F0);
    atomicAnd(words + 7, x | 0x1000);
    atomicAdd(longs, u64(x) << 20), atomicMax(longs + 1, u64(x) * x), atomicXor_system(longs + 2, u64(x) * x);
}
