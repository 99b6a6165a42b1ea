// Keeps each word whose flag, a single bit, is a valid one.
extern "C" __global__ void bit_window(const unsigned* words, const unsigned* place, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned flag = 1u << place[i];
    out[i] = flag != 0 ? words[i] : 0;
}
