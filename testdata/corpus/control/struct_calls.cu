#include "../common.cuh"

struct Padded { signed char small; double wide; short parts[3]; float4 vector; };

__device__ __noinline__ Padded advance(Padded p, signed char step, bool flip) {
    p.parts[step & 1] ^= p.small;
    return {static_cast<signed char>(p.small ^ step), fma(p.wide, 0.5, double(p.vector.w)), {p.parts[2], p.parts[0], p.parts[1]},
            flip ? make_float4(p.vector.w, p.vector.x, p.vector.y, p.vector.z) : p.vector};
}

__device__ __noinline__ short narrowed(int x) { return short(x); }

KERNEL struct_calls(const int* in, double* out) {
    int x = in[threadIdx.x];
    Padded p = {-3, double(x), {1, narrowed(x), -9}, make_float4(1, 2, 3, x)};
    for (int n = 0; n < 4; n++) p = advance(p, static_cast<signed char>(x >> n), x >> n & 1);
    out[threadIdx.x] = p.wide + (p.small + p.parts[0] + p.parts[1] * p.parts[2]);
}
