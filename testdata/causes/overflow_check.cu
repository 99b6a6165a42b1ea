// Scales seconds to milliseconds, or gives -1 when that does not fit.
extern "C" __global__ void overflow_check(const int* seconds, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int s = seconds[i];
    int scaled = s * 1000;
    out[i] = scaled / 1000 == s ? scaled : -1;
}
