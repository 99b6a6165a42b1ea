// The bucket of each word, for buckets of 2 to the power of bits.
extern "C" __global__ void bucket_of(const unsigned* words, const unsigned* bits, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = words[i] / (1u << bits[i]);
}
