// Reverses each block's values through a padded tile.
extern "C" __global__ void wide_tile(const int* values, int* out) {
    __shared__ int tile[256][PITCH];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x][0] = values[i];
    __syncthreads();
    out[i] = tile[255 - threadIdx.x][0];
}
