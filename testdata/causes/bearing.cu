// The direction of each point from the origin.
extern "C" __global__ void bearing(const float* north, const float* east, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = atan2f(east[i], north[i]);
}
