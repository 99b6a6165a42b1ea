// Doubles each value.
extern "C" __global__ void __launch_bounds__(THREADS) bounded_block(const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 2 * values[i];
}
