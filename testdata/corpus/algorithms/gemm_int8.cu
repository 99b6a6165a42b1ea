#include "../common.cuh"

KERNEL gemm_int8(const int* a, const int* b, signed char* c) {
    int sum = 0;
    for (u32 k = 0; k < 16; k++) sum = __dp4a(a[thread() / 16 * 16 + k], b[thread() % 16 * 16 + k], sum);
    c[thread()] = max(-128, min(127, sum >> 9));
}
