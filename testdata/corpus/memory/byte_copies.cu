#include "../common.cuh"

KERNEL byte_copies(const u8* in, u8* out) {
    u32 t = threadIdx.x;
    u64 unaligned;
    memset(out + t * 32, t, 32);
    memcpy(out + t * 32 + t % 3, in + t * 29, t % 19);
    memcpy(&unaligned, in + t * 7, 8);
    unaligned *= 0x10001;
    memcpy(out + t * 32 + 23, &unaligned, 8);
}
