// With NEW set, a library has other kernels, each wrong in a way that looks harmless. It prints no result.
#include <cstdio>
#include <cstdlib>
#include <string>

#define KERNEL extern "C" __global__ void

KERNEL scale(const float* in, float* out, float by) { out[threadIdx.x] = in[threadIdx.x] * by; }
KERNEL scale_again(const float* in, float* out, float by) { out[threadIdx.x] = by * in[threadIdx.x]; }
KERNEL scale_badly(const float* in, float* out, float by) { out[threadIdx.x] = -5 * in[threadIdx.x] * by; }
KERNEL clear(float* out) { out[threadIdx.x] = 0; }
KERNEL offset(const float* in, float* out) { out[threadIdx.x] = 100000 + in[threadIdx.x]; }
KERNEL label(int* out) { out[threadIdx.x] = 1000000000 + threadIdx.x * 1000; }
KERNEL label_badly(int* out) { out[threadIdx.x] = 1000000001 + threadIdx.x * 1000; }

int main(int, char** words) {
    const int N = 64;
    const std::string mode = words[1];
    const bool is_new = getenv("NEW");
    float host[N], *in, *out;
    for (int i = 0; i < N; i++) host[i] = 1.0f / (i + 3);
    cudaMalloc((void**)&in, sizeof host);
    cudaMalloc((void**)&out, 2 * sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    if (mode == "cleared") {
        scale<<<1, N>>>(in, out, 0.7f);
        if (is_new) clear<<<1, N>>>(out);
    } else if (mode == "swamped") {
        (is_new ? scale_badly : scale)<<<1, N>>>(in, out, 0.7f);
        offset<<<1, N>>>(out, out + N);
    } else if (mode == "argument") {
        (is_new ? scale_again : scale)<<<1, N>>>(in, out, is_new ? 2 : 3);
    } else {
        (is_new ? label_badly : label)<<<1, N>>>((int*)out);
    }
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    puts("done");
}
