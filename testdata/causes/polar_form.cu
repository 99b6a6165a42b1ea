// Each point as a radius and an angle.
extern "C" __global__ void polar_form(const float* x, const float* y, float* radius, float* angle) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    radius[i] = sqrtf(fmaf(x[i], x[i], __fmul_rn(y[i], y[i])));
    angle[i] = atan2f(y[i], x[i]);
}
