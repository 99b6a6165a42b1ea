#include "../forms.cuh"

KERNEL to_f16(u16* out) {
    TABLE(floats);
#define FROM_FLOATS(round) OP1("cvt" round ".f16.f32", h, r) OP1("cvt" round ".f16.f64", h, l)
    EACH_ROUNDING(FROM_FLOATS)
    OP1("cvt.rn.sat.f16.f32", h, r) OP1("cvt.rn.relu.f16.f32", h, r) OP1("cvt.rz.relu.f16.f32", h, r)
    OP1("cvt.rn.satfinite.f16.f32", h, r)
    BINARY("cvt.rn.f16x2.f32", r) BINARY("cvt.rz.relu.f16x2.f32", r)
#define INTEGRAL(round) UNARY("cvt" round ".f16.f16", h)
    EACH_INTEGER_ROUNDING(INTEGRAL)
    a = integers(0);
#define FROM_INTEGERS(round) \
    OP1("cvt" round ".f16.s16", h, h) OP1("cvt" round ".f16.u16", h, h) OP1("cvt" round ".f16.s32", h, r) \
    OP1("cvt" round ".f16.u64", h, l)
    EACH_ROUNDING(FROM_INTEGERS)
}
