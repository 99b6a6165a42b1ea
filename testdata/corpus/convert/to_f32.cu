#include "../forms.cuh"

KERNEL to_f32(u32* out) {
    TABLE(floats);
#define NARROWING(round) OP1("cvt" round ".f32.f64", r, l) OP1("cvt" round ".ftz.f32.f64", r, l)
    EACH_ROUNDING(NARROWING)
#define INTEGRAL(round) UNARY("cvt" round ".f32.f32", r) UNARY("cvt" round ".ftz.f32.f32", r)
    EACH_INTEGER_ROUNDING(INTEGRAL)
    OP1("cvt.f32.f16", r, h) OP1("cvt.sat.f32.f16", r, h) OP1("cvt.f32.bf16", r, h) OP1("cvt.rn.sat.f32.f64", r, l)
    UNARY("cvt.sat.f32.f32", r) UNARY("cvt.ftz.f32.f32", r)
    a = integers(0);
#define FROM_INTEGERS(round) \
    OP1("cvt" round ".f32.s32", r, r) OP1("cvt" round ".f32.u32", r, r) OP1("cvt" round ".f32.s64", r, l) \
    OP1("cvt" round ".f32.u64", r, l)
    EACH_ROUNDING(FROM_INTEGERS)
    OP1("cvt.rn.f32.s8", r, h) OP1("cvt.rn.f32.u16", r, h) OP1("cvt.rn.sat.f32.s32", r, r)
}
