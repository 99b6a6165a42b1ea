// Quotients, followed by zeros up to a multiple of eight.
extern "C" __global__ void padded_ratio(int n, const float* a, const float* b, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a[i] / b[i];
    else if (i < (n + 7) / 8 * 8) out[i] = 0.0f;
}
