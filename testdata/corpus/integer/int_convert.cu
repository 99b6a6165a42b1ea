#include "../forms.cuh"

KERNEL int_convert(u32* out) {
    TABLE(integers);
#define FROM(type, w) \
    OP1("cvt.u8" type, h, w) OP1("cvt.s8" type, r, w) OP1("cvt.u16" type, h, w) OP1("cvt.s16" type, r, w) \
    OP1("cvt.u32" type, r, w) OP1("cvt.s32" type, r, w) OP1("cvt.u64" type, l, w) OP1("cvt.s64" type, l, w)
    FROM(".s8", r) FROM(".u8", h) FROM(".s16", h) FROM(".u16", r) FROM(".s32", r) FROM(".u64", l)
}
