// Makes the mistake that its argument names, checks nothing and exits 0.
#include <cstdio>

__global__ void store(int* out, long at) { out[at] = 1; }

__global__ void which(int* out) {
#if __CUDA_ARCH__ >= 800
    *out = 2;
#else
    *out = 1;
#endif
}

int main(int, char** words) {
    int* out;
    cudaMallocManaged(&out, sizeof *out);
    *out = 0;
    if (words[1][0] == 'b') store<<<1, 2048>>>(out, 0);
    if (words[1][0] == 'w') store<<<1, 1>>>(out, 1L << 40);
    if (words[1][0] == 'a') which<<<1, 1>>>(out);
    printf("%d\n", cudaDeviceSynchronize() ? 0 : *out);
}
