// The height of a wave at each phase.
extern "C" __global__ void wave_height(const float* phase, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = sinf(phase[i]);
}
