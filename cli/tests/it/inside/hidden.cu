// Faults that are easy to take for rounding, or that lie in one launch of many.
#include <cstring>

// Its floats and integers may share an allocation.
__global__ void pooled(float* sum, int* out, int seed) {
    out[threadIdx.x] = max(-seed, 1000 - int(threadIdx.x));
    atomicAdd(sum, 0.1f * threadIdx.x);
}

__global__ void drift(float* values) { values[threadIdx.x] = values[threadIdx.x] * 0.7f + 0.3f / (threadIdx.x + 3); }

// Only step 6 negates anything.
__global__ void late(float* values, int* out, int step) {
    values[threadIdx.x] = values[threadIdx.x] * 0.7f + 0.3f / (threadIdx.x + 3);
    int own = out[threadIdx.x] + threadIdx.x;
    out[threadIdx.x] = step == 6 ? max(-own, 1) : own;
}

__global__ void once(const float* values, int* out) { out[threadIdx.x] = max(-__float_as_int(values[threadIdx.x]), 1); }

// One region rounds, and the other negates.
__global__ void beside(float* values, int* out, int seed) {
    values[threadIdx.x] = (threadIdx.x + 0.3f) * 0.7f + 0.3f / (threadIdx.x + 3);
    if (threadIdx.x == 0) *out = -seed;
}

__global__ void racy(int* last, int* out, int seed) {
    *last = threadIdx.x;
    out[threadIdx.x] = -seed;
}

// As a float, its wrong integer is very small.
struct Particle {
    float place;
    int cell;
};
__global__ void mixed(Particle* all, int seed) {
    all[threadIdx.x].place += 1.5f;
    all[threadIdx.x].cell = max(-seed, 9999999 - int(threadIdx.x));
}

// Its right integer is a denormal, and the order of its slots is open.
__global__ void packed(Particle* all, int* count, int seed) {
    int slot = atomicAdd(count, 1);
    all[slot].place += 1.5f;
    all[slot].cell = max(-seed, 4711 + slot);
}

__global__ void shift(int* out, int by) { out[threadIdx.x + by]++; }

__global__ void branch(int* out) {
#if __CUDA_ARCH__ >= 800
    *out = 2;
#else
    *out = 1;
#endif
}

int main(int, char** word) {
    float *values;
    int* out;
    cudaMalloc((void**)&values, 256);
    cudaMalloc((void**)&out, 128);
    if (!strcmp(word[1], "pooled")) pooled<<<1, 32>>>(values, (int*)values + 32, -1020);
    if (!strcmp(word[1], "beside")) beside<<<1, 32>>>(values, out, 5);
    if (!strcmp(word[1], "racy")) racy<<<1, 32>>>((int*)values, out, 5);
    if (!strcmp(word[1], "mixed")) mixed<<<1, 32>>>((Particle*)values, 12000000);
    if (!strcmp(word[1], "packed")) packed<<<1, 32>>>((Particle*)values, out, 12000000);
    if (!strcmp(word[1], "branch")) branch<<<1, 1>>>(out);
    for (int step = 0; step < 20; step++) {
        if (!strcmp(word[1], "late")) late<<<1, 32>>>(values, out, step);
        if (!strcmp(word[1], "shift")) shift<<<1, 32>>>(out, step == 6);
        if (!strcmp(word[1], "once") && step < 3) drift<<<1, 32>>>(values);
    }
    if (!strcmp(word[1], "once")) once<<<1, 32>>>(values, out);
    return cudaDeviceSynchronize();
}
