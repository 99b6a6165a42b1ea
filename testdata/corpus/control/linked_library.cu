#include "linked.cuh"

static __device__ u32 salt[2] = {1000, 2000};
static __device__ __noinline__ u32 season(u32 x) { return x ^ salt[x % 2]; }

__constant__ u32 primes[4] = {2, 3, 5, 7};
__device__ u32 (*exported)(u32) = season;

__device__ u32 digest(u32 x) { return call_back(season(x)) + repeated<3>(~x) * primes[x % 4]; }
