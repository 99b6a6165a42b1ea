// Looks up a word in each of two small tables on the stack.
__device__ __noinline__ unsigned multiples(unsigned word, int filled) {
    unsigned table[32];
    unsigned salt[4] = {3, 5, 7, 11};
    for (int k = 0; k < filled; ++k) table[k] = word * (k + salt[0]) + salt[3];
    return table[word % 32u];
}

__device__ __noinline__ unsigned powers(unsigned word, int filled) {
    unsigned table[32];
    unsigned power = 1;
    for (int k = 0; k < filled; ++k) table[k] = power *= word;
    return table[word >> 27];
}

extern "C" __global__ void stale_table(int filled, const unsigned* words, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned first = multiples(words[i], 32);
    out[i] = first ^ powers(words[i], filled);
}
