#include "../forms.cuh"

KERNEL to_bf16(u16* out) {
    TABLE(floats);
#define FROM_FLOATS(round) OP1("cvt" round ".bf16.f32", h, r) OP1("cvt" round ".bf16.f64", h, l)
    EACH_ROUNDING(FROM_FLOATS)
    OP1("cvt.rn.relu.bf16.f32", h, r) OP1("cvt.rn.satfinite.bf16.f32", h, r) OP1("cvt.rn.bf16.f16", h, h)
    BINARY("cvt.rn.bf16x2.f32", r) BINARY("cvt.rz.relu.bf16x2.f32", r)
    a = bfloats(0);
#define INTEGRAL(round) UNARY("cvt" round ".bf16.bf16", h)
    EACH_INTEGER_ROUNDING(INTEGRAL)
    a = integers(0);
#define FROM_INTEGERS(round) \
    OP1("cvt" round ".bf16.u16", h, h) OP1("cvt" round ".bf16.s32", h, r) OP1("cvt" round ".bf16.u64", h, l)
    EACH_ROUNDING(FROM_INTEGERS)
}
