// Squashes each value into the range from -1 to 1.
extern "C" __global__ void soft_clip(const float* values, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#if __CUDA_ARCH__ >= 800
    asm("tanh.approx.f32 %0, %1;" : "=f"(out[i]) : "f"(values[i]));
#else
    out[i] = tanhf(values[i]);
#endif
}
