// Keeps the low bits of each word.
extern "C" __global__ void guarded_mask(const unsigned* words, const unsigned* bits, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned k = bits[i];
    out[i] = words[i] & (k < 32 ? (1u << k) - 1 : 0xffffffffu);
}
