// The step from each value to the next.
extern "C" __global__ void forward_step(int n, const unsigned* values, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = values[i + 1] - values[i];
}
