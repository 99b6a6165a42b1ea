// A scaled bound for each element.
extern "C" __global__ void floor_gap(const int* a, const int* b, const int* c, const float* scale, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float bound = max(max(a[i], -b[i]), c[i]);
    out[i] = bound * scale[i] - scale[i] * scale[i];
}
