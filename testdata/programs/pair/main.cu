// Link-time optimisation inlines product(), and may then fuse it into the sum.
#include <cstdio>

extern __device__ float product(float a, float b);

__global__ void combine(float* x) {
    int i = threadIdx.x;
    x[i] = product(x[i], x[i + 64]) + x[i + 128];
}

int main() {
    float* x;
    cudaMallocManaged(&x, 192 * sizeof *x);
    for (int i = 0; i < 192; ++i) x[i] = 1.0f + 1.0f / (i + 3);
    combine<<<1, 64>>>(x);
    cudaDeviceSynchronize();
    for (int i = 0; i < 64; ++i) printf("x[%d] = %.9g\n", i, x[i]);
}
