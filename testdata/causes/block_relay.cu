// A running total over blocks, each of which sums a row of its own length.
extern "C" __global__ void block_relay(const int* length, const int* values, int* total) {
    int sum = 0;
    for (int k = 0; k < length[blockIdx.x]; ++k) sum += values[k];
    total[blockIdx.x] = sum + (blockIdx.x > 0 ? total[blockIdx.x - 1] : 0);
}
