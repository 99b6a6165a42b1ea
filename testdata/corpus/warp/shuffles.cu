#include "../forms.cuh"

KERNEL shuffles(u32* out) {
    TABLE(integers);
    // The last operand holds a clamp and a segment mask, here of every width.
    u32 width = 32 >> blockIdx.x % 6, segment = (32 - width) << 8, lane = thread() % 2 ? b.r % 32 : thread() / 32 % 32;
#define SHUFFLE(mode, bounds) \
    ROW(l, "{ .reg .pred p; .reg .b32 v, ok; shfl.sync" mode ".b32 v|p, %1, %2, %3, -1; selp.u32 ok, 1, 0, p; " \
           "mov.b64 %0, {v, ok}; }", "r"(thread()), "r"(lane), "r"(bounds))
    SHUFFLE(".up", segment) SHUFFLE(".down", segment | 31) SHUFFLE(".bfly", segment | 31) SHUFFLE(".idx", segment | 31)
    SHUFFLE(".up", 5) SHUFFLE(".down", 20) SHUFFLE(".idx", 11)
    rows.put(__shfl_xor_sync(WARP, a.l, 5)), rows.put(__shfl_sync(WARP, a.r, int(c.r), 8));
}
