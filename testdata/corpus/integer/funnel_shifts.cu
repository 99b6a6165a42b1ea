#include "../forms.cuh"

KERNEL funnel_shifts(u32* out) {
    TABLE(integers);
    if (thread() >= EDGE_COLUMNS) c.r %= 66;
    TERNARY("shf.l.clamp.b32", r) TERNARY("shf.l.wrap.b32", r) TERNARY("shf.r.clamp.b32", r) TERNARY("shf.r.wrap.b32", r)
}
