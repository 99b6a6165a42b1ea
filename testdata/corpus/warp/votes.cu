#include "../forms.cuh"

KERNEL votes(u32* out) {
    TABLE(integers);
    bool holds = scramble(thread()) % 64 < thread() / 32 * 2;
    rows.put(__ballot_sync(WARP, holds)), rows.put(__all_sync(WARP, holds)), rows.put(__any_sync(WARP, holds));
    rows.put(__uni_sync(WARP, holds));
    // Each half votes alone.
    u32 half = threadIdx.x & 16 ? 0xFFFF0000 : 0xFFFF;
    rows.put(__ballot_sync(half, holds)), rows.put(__all_sync(half, holds)), rows.put(__any_sync(half, holds));
}
