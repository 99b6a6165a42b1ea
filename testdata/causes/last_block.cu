// The sum of all values: the block that finishes last adds up the partial sums.
extern "C" __global__ void last_block(const int* values, volatile int* partial, unsigned* done, int* out) {
    int sum = 0;
    for (int k = 0; k < 32; ++k) sum += values[32 * blockIdx.x + k];
    partial[blockIdx.x] = sum;
    __threadfence();
    if (atomicAdd(done, 1u) != gridDim.x - 1) return;
    __threadfence();
    int total = 0;
    for (int block = 0; block < gridDim.x; ++block) total += partial[block];
    *out = total;
}
