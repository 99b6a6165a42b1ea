// Scales each value by its warp's largest count and adds it to itself.
extern "C" __global__ void scaled_peak(const int* count, const float* values, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float peak = __reduce_max_sync(0xffffffffu, count[i]);
    out[i] = 0.013f * peak * values[i] + values[i];
}
