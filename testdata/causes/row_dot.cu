// The dot product of each row of 16 doubles with one vector.
extern "C" __global__ void row_dot(const double* rows, const double* v, double* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0.0;
    for (int k = 0; k < 16; ++k) sum += rows[16 * i + k] * v[k];
    out[i] = sum;
}
