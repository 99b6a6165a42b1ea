#include <cub/block/block_scan.cuh>

#include "../common.cuh"

KERNEL cub_block_scan(const u32* in, u32* out) {
    using Raking = cub::BlockScan<u32, 128>;
    using Warps = cub::BlockScan<u32, 128, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ union { Raking::TempStorage raking; Warps::TempStorage warps; } storage;
    u32 items[2] = {in[thread() * 2], in[thread() * 2 + 1]}, total;
    Raking(storage.raking).ExclusiveSum(items, items);
    __syncthreads();
    Warps(storage.warps).InclusiveSum(items, items, total);
    out[thread() * 2] = items[0], out[thread() * 2 + 1] = items[1] ^ total;
}
