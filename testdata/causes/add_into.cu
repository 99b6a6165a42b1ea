// Adds the sum of each pair to the output.
extern "C" __global__ void add_into(const unsigned* pairs, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] += pairs[2 * i] + pairs[2 * i + 1];
}
