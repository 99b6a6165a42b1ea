// The chance of two unlikely, independent events.
extern "C" __global__ void joint_chance(const float* p, const float* q, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = p[i] * q[i];
}
