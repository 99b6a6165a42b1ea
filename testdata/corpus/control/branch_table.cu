#include "../common.cuh"

KERNEL branch_table(u32* out) {
    u32 x = threadIdx.x;
    asm("{ ways: .branchtargets twice, more, less; brx.idx %1, ways;"
        "twice: shl.b32 %0, %0, 1; more: add.u32 %0, %0, 100; bra end; less: sub.u32 %0, %0, 7; end: }"
        : "+r"(x) : "r"(x % 3));
    out[threadIdx.x] = x;
}
