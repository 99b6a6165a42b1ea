// The side of a square of a given area.
extern "C" __global__ void side_length(const float* area, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = sqrtf(area[i]);
}
