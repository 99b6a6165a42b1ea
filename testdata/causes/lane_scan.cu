// The running sum within each warp.
extern "C" __global__ void lane_scan(const int* values, int* out) {
    __shared__ int sums[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x;
    sums[t] = values[i];
    for (int step = 1; step < 32; step *= 2) {
        __syncwarp();
        int before = t % 32 >= step ? sums[t - step] : 0;
        __syncwarp();
        sums[t] += before;
    }
    out[i] = sums[t];
}
