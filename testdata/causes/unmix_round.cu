// Undoes one round of a 64-bit mixer.
extern "C" __global__ void unmix_round(unsigned long long key, const unsigned long long* state,
                                       unsigned long long* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long right = state[2 * i + 1], left = state[2 * i] ^ key;
    out[i] = (left - ((right << 13) + (right >> 51))) ^ right;
}
