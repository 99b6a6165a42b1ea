// After a change: nvcc -ptx -arch=compute_80 kernels.cu

// Mostly global memory.
extern "C" __global__ void scale_add(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 3 * in[i] + in[i ^ 1];
}

// Mostly shared memory and barriers.
extern "C" __global__ void block_scan(const unsigned* in, unsigned* out) {
    __shared__ unsigned sums[256];
    unsigned t = threadIdx.x, i = blockIdx.x * 256 + t;
    sums[t] = in[i];
#pragma unroll 1
    for (unsigned step = 1; step < 256; step *= 2) {
        __syncthreads();
        unsigned before = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += before;
    }
    out[i] = sums[t];
}

// Shuffles, and an atomic that threads contend for.
extern "C" __global__ void warp_totals(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = in[i];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    atomicAdd(&out[i % 64], sum);
}

// Arithmetic in a loop that each lane leaves at another time.
extern "C" __global__ void ragged_hash(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, hash = in[i];
#pragma unroll 1
    for (unsigned round = hash % 32; round > 0; --round) hash = (hash ^ hash >> 15) * 2654435761u;
    out[i] = hash;
}
