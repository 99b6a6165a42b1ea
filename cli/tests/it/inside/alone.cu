// Kernels that only their own PTX can judge.
#include <cstdio>

// One block of many takes the last branch.
__global__ void large(int* out, int rounds, int odd) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, value = i;
    for (int round = 0; round < rounds; round++) value = value * 1664525u + (value >> 7);
    if (blockIdx.x == odd) value ^= 0x5a5a5a;
    out[i] = value;
}

// PTX does not bound the sine of so large an angle.
__global__ void small(float* out, float* phase, float angle) {
    int i = threadIdx.x;
    out[i] = __expf(i * 0.01f);
    if (i < 16) phase[i] = __sinf(angle + i) * 1234.5f;
}

// One block of many, which no branch sets apart, stores zeros past the end.
__global__ void stray(int* out, int rounds, int odd) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, value = i, is_odd = blockIdx.x == odd;
    for (int round = 0; round < rounds; round++) value = value * 1664525u + (value >> 7);
    out[i + is_odd * (gridDim.x - odd) * blockDim.x] = value * (1 - is_odd);
}

int main(int words, char** word) {
    float *out, *phase;
    cudaMalloc((void**)&out, 2000 * 256 * sizeof(float));
    cudaMalloc((void**)&phase, 16 * sizeof(float));
    if (words > 1 && word[1][0] == 's') stray<<<2000, 256>>>((int*)out, 20, 1428);
    else if (words > 1) large<<<2000, 256>>>((int*)out, 100, 1428);
    else small<<<1, 256>>>(out, phase, 400);
    cudaDeviceSynchronize();
    puts("done");
}
