#include "../common.cuh"

__device__ u64 times(u64 a, u64 b, u64 modulus) {
    u64 high = __umul64hi(a, b) % modulus, low = a * b;
    for (int part = 3; part >= 0; part--) high = (high << 16 | (low >> 16 * part & 0xFFFF)) % modulus;
    return high;
}

KERNEL power_mod(const u64* in, u64* out) {
    u64 base = in[thread()], modulus = in[32 + thread()] >> 16 | 1, result = 1;
    for (u32 exponent = u32(base); exponent; exponent /= 2) {
        if (exponent & 1) result = times(result, base, modulus);
        base = times(base, base, modulus);
    }
    out[thread()] = result;
}
