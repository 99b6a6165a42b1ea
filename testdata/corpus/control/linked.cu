#include "linked.cuh"

// The other file has a function and a variable of these names too.
static __device__ u32 salt[2] = {3, 5};
static __device__ __noinline__ u32 season(u32 x) { return x * salt[x % 2]; }

__device__ u32 call_back(u32 x) { return season(x) + 1; }

KERNEL linked(const u32* in, u32* out) {
    u32 t = threadIdx.x;
    out[t] = digest(in[t]) + primes[t % 4] + repeated<3>(in[t]) + exported(t);
}
