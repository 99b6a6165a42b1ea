// The direction of each point, in steps of a millionth of a radian.
#include <cmath>

template <class Real> __device__ Real heading(Real x, Real y) { return std::atan2(y, x); }

extern "C" __global__ void heading_bin(const float* x, const float* y, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = int(floorf(1e6f * heading(x[i], y[i])));
}
