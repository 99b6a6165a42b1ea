// Gathers one value from each row.
extern "C" __global__ void far_gather(long long stride, const int* rows, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = rows[i * stride];
}
