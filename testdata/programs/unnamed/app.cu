// Memory that no argument plainly points to.
#include <cstdio>
#include <cstdlib>
#include <cstring>

const int N = 32;
const size_t TAG = size_t(5) << 56;

__global__ void tagged(const int* in, size_t out) { ((int*)(out ^ TAG))[threadIdx.x] = in[threadIdx.x] + 1; }

__global__ void linked(const size_t* next) { ((int*)(*next ^ TAG))[threadIdx.x] = 1; }

__global__ void racing(const int*, size_t out) {
    __shared__ int seen[N];
    seen[threadIdx.x] = threadIdx.x;
    __syncthreads();
    seen[N - 1 - threadIdx.x] += seen[threadIdx.x];
    ((int*)(out ^ TAG))[threadIdx.x] = 1;
    __syncthreads();
    if (seen[threadIdx.x] < 0) __trap();
}

__global__ void shifted(int* out, ptrdiff_t by) { out[by + threadIdx.x] = 1; }

struct List {
    int* items;
    size_t length;
};

__global__ void grow(List* lists, int seed) {
    int length = max(-seed, 1 + int(threadIdx.x));
    lists[blockIdx.x * N + threadIdx.x] = {(int*)malloc(sizeof(int) * N), size_t(length)};
}

int main(int, char** word) {
    auto is = [&](const char* mode) { return !strcmp(word[1], mode); };
    int *in, *out;
    List* lists;
    cudaMalloc((void**)&in, N * sizeof(int));
    cudaMalloc((void**)&out, N * sizeof(int));
    cudaMalloc((void**)&lists, 8 * N * sizeof(List));
    if (is("tagged")) tagged<<<1, N>>>(in, (size_t)out ^ TAG);
    if (is("racing")) racing<<<1, N>>>(in, (size_t)out ^ TAG);
    if (is("linked")) {
        size_t next = (size_t)out ^ TAG;
        cudaMemcpy(in, &next, sizeof next, cudaMemcpyHostToDevice);
        linked<<<1, N>>>((size_t*)in);
    }
    // It jumps over the padding, into the next allocation.
    if (is("overrun")) shifted<<<1, N>>>(in, out - in);
    if (is("many")) grow<<<8, N>>>(lists, 70);
    if (is("one")) grow<<<1, 1>>>(lists, 70);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    puts("PASS");
}
