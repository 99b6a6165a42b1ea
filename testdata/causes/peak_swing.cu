// The largest of each row's highs and negated lows.
extern "C" __global__ void peak_swing(const int* high, const int* low, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int peak = 0;
    for (int k = 0; k < 4; ++k) peak = max(max(peak, -low[4 * i + k]), high[4 * i + k]);
    out[i] = peak;
}
