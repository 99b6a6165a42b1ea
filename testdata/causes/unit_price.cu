// One quotient for each element.
extern "C" __global__ void unit_price(const float* total, const float* amount, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = total[i] / amount[i];
}
