// The sum of each row of 40 values, through a tile of 64.
extern "C" __global__ void ragged_sum(int width, const unsigned* rows, unsigned* out) {
    __shared__ unsigned tile[64];
    if (threadIdx.x < width) tile[threadIdx.x] = rows[blockIdx.x * width + threadIdx.x];
    __syncthreads();
    if (threadIdx.x != 0) return;
    unsigned sum = 0;
    for (int k = 0; k < 64; ++k) sum += tile[k];
    out[blockIdx.x] = sum;
}
