#include "../common.cuh"

struct Entry { char tag; short count; double weight; const char* name; const int* number; };

__device__ int numbers[6] = {-1, 2, -3, 4};
__device__ Entry entries[3] = {{'a', -7, 0.1, "first", numbers + 2}, {'b', 300, -1e-310, "second", numbers + 5}, {'c', 1, 3, "third", numbers}};
__constant__ float grid[2][3] = {{1.5f, -0.0f, 1e-40f}, {3e38f}};
__device__ i64 zeroed[4];

KERNEL initialisers(double* out) {
    u32 t = threadIdx.x;
    const Entry& entry = entries[t % 3];
    double parts[4] = {entry.weight, grid[t / 4 % 2][t % 3], double(entry.name[t % 5] * entry.count + entry.tag),
                       double(*entry.number + zeroed[t % 4])};
    out[t] = parts[t % 4];
}
