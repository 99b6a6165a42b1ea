#include "../forms.cuh"

KERNEL int_saturate(u32* out) {
    TABLE(integers);
#define NARROWER(type, w) \
    OP1("cvt.sat.u8" type, r, w) OP1("cvt.sat.s8" type, r, w) OP1("cvt.sat.u16" type, h, w) OP1("cvt.sat.s16" type, h, w)
    NARROWER(".u32", r) NARROWER(".s32", r) NARROWER(".u64", l) NARROWER(".s64", l)
    OP1("cvt.sat.u32.s32", r, r) OP1("cvt.sat.s32.u32", r, r) OP1("cvt.sat.u32.s64", r, l) OP1("cvt.sat.s32.s64", r, l)
    OP1("cvt.sat.s32.u64", r, l) OP1("cvt.sat.u64.s64", l, l) OP1("cvt.sat.s64.u64", l, l) OP1("cvt.sat.u64.s16", l, h)
}
