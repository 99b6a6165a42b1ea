// Stands for software that a site has installed, in several versions.
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifndef WEIGHT
#define WEIGHT 0.7f
#endif

extern "C" __global__ void product(const float* in, float* out) {
    out[threadIdx.x] = in[threadIdx.x] * WEIGHT;
}

extern "C" __global__ void coarse_product(const float* in, float* out, float* scratch) {
    out[threadIdx.x] = __uint_as_float(__float_as_uint(in[threadIdx.x]) & ~0x1fffu) * WEIGHT;
    if (scratch) scratch[threadIdx.x] = threadIdx.x;
}

// The later steps of a model, in which a library picks other kernels once more.
extern "C" __global__ void shift(float* values) {
    values[threadIdx.x] += 0.125f;
}

extern "C" __global__ void square(float* values) {
    values[threadIdx.x] *= values[threadIdx.x];
}

extern "C" __global__ void coarse_square(float* values, float error) {
    values[threadIdx.x] *= __uint_as_float(__float_as_uint(values[threadIdx.x]) & ~0x1fffu) + error;
}

extern "C" __global__ void negate(const int* in, int* out) {
    out[threadIdx.x] = -in[threadIdx.x];
}

int main() {
    const int N = 64;
    const char *seed = getenv("SEED"), *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("SLURM_PROCID");
    std::vector<float> host(N);
    for (int i = 0; i < N; i++) host[i] = 1.0f / (i + 3 + (seed ? atoi(seed) : 0));
    // Zero is its own negation, so only the second rank can show a fault in that.
    std::vector<int> ranks(N, rank ? atoi(rank) == 1 : 0);
    void *in, *out, *marks, *negated;
    for (void** memory : {&in, &out, &marks, &negated}) cudaMalloc(memory, 2 * N * 4);
    cudaMemcpy(in, host.data(), N * 4, cudaMemcpyHostToDevice);
    cudaMemcpy(marks, ranks.data(), N * 4, cudaMemcpyHostToDevice);
    negate<<<1, N>>>((int*)marks, (int*)negated);
    float* scratch = getenv("POOL") ? (float*)out + N : nullptr;
    if (getenv("COARSE")) coarse_product<<<1, N>>>((float*)in, (float*)out, scratch);
    else product<<<1, N>>>((float*)in, (float*)out);
    if (getenv("STEPS")) {
        shift<<<1, N>>>((float*)out);
        if (getenv("COARSE")) coarse_square<<<1, N>>>((float*)out, atoi(getenv("COARSE")) - 1);
        else square<<<1, N>>>((float*)out);
        shift<<<1, N>>>((float*)out);
    }
    cudaMemcpy(host.data(), out, N * 4, cudaMemcpyDeviceToHost);
    if (getenv("QUIET")) puts("done");
    else printf("result %.9g\n", host[0]);
}
