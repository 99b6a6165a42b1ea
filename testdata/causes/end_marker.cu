// Copies a list and closes it with a marker.
extern "C" __global__ void end_marker(int n, const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = values[i];
    if (i == n - 1) out[n] = -1;
}
