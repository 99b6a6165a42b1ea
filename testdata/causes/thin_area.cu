// Twice the area of the triangle between two nearly equal vectors.
extern "C" __global__ void thin_area(const float* ax, const float* ay, const float* bx, const float* by,
                                     float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = ax[i] * by[i] - ay[i] * bx[i];
}
