// Squares a matrix of small whole numbers, so that every sum is exact in any order.
#include <cublas_v2.h>

#include <cstdio>

constexpr int n = 64;

__global__ void fill(float* a) { a[blockIdx.x * n + threadIdx.x] = (blockIdx.x + 3 * threadIdx.x) % 7; }

int main() {
    float *a, *c, one = 1, zero = 0, total = 0;
    cudaMallocManaged(&a, n * n * sizeof *a);
    cudaMallocManaged(&c, n * n * sizeof *c);
    fill<<<n, n>>>(a);
    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n);
    cudaDeviceSynchronize();
    for (int i = 0; i < n * n; ++i) total += c[i];
    printf("total = %.1f\n", total);
    fwrite(c, sizeof *c, n * n, fopen("square.bin", "wb"));
}
