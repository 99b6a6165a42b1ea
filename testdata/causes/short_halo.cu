// Joins each word with its right neighbour, through shared memory.
extern "C" __global__ void short_halo(const unsigned* words, unsigned* out) {
    extern __shared__ unsigned tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = words[i];
    __syncthreads();
    out[i] = tile[threadIdx.x] ^ tile[threadIdx.x + 1];
}
