// A product, a sum and a quotient, each rounded once.
extern "C" __global__ void pinned_rounding(const float* a, const float* b, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = __fdiv_rn(__fadd_rn(__fmul_rn(a[i], b[i]), a[i]), b[i]);
}
