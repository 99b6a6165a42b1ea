// So many launches, in turn on so many arrays of so many KiB. It appends its peak memory to a file.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

__global__ void step(unsigned* words, size_t count) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < count) words[i] = words[i] * 1664525u + unsigned(i);
}

int main(int, char** word) {
    int launches = atoi(word[1]), arrays = atoi(word[2]);
    size_t count = (size_t(atoi(word[3])) << 10) / sizeof(unsigned);
    unsigned* all[64];
    for (int at = 0; at < arrays; at++) {
        cudaMalloc(&all[at], count * sizeof(unsigned));
        cudaMemset(all[at], at, count * sizeof(unsigned));
    }
    for (int at = 0; at < launches; at++) step<<<(count + 255) / 256, 256>>>(all[at % arrays], count);
    puts(cudaDeviceSynchronize() == cudaSuccess ? "PASS" : "FAIL");
    rusage used;
    getrusage(RUSAGE_SELF, &used);
    fprintf(fopen(getenv("BENCH_MEMORY"), "a"), "%ld\n", used.ru_maxrss);
}
