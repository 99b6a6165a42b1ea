// Adds each weight to the counter that its key selects.
extern "C" __global__ void plain_tally(const unsigned* key, const int* weight, int* tally) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tally[key[i] % 64u] += weight[i];
}
