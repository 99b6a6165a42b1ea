#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "../common.cuh"

namespace cg = cooperative_groups;

KERNEL thread_groups(const u32* in, u32* out) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    u32 x = in[thread()], *to = out + thread() * 4;
    to[0] = cg::reduce(tile, x, cg::plus<u32>());
    to[1] = cg::inclusive_scan(tile, x);
    tile.sync();
    to[2] = tile.shfl(x, 3) + tile.meta_group_rank();
    to[3] = tile.ballot(x & 1);
}
