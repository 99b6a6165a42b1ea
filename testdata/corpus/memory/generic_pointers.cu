#include "../common.cuh"

__constant__ u32 fixed[4] = {11, 22, 33, 44};

__device__ __noinline__ u32 space_of(const void* p) {
    return __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p) + 8 * __isConstant(p);
}

__device__ __noinline__ u32 fetch(const u32* p) { return *p; }

KERNEL generic_pointers(const u32* in, u32* out) {
    __shared__ u32 shared[64];
    u32 t = threadIdx.x, local[2] = {in[t] + 1, in[t] + 2};
    shared[63 - t] = ~in[t];
    __syncthreads();
    const u32* round_trip = static_cast<u32*>(__cvta_shared_to_generic(__cvta_generic_to_shared(shared + t)));
    const u32* places[4] = {in + thread(), round_trip, local + t / 4 % 2, fixed + t / 4 % 4};
    out[thread() * 2] = fetch(places[t % 4]);
    out[thread() * 2 + 1] = space_of(places[t % 4]);
}
