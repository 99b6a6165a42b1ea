// Rounding to the nearest whole number, for quantise.cu.
#pragma once

__device__ inline float nearest(float x) {
#if __CUDA_ARCH__ < 800
    return roundf(x);
#else
    return rintf(x);
#endif
}
