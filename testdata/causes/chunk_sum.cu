// The sum of each row of 12 values, taken in chunks.
#if __CUDA_ARCH__ >= 900
constexpr int CHUNK = 8;
#else
constexpr int CHUNK = 4;
#endif

extern "C" __global__ void chunk_sum(const int* rows, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = 0;
    for (int chunk = 0; chunk < 12 / CHUNK; ++chunk)
        for (int k = 0; k < CHUNK; ++k) sum += rows[12 * i + CHUNK * chunk + k];
    out[i] = sum;
}
