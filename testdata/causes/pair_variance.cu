// The variance of two close samples, as the mean square less the squared mean.
extern "C" __global__ void pair_variance(const float* a, const float* b, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float mean = 0.5f * (a[i] + b[i]);
    out[i] = 0.5f * (a[i] * a[i] + b[i] * b[i]) - mean * mean;
}
