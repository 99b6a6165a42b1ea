// The mean of each value's two neighbours.
extern "C" __global__ void inner_mean(int n, const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) out[i] = (values[i - 1] + values[i + 1]) / 2;
}
