// Gathers values into a tile and writes the tile out in reverse.
extern "C" __global__ void mirror_tile(const int* index, const int* values, int* out) {
    __shared__ int tile[512];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = values[index[i]];
    out[i] = tile[511 - threadIdx.x];
}
