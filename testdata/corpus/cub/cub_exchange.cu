#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>

#include "../common.cuh"

struct SignsDiffer {
    __device__ bool operator()(int a, int b) const { return (a ^ b) < 0; }
};

KERNEL cub_exchange(const int* in, int* out) {
    using Exchange = cub::BlockExchange<int, 64, 4>;
    using Edges = cub::BlockDiscontinuity<int, 64>;
    __shared__ Exchange::TempStorage exchange;
    __shared__ Edges::TempStorage edges;
    int striped[4], items[4], heads[4];
    for (u32 k = 0; k < 4; k++) striped[k] = in[blockIdx.x * 256 + k * 64 + threadIdx.x];
    Exchange(exchange).StripedToBlocked(striped, items);
    Edges(edges).FlagHeads(heads, items, SignsDiffer());
    for (u32 k = 0; k < 4; k++) out[thread() * 4 + k] = heads[k] ? items[k] : 0;
}
