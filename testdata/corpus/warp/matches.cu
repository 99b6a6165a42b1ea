#include "../forms.cuh"

KERNEL matches(u32* out) {
    TABLE(integers);
    int same;
    rows.put(__match_any_sync(WARP, a.r % 5)), rows.put(__match_any_sync(WARP, c.l & 0x300000001));
    rows.put(__match_all_sync(WARP, b.r, &same)), rows.put(same);
    rows.put(__match_all_sync(WARP, b.l >> 32, &same)), rows.put(same);
    u32 peers = __match_any_sync(WARP, c.r % 3);
    rows.put(__shfl_sync(peers, a.r, __ffs(peers) - 1));
}
