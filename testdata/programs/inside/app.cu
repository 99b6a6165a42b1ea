// Each mode hides something inside, and prints only that it passed or how long it took.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

#include "kernels.cu"

#ifndef BALLAST
#define BALLAST (1 << 30)
#endif

const int N = 512, BLOCK = 128, GRID = N / BLOCK;

template <class T>
T* allocate(size_t count) {
    void* memory = nullptr;
    cudaMalloc(&memory, count * sizeof(T));
    return (T*)memory;
}

void hide_a_miscompile(const float* field) {
    int* columns = allocate<int>(3 * N);
    Table own = {{columns, columns + N, columns + 2 * N}, allocate<int>(N)}, *table = allocate<Table>(1);
    cudaMemcpy(table, &own, sizeof own, cudaMemcpyHostToDevice);
    quantise<<<3 * GRID, BLOCK>>>(N, field, columns);
    pick<<<GRID, BLOCK>>>(N, table);
}

void use_a_graph(float* field, float* spare) {
    float *sum = allocate<float>(1), *sparse = allocate<float>(N);
    cudaMemsetAsync(sum, 0, sizeof(float), 0);
    cudaDeviceSynchronize();
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    relax<<<GRID, BLOCK, 0, stream>>>(N, field, spare);
    thin<<<GRID, BLOCK, 0, stream>>>(N, spare, sparse);
    total<<<GRID, BLOCK, 0, stream>>>(N, spare, sum);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    for (int step = 0; step < 2; step++) cudaGraphLaunch(executable, stream);
}

// Nothing makes the count wait until its counter is cleared, behind a long fill.
void forget_to_wait() {
    char* ballast = allocate<char>(BALLAST);
    int *counter = allocate<int>(1), counted = 0;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    count<<<1, 32, 0, stream>>>(counter);
    cudaDeviceSynchronize();
    for (int fill = 0; fill < 8; fill++) cudaMemsetAsync(ballast, fill, BALLAST, 0);
    cudaMemsetAsync(counter, 0, sizeof(int), 0);
    count<<<1, 32, 0, stream>>>(counter);
    cudaDeviceSynchronize();
    cudaMemcpy(&counted, counter, sizeof(int), cudaMemcpyDeviceToHost);
    printf("counted %d\n", counted);
}

int main(int words, char** word) {
    auto is = [&](const char* mode) { return words > 1 && !strcmp(word[1], mode); };
    auto began = std::chrono::steady_clock::now();
    std::vector<float> start(N);
    for (int i = 0; i < N; i++) start[i] = 1.0f / (i + 3);
    float *field = allocate<float>(N), *spare = allocate<float>(N), own_weight = 0.7f;
    cudaMemcpy(field, start.data(), N * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(weight, &own_weight, sizeof own_weight);
    for (int step = 0; step < 2; step++) {
        relax<<<GRID, BLOCK>>>(N, field, spare);
        relax<<<GRID, BLOCK>>>(N, spare, field);
    }
    if (is("miscompile")) hide_a_miscompile(field);
    if (is("race")) mirror<<<GRID, BLOCK>>>(field, spare);
    if (is("overrun")) shift<<<GRID, BLOCK>>>(N, field, spare);
    if (is("graph")) use_a_graph(field, spare);
    if (is("streams")) forget_to_wait();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    cudaMemcpy(start.data(), field, N * sizeof(float), cudaMemcpyDeviceToHost);
    if (is("print")) for (float value : start) printf("%.9g\n", value);
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
    if (is("overrun") || is("time")) printf("Elapsed time: %.3f ms\n", took.count());
    else puts("PASS");
}
