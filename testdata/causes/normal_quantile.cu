// Turns uniform samples near 1 into the tail of a normal distribution.
extern "C" __global__ void normal_quantile(const float* uniform, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 1.41421356f * erfinvf(uniform[i]);
}
