#include <cuda_fp16.h>

#include "../common.cuh"

KERNEL gemm_half(const __half2* a, const __half2* b, __half* c) {
    __half2 sum = __float2half2_rn(0);
    for (u32 k = 0; k < 16; k++) sum = __hfma2(a[thread() / 16 * 16 + k], b[thread() % 16 * 16 + k], sum);
    c[thread()] = __hmax(__float2half(__low2float(sum) + __high2float(sum)), __hneg(__habs(__low2half(sum))));
}
