// The size of a droplet, damped by its age and its tilt.
extern "C" __global__ void droplet(const float* volume, const float* age, const float* tilt, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = cbrtf(volume[i]) * expf(-age[i]) * cosf(tilt[i]);
}
