// Prints what a build without optimisation can change, though nothing is wrong.
#include <cstdio>
#include <cstring>

__global__ void scale(int n, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = __fmul_rn(i, 0.37f);
    if (i < n) out[i] = x * 1.1f - x * x;
#ifdef RACE
    __shared__ int seen[256];
    seen[threadIdx.x] = i;
    if (seen[threadIdx.x ^ 1] == -77) ((int*)out)[i] = 0;
#endif
}

// Only one of many launches adds `kick`.
__global__ void step(float* u, int t, float kick) {
    float x = u[threadIdx.x];
    x = x * 0.9f - x * x;
    if (t == 7) x += kick * 0.25f;
    u[threadIdx.x] = x;
}

// The subtraction leaves little but the error of the division.
__global__ void excess(float* out) {
    float x = threadIdx.x + 3;
    out[threadIdx.x] = __fdividef(x + 1e-5f, x) - 1;
}

// What it prints is in no memory that is compared.
__global__ void tell(float* out) { printf("%f\n", out[0]); }

__global__ void repair(float* u) { u[threadIdx.x] = 0; }

void simulate(float* u, const char* mode) {
    float values[256];
    for (int i = 0; i < 256; i++) values[i] = (i + 1) * 1e-3f;
    cudaMemcpy(u, values, sizeof values, cudaMemcpyHostToDevice);
    for (int t = 0; t < 12; t++) step<<<1, 256>>>(u, t, 1);
    cudaMemcpy(values, u, sizeof values, cudaMemcpyDeviceToHost);
    if (!strcmp(mode, "numbers")) printf("%.6e\n", values[0]);
    else puts(values[0] > 0 ? "PASS" : "FAIL");
    if (!strcmp(mode, "repair") && values[0] <= 0) repair<<<1, 256>>>(u);
}

int main(int words, char** word) {
    int block = 64;
    float *out, values[256];
    cudaMalloc((void**)&out, sizeof values);
    if (words > 2) return simulate(out, word[2]), 0;
    if (!strcmp(word[1], "cancel") || !strcmp(word[1], "tell")) {
        excess<<<1, 256>>>(out);
        if (!strcmp(word[1], "tell")) tell<<<1, 1>>>(out);
        cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
        for (float value : values) printf("%.3f\n", value * 1e7);
        return 0;
    }
    if (!strcmp(word[1], "shape")) {
        cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&block, (void*)scale, 64, 0, 0);
        printf("blocks of %d threads\n", block *= 64);
    }
    scale<<<256 / block, block>>>(256, out);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    if (!strcmp(word[1], "print")) for (float value : values) printf("%.9g\n", value);
}
