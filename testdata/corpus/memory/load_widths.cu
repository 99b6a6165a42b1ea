#include "../common.cuh"

KERNEL load_widths(const u8* in, i64* out) {
    const u8* from = in + thread() * 8;
    i64* to = out + thread() * 8;
#define LOAD(index, op, offset) asm(op " %0, [%1+" #offset "];" : "=l"(to[index]) : "l"(from));
    LOAD(0, "ld.s8", 3) LOAD(1, "ld.u8", 7) LOAD(2, "ld.s16", 2) LOAD(3, "ld.u16", 6)
    LOAD(4, "ld.s32", 4) LOAD(5, "ld.u32", 0) LOAD(6, "ld.b64", 0)
    to[7] = *reinterpret_cast<const signed char*>(from) * *reinterpret_cast<const short*>(from + 4);
}
