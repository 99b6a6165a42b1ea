#include "../common.cuh"

KERNEL hash_crc(const u8* in, u32* out) {
    __shared__ u32 table[256];
    u32 entry = threadIdx.x, crc = ~0u;
    for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xEDB88320 : 0);
    table[threadIdx.x] = entry;
    __syncthreads();
    for (u32 i = 0; i < 16; i++) crc = table[(crc ^ in[threadIdx.x * 16 + i]) & 255] ^ crc >> 8;
    out[threadIdx.x] = ~crc;
}
