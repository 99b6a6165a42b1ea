#include "../common.cuh"

template <class Vector> __device__ void reverse(const uint4* from, uint4* to) {
    constexpr int COUNT = sizeof(uint4) / sizeof(Vector);
    for (int k = 0; k < COUNT; k++) {
        Vector v = reinterpret_cast<const Vector*>(from)[k];
        auto first = v.x;
        v.x = v.y ^ 1, v.y = first;
        reinterpret_cast<Vector*>(to)[COUNT - 1 - k] = v;
    }
}

KERNEL vectors(const uint4* in, uint4* out) {
    __shared__ uint4 staged[64];
    staged[63 - threadIdx.x] = in[thread()];
    __syncthreads();
    reverse<char4>(&staged[threadIdx.x], out + thread() * 4);
    reverse<short4>(in + thread(), out + thread() * 4 + 1);
    reverse<int2>(&staged[threadIdx.x ^ 1], out + thread() * 4 + 2);
    reverse<ulonglong2>(in + thread(), out + thread() * 4 + 3);
}
