// Each mode has a kernel die in its sixth launch, and looks at no error until the end.
#include <cstdio>
#include <cstring>

const int N = 64, STEPS = 8;
const size_t TAG = 1ull << 62;

__global__ void advance(int* step) { step[threadIdx.x]++; }

__global__ void wild(const int* step, int* out, int* unset) {
    int* to = step[threadIdx.x] == 6 ? unset : out;
    to[threadIdx.x] = 1;  // out_of_bounds
}

// The source never traps. Some releases of ptxas lose the minus sign.
__global__ void pick(const int* step, const int* in, int* out, int when) {
    int a = in[threadIdx.x], b = in[N + threadIdx.x], c = in[2 * N + threadIdx.x];
    int best = max(max(a, -b), c);
    out[threadIdx.x] = best;
    if (step[threadIdx.x] == when && best < 0) __trap();
}

__global__ void insist(const int* step) {
    if (step[threadIdx.x] == 6) __trap();
}

// Sound, unless `pick` gives it what it cannot.
__global__ void follow(const int* best, int* unset) {
    if (best[threadIdx.x] < 0) unset[threadIdx.x] = 1;
}

// Its read past the end does not stop it.
__global__ void halo(const int* step, int* out) {
    out[threadIdx.x] = step[threadIdx.x + 1];
    if (step[threadIdx.x] == 6) __trap();
}

// No snapshot has the memory behind a pointer with a tag in it, so every replay goes astray.
__global__ void tagged(const int* step, size_t in, int* out, int* unset) {
    out[threadIdx.x] = ((const int*)(in ^ TAG))[threadIdx.x];
    if (step[threadIdx.x] == 6) unset[threadIdx.x] = 1;
}

int main(int words, char** word) {
    auto is = [&](const char* mode) { return !strcmp(word[1], mode) || !strcmp(word[words - 1], mode); };
    int *step, *in, *out, start[3 * N];
    cudaMalloc((void**)&step, N * sizeof(int));
    cudaMalloc((void**)&out, N * sizeof(int));
    cudaMalloc((void**)&in, sizeof start);
    cudaMemsetAsync(step, 0, N * sizeof(int), 0);
    for (int at = 1; at <= STEPS; at++) {
        for (int i = 0; i < 3 * N; i++) start[i] = at == 6 ? -1 - i : 1;
        cudaMemcpy(in, start, sizeof start, cudaMemcpyHostToDevice);
        advance<<<1, N>>>(step);
        if (is("wild")) wild<<<1, N>>>(step, out, nullptr);
        if (is("pick")) pick<<<1, N>>>(step, in, out, is("follow") ? 0 : 6);
        if (is("follow")) follow<<<1, N>>>(out, nullptr);
        if (is("tagged")) tagged<<<1, N>>>(step, (size_t)in ^ TAG, out, nullptr);
        if (is("halo")) halo<<<1, N>>>(step, out);
        if (is("insist")) insist<<<1, N>>>(step);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
