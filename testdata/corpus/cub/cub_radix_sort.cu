#include <cub/block/block_radix_sort.cuh>

#include "../common.cuh"

KERNEL cub_radix_sort(const float* in, float* keys_out, u32* order) {
    using Sort = cub::BlockRadixSort<float, 64, 4, u32>;
    __shared__ Sort::TempStorage storage;
    float keys[4];
    u32 places[4];
    for (u32 k = 0; k < 4; k++) places[k] = thread() * 4 + k, keys[k] = in[places[k]];
    Sort(storage).Sort(keys, places);
    for (u32 k = 0; k < 4; k++) keys_out[thread() * 4 + k] = keys[k], order[thread() * 4 + k] = places[k];
}
