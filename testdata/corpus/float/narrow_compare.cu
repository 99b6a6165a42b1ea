#include "../forms.cuh"

KERNEL narrow_compare(u32* out) {
    TABLE(halves);
#define ORDERS(order) TEST("setp" order ".f16", h) TEST("setp" order ".bf16", h) BINARY("set" order ".f16x2.f16x2", r)
    EACH_FLOAT_ORDER(ORDERS)
    TEST("setp.eq.ftz.f16", h) BINARY("set.lt.f16.f16", h) BINARY("set.gtu.u32.f16x2", r) OP2("set.le.u32.f16", r, h, h)
    BINARY("set.ge.bf16x2.bf16x2", r) BINARY("set.neu.u32.bf16x2", r)
    ROW(r, "{ .reg .pred p, q; setp.lt.f16x2 p|q, %1, %2; selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2; }", "r"(a.r), "r"(b.r))
}
