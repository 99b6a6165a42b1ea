// Adds up the scaled values of each of four kinds.
#if __CUDA_ARCH__ >= 800
constexpr float SCALE = 0.5f;
#else
constexpr float SCALE = 0.75f;
#endif

extern "C" __global__ void biased_total(const float* values, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&out[i % 4], values[i] * SCALE);
}
