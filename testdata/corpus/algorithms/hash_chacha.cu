#include "../common.cuh"

__device__ void quarter(u32& a, u32& b, u32& c, u32& d) {
    a += b, d ^= a, d = d << 16 | d >> 16;
    c += d, b ^= c, b = b << 12 | b >> 20;
    a += b, d ^= a, d = d << 8 | d >> 24;
    c += d, b ^= c, b = b << 7 | b >> 25;
}

KERNEL hash_chacha(const u32* key, u32* out) {
    u32 s[16];
    for (u32 i = 0; i < 16; i++) s[i] = key[i] + (i == 12) * thread();
    for (u32 round = 0; round < 10; round++) {
        for (u32 i = 0; i < 4; i++) quarter(s[i], s[4 + i], s[8 + i], s[12 + i]);
        for (u32 i = 0; i < 4; i++) quarter(s[i], s[4 + (i + 1) % 4], s[8 + (i + 2) % 4], s[12 + (i + 3) % 4]);
    }
    for (u32 i = 0; i < 16; i++) out[thread() * 16 + i] = s[i] + key[i];
}
