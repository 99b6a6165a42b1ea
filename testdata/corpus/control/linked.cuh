#include "../common.cuh"

extern __constant__ u32 primes[4];
extern __device__ u32 (*exported)(u32);
__device__ u32 digest(u32 x);
__device__ u32 call_back(u32 x);

// Both files get a copy, and the linker keeps one.
template <int Times> __device__ __noinline__ u32 repeated(u32 x) {
    for (int n = 0; n < Times; n++) x = scramble(x);
    return x;
}
