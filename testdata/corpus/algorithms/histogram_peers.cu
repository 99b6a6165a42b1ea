#include "../common.cuh"

KERNEL histogram_peers(const float* in, u64* bins) {
    int bin = min(__float2int_rd(fmaf(in[thread()], 8, 8)), 15);
    u32 peers = __match_any_sync(WARP, bin);
    if (__ffs(peers) - 1 == threadIdx.x % 32) atomicAdd(&bins[bin], u64(__popc(peers)));
}
