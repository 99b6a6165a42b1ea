// The least value in each warp.
extern "C" __global__ void warp_least(const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = __reduce_min_sync(0xffffffffu, values[i]);
}
