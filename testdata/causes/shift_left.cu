// Moves every value one place towards the start.
extern "C" __global__ void shift_left(int n, const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i - 1] = values[i];
    if (i == n - 1) out[i] = 0;
}
