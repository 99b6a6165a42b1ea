// A quartic by Horner's rule.
extern "C" __global__ void horner(const float* x, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = x[i];
    out[i] = (((0.041f * v + 0.167f) * v + 0.499f) * v + 1.003f) * v + 0.998f;
}
