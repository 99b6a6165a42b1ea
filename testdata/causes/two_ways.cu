// The bits that are set anywhere in each warp.
extern "C" __global__ void two_ways(const unsigned* words, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned bits = 1u << words[i] % 32u;
#if __CUDA_ARCH__ >= 800
    bits = __reduce_or_sync(0xffffffffu, bits);
#else
    for (int step = 16; step > 0; step /= 2) bits |= __shfl_xor_sync(0xffffffffu, bits, step);
#endif
    out[i] = bits;
}
