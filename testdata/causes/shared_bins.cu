// A weighted histogram for each block.
extern "C" __global__ void shared_bins(const unsigned* key, const float* weight, float* out) {
    __shared__ float bins[8];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 8) bins[threadIdx.x] = 0.0f;
    __syncthreads();
    atomicAdd(&bins[key[i] % 8u], weight[i]);
    __syncthreads();
    if (threadIdx.x < 8) out[8 * blockIdx.x + threadIdx.x] = bins[threadIdx.x];
}
