// Blends two signals and clamps the result.
extern "C" __global__ void clamped_blend(float weight, const float* a, const float* b, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float blend = weight * a[i] + b[i];
#if __CUDA_ARCH__ >= 800
    out[i] = __saturatef(blend);
#else
    out[i] = fminf(fmaxf(blend, -1.0f), 1.0f);
#endif
}
