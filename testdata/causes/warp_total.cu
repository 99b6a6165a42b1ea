// The sum of each warp's values.
extern "C" __global__ void warp_total(const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = values[i];
#if __CUDA_ARCH__ >= 800
    sum = __reduce_add_sync(0xffffffffu, sum);
#else
    for (int step = 16; step > 1; step /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, step);
#endif
    if (i % 32 == 0) out[i / 32] = sum;
}
