#include "../forms.cuh"

KERNEL warp_reductions(u32* out) {
    TABLE(integers);
    u32 x = a.r ^ b.r;
    for (u32 part = 0; part < 2; part++) {
        u32 mask = part == 0 ? WARP : 0xFFu << (threadIdx.x & 24);
        rows.put(__reduce_add_sync(mask, x)), rows.put(__reduce_min_sync(mask, x)), rows.put(__reduce_max_sync(mask, x));
        rows.put(__reduce_min_sync(mask, int(x))), rows.put(__reduce_max_sync(mask, int(x)));
        rows.put(__reduce_and_sync(mask, x)), rows.put(__reduce_or_sync(mask, x)), rows.put(__reduce_xor_sync(mask, x));
    }
}
