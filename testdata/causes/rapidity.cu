// The rapidity of a particle from its momentum over its mass.
extern "C" __global__ void rapidity(const float* ratio, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = asinhf(ratio[i]);
}
