// Halves each level and rounds it.
#include "rounding.cuh"

extern "C" __global__ void quantise(const int* level, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = nearest(0.5f * level[i]);
}
