#include "../forms.cuh"

KERNEL int_compare(u32* out) {
    TABLE(integers);
#define ORDERS(order) \
    TEST("setp" order ".s16", h) TEST("setp" order ".u16", h) TEST("setp" order ".s32", r) \
    TEST("setp" order ".u32", r) TEST("setp" order ".s64", l) TEST("setp" order ".u64", l)
    EACH_ORDER(ORDERS)
    TEST("setp.lo.u32", r) TEST("setp.ls.u32", r) TEST("setp.hi.u64", l) TEST("setp.hs.u16", h) TEST("setp.ne.b64", l)
    OP2("set.lt.u32.s32", r, r, r) OP2("set.ge.s32.u64", r, l, l) OP2("set.gt.f32.s16", r, h, h)
#define JOINED(op, third) \
    ROW(r, "{ .reg .pred p, q, s; setp.lt.s32 s, %3, 0; setp.le" op ".s32 p|q, %1, %2, " third "; " \
           "selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2; }", "r"(a.r), "r"(b.r), "r"(c.r))
    JOINED(".and", "s") JOINED(".or", "!s") JOINED(".xor", "s")
    OP3("slct.u16.s32", h, h, h, r) OP3("slct.b32.s32", r, r, r, r) OP3("slct.s64.s32", l, l, l, r)
}
