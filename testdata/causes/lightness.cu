// The perceived lightness of each luminance.
extern "C" __global__ void lightness(const float* luminance, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 116.0f * cbrtf(luminance[i]) - 16.0f;
}
