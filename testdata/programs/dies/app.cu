// Each mode has a kernel die in its sixth launch, and looks at no error until the end.
#include <cstdio>
#include <cstring>

const int N = 64, STEPS = 8;

__global__ void advance(int* step) { step[threadIdx.x]++; }

__global__ void wild(const int* step, int* out, int* unset) {
    int* to = step[threadIdx.x] == 6 ? unset : out;
    to[threadIdx.x] = 1;  // out_of_bounds
}

// The source never traps. Some releases of ptxas lose the minus sign.
__global__ void pick(const int* step, const int* in, int* out) {
    int a = in[threadIdx.x], b = in[N + threadIdx.x], c = in[2 * N + threadIdx.x];
    int best = max(max(a, -b), c);
    out[threadIdx.x] = best;
    if (step[threadIdx.x] == 6 && best < 0) __trap();
}

__global__ void insist(const int* step) {
    if (step[threadIdx.x] == 6) __trap();
}

int main(int, char** word) {
    auto is = [&](const char* mode) { return !strcmp(word[1], mode); };
    int *step, *in, *out, start[3 * N];
    cudaMalloc((void**)&step, N * sizeof(int));
    cudaMalloc((void**)&out, N * sizeof(int));
    cudaMalloc((void**)&in, sizeof start);
    cudaMemsetAsync(step, 0, N * sizeof(int), 0);
    for (int at = 1; at <= STEPS; at++) {
        for (int i = 0; i < 3 * N; i++) start[i] = at == 6 ? -1 - i : 0;
        if (is("pick")) cudaMemcpy(in, start, sizeof start, cudaMemcpyHostToDevice);
        advance<<<1, N>>>(step);
        if (is("wild")) wild<<<1, N>>>(step, out, nullptr);
        if (is("pick")) pick<<<1, N>>>(step, in, out);
        if (is("insist")) insist<<<1, N>>>(step);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
