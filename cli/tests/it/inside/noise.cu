// Prints things that differ from run to run. Only some of them are results.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>

__global__ void fill(int* out, int seed) { out[threadIdx.x] = seed + threadIdx.x; }

// Its race shows in nothing that is printed.
__global__ void rotate(int* out) { out[threadIdx.x] += out[(threadIdx.x + 1) % 32]; }

__global__ void greet() { printf("block %d is here\n", blockIdx.x); }

// The scripted GPU has a steady clock, so the host adds the noise.
__global__ void timed(int* out, int noise) { out[threadIdx.x] = clock() + noise; }

__global__ void wait(const volatile int* flag, int* ticks) { *ticks = *flag ? 0 : clock(); }

int main(int, char** word) {
    auto is = [&](const char* mode) { return !strcmp(word[1], mode); };
    std::random_device chance;
    int *out, got[32], blocks[12];
    cudaMalloc((void**)&out, sizeof got);
    if (is("waits") || is("computes")) {
        // As a flag that the host sets in time, or not.
        got[0] = chance();
        cudaMemcpy(out, got, sizeof(int), cudaMemcpyHostToDevice);
        wait<<<1, 1>>>(out, out + 1);
        if (is("computes")) fill<<<1, 32>>>(out, got[0]);
        printf("launch, late\n%.2f, %.2f\n", chance() % 100000 / 100.0, getenv("LD_PRELOAD") ? 1.0 : chance() % 2);
        return cudaDeviceSynchronize();
    }
    fill<<<1, 32>>>(out, is("seeded") ? chance() % 100000 : 5);
    if (is("clock") || is("sum") || is("price")) timed<<<1, 32>>>(out, is("price") ? chance() % 100000 : 0);
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    if (is("clock") || is("sum")) printf("%s = %.2f\n", is("sum") ? "sum" : "efficiency", (got[0] + chance() % 100000) / 100.0);
    if (is("price")) printf("price = %.2f\n", got[0] / 100.0);
    if (is("unlabelled")) printf("memcopy:\t%.2f\n", chance() % 100000 / 100.0);
    if (is("racing")) rotate<<<1, 32>>>(out);
    if (is("labelled") || is("racing")) printf("checksum:\t%.2f\n", chance() % 100000 / 100.0);
    if (is("seeded")) printf("first:\t%.2f\n", got[0] / 100.0);
    if (is("names")) printf("queue%d is at %p\n", getpid(), (void*)got);
    // The scripted driver prints nothing, so the host does it in a GPU's open order.
    if (is("order") || is("lost")) greet<<<12, 1>>>();
    if (is("graph")) {
        cudaStream_t stream;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        greet<<<12, 1, 0, stream>>>();
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiateWithFlags(&executable, graph, 0);
        cudaGraphLaunch(executable, stream);
    }
    std::iota(blocks, blocks + 12, 0);
    std::shuffle(blocks, blocks + 12, chance);
    if (is("lost")) blocks[0] = 12 + chance() % 100000;
    if (is("order") || is("lost") || is("host") || is("graph"))
        for (int block : blocks) printf("block %d is here\n", block);
    if (is("threads"))
        for (int thread : blocks) printf(thread % 2 ? "thread %d has finished\n\n" : "thread %d uses %p\n", thread, (void*)got);
    puts("PASS");
    return cudaDeviceSynchronize();
}
